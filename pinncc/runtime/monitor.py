"""Follows a training run: its history, its best weights, and who wants to hear of it."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pinncc.runtime.memory import Array
from pinncc.runtime.solution import Solution

BAR_DELAY_SECONDS = 1


@dataclass(frozen=True)
class Progress:
    """What a callback receives. It may return True to end the training."""

    step: int  # how many steps have been taken, over all stages
    loss: float  # at the latest step
    solution: Solution  # the best so far; with mini-batches, the latest


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A moment from which a run can go on."""

    solution: Solution
    stage: int
    state: dict[str, Array]  # the stage's own; empty at its start
    reporting: bool  # the listeners hear of this moment


class Diverged(Exception):
    """The loss is no longer finite."""


class Monitor:
    def __init__(
        self,
        weights: Array,
        as_solution: Callable[[Array, float, Array], Solution],
        listeners: Sequence[Callable[[Progress], Any]],
        steps: int,
        progress: bool | None,
    ) -> None:
        self.weights, self.loss = weights, math.inf
        self.stopped, self.step, self.stage = False, 0, 0
        self.state: dict[str, Array] = {}  # from which the stage resumes, if it does
        self.keep: Callable[[Snapshot], None] | None = None
        self._history = np.empty(steps)
        self._as_solution, self._listeners = as_solution, listeners
        self._bar = progress_bar(steps, "step", progress)

    @property
    def is_watched(self) -> bool:
        return bool(self._listeners)

    def solution(self) -> Solution:
        return self._as_solution(self.weights, self.loss, self._history[: self.step])

    def offer(self, weights: Array, loss: float) -> None:
        if loss < self.loss:
            self.weights, self.loss = np.array(weights, float), float(loss)

    def record(self, losses: Sequence[float] | Array) -> None:
        self._history[self.step : self.step + len(losses)] = losses
        self.step += len(losses)
        if self._bar is not None:
            self._bar.set_postfix_str(f"best loss {self.loss:.2e}", refresh=False)
            self._bar.update(len(losses))
        if not math.isfinite(losses[-1]):
            raise Diverged

    def report(self, latest: Array | None = None) -> None:
        """Weights that no loss has ranked are shown as `latest`, and are kept if the run stops."""
        if self._listeners and self.step:
            history, loss = self._history[: self.step], float(self._history[self.step - 1])
            latest = None if latest is None else np.array(latest, float)
            solution = (
                self.solution() if latest is None else self._as_solution(latest, loss, history)
            )
            answers = [
                listener(Progress(self.step, loss, solution)) for listener in self._listeners
            ]
            self.stopped = any(answer is True or answer is np.True_ for answer in answers)
            if self.stopped and latest is not None:
                self.weights = latest

    def snapshot(self, state: Mapping[str, Any], reporting: bool) -> Snapshot:
        copies = {name: np.array(value, float) for name, value in state.items()}
        return Snapshot(self.solution(), self.stage, copies, reporting)

    def pause(self, state: Mapping[str, Any], reporting: bool) -> None:
        """A stage calls this wherever it could resume from `state`."""
        if self.keep:
            self.keep(self.snapshot(state, reporting))
        if reporting:
            self.report(state.get("latest"))

    def finish_stage(self) -> None:
        if not self.stopped:
            self.stage, self.state = self.stage + 1, {}
            self.pause({}, reporting=False)

    def resume(self, snapshot: Snapshot) -> None:
        best = snapshot.solution
        assert best.loss is not None
        self.weights, self.loss, self.stage = best.weights, best.loss, snapshot.stage
        if len(best.history):
            self.record(best.history)
        self.state = snapshot.state
        self.pause(self.state, snapshot.reporting)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def progress_bar(total: int, unit: str, wanted: bool | None) -> Any:
    if not (wanted if wanted is not None else sys.stderr is not None and sys.stderr.isatty()):
        return None
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, delay=0 if wanted else BAR_DELAY_SECONDS, leave=False)
