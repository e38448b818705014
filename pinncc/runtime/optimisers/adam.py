"""Drives the compiled Adam loop in short calls, between which Python can report or stop."""

import time

import numpy as np

from pinncc.runtime import updates
from pinncc.runtime.memory import Array, aligned_zeros
from pinncc.runtime.monitor import Monitor
from pinncc.runtime.objective import SLOW_FLOPS, Objective
from pinncc.runtime.stages import Adam
from pinncc.runtime.tables import Table

REPORT_STEPS = 100
CALL_SECONDS = 0.1
GATHERED_POINTS = 2**19  # in the mini-batches of one call


class Batches:
    """Mini-batches of the interior points: each epoch is a new shuffle, cut into equal parts."""

    def __init__(self, objective: Objective, size: int) -> None:
        self.objective, self.size, self._count = objective, size, objective.tables[0].count
        self.per_epoch = self._count // size
        self._picks, self._first = np.empty((0, size), np.intp), 0  # of this step on

    def _epoch(self) -> Array:
        shuffle = self.objective.job.generator.permutation(self._count)
        return shuffle[: self.per_epoch * self.size].reshape(-1, self.size)

    def tables(self, first: int, steps: int) -> list[Table | None]:
        """For these steps of the whole run. `first` never goes back."""
        while first > self._first + len(self._picks):  # after a checkpoint, or another stage
            self._first, self._picks = self._first + len(self._picks), self._epoch()
        picks, self._first = self._picks[first - self._first :], first
        epochs = [self._epoch() for _ in range(-((len(picks) - steps) // self.per_epoch))]
        self._picks = np.concatenate([picks, *epochs]) if epochs else picks
        return [
            _gathered(table, self._picks[:steps], p.weight if p.term.is_peak else 1 / self.size)
            if p.term.is_interior
            else None
            for p, table in zip(self.objective.job.places, self.objective.tables, strict=True)
        ]


def _gathered(table: Table, picks: Array, weight: float) -> Table:
    """The rows `picks[step]` of a table, one step after another, each filled up to whole tiles."""
    (steps, size), (_, width, lanes) = picks.shape, table.columns.shape
    tile, lane = np.divmod(
        np.pad(picks, ((0, 0), (0, -size % lanes)), "edge").reshape(-1, 1, lanes), lanes
    )
    columns = aligned_zeros((len(tile), width, lanes), table.columns.dtype)
    flat = tile * (width * lanes) + lane + lanes * np.arange(width)[:, None]
    table.columns.take(flat, out=columns, mode="wrap")
    weights = weight * (np.arange(size + -size % lanes) < size)
    columns.reshape(steps, -1, width, lanes)[:, :, 0] = weights.reshape(-1, lanes)
    return Table(table.constants, columns, steps * size)


def run_adam(stage: Adam, objective: Objective, monitor: Monitor, batches: Batches | None) -> None:
    job = objective.job
    size, at = job.model.layout.size, job.model.layout.loss_index
    [state], done = updates.fresh_states(job.model.layout, monitor.weights[None], job.dtype), 0
    if saved := monitor.state:
        state[:, :size], state[updates.BEST, at], done = (
            saved["rows"],
            saved["lowest"],
            int(saved["done"]),
        )
    # A batch's loss cannot rank weights, so the whole loss is taken once in ten epochs.
    review = REPORT_STEPS * -(-10 * batches.per_epoch // REPORT_STEPS) if batches else stage.steps
    intervals = [stage.steps, review, *[REPORT_STEPS] * monitor.is_watched]
    step_seconds = job.flops(job.batch) / SLOW_FLOPS
    while done < stage.steps and not monitor.stopped:
        steps = min(1 + int(CALL_SECONDS / step_seconds), *(n - done % n for n in intervals))
        started, tables = time.perf_counter(), list[Table | None]([None] * len(job.places))
        if batches:
            steps = min(steps, 1 + GATHERED_POINTS // batches.size)
            tables = batches.tables(monitor.step, steps)
        losses = objective.adam(state, tables, stage.lr, done, steps)
        done, step_seconds = done + len(losses), (time.perf_counter() - started) / len(losses)
        if not batches:
            monitor.offer(state[updates.BEST, :size], state[updates.BEST, at])
        monitor.record(losses)
        latest = state[updates.WEIGHTS, :size]
        if done == stage.steps or done % review == 0:
            monitor.offer(latest, objective.loss_and_gradient(latest)[0])
        own = {"rows": state[:, :size], "lowest": state[updates.BEST, at], "done": done}
        monitor.pause(
            own | {"latest": latest} if batches else own,
            reporting=done == stage.steps or done % REPORT_STEPS == 0,
        )
