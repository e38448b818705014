"""A function on linked windows, and Newton's method for it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import Windows
from pinncc.solving.kernels.condense import hidden_errors
from pinncc.solving.kernels.window import NO_SIZE
from pinncc.solving.linked_windows import Allowed, LinkedWindows, Singular, Step
from pinncc.solving.task import EPSILON, Function, Task, worst_ratio
from pinncc.solving.window_space import WindowSpace

NEWTON_STEPS = 40
ROUNDING_LEVEL = 1e-6  # a relative step below this may be noise, and need not shrink


class NoProgress(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Estimate:
    truncation: Array  # [unknown]
    rounding: Array  # [unknown]
    local: Array  # [window]: the relative error that arises there


@dataclass(frozen=True, eq=False)
class Chain:
    links: LinkedWindows
    functions: Array  # [window][unknown][coefficient]

    @classmethod
    def fitted(cls, task: Task, space: WindowSpace, edges: Array, function: Function) -> "Chain":
        places = edges[:-1, None] + np.diff(edges)[:, None] * space.gauss[1].nodes
        values = function(places.clip(edges[0], edges[-1]).reshape(1, -1))
        functions = (values.reshape(-1, *places.shape) @ space.fitting).transpose(1, 0, 2)
        return cls(LinkedWindows(task, space, edges), np.ascontiguousarray(functions))

    def on(self, edges: Array) -> "Chain":
        task = self.links.task
        values = partial(self.surface().derivative, task.model, task.parameters, (0,))
        return Chain.fitted(task, self.links.space, edges, values)

    def surface(self) -> Windows:
        edges = self.links.edges
        return self.links.space.windows(edges[:-1], edges[1:], self.functions)

    def peaks(self, functions: Array, table: Array | None = None) -> Array:
        """[window][unknown]."""
        table = self.links.space.gauss[1].seen if table is None else table
        return np.asarray(abs(functions[..., None, :] @ table[:, 0]).max(axis=(-1, -2)))

    @property
    def sizes(self) -> Array:
        return self.peaks(self.functions).max(axis=0)

    def estimate(self) -> Estimate:
        """From the linearised problem on other nodes, with the residual as its source."""
        links, space, sizes = self.links, self.links.space, self.sizes
        check, last = space.gauss[1], space.size - 1
        changes = links.step(check, self.functions, sizes, probes=2).changes
        hidden = hidden_errors(links.system, check, links.edges, self.functions, sizes, changes[0])
        truncation, *probes = self.peaks(changes, check.basis).max(axis=1)
        blur = EPSILON * (abs(self.functions[:, :, space.terms :]) @ space.bulk)
        # What comes from afar is smooth, so the high-degree part of the error arises in the window.
        own = self.peaks(changes[0, :, :, last:], check.basis[:, :, last:]) + blur
        return Estimate(
            truncation + hidden.sum() * sizes,
            np.maximum(*probes) + blur.max(axis=0) + EPSILON * sizes,
            (own / np.maximum(sizes, NO_SIZE)).max(axis=1) + hidden,
        )


def newton(start: Chain, tolerance: float, damped: bool, allowed: Allowed) -> tuple[Chain, Step]:
    """With damping, a step is shortened until the next one is smaller, which no scaling affects."""
    links, grid = start.links, start.links.space.gauss[0]
    current, sizes, share, last = start, start.sizes, 1.0, np.inf
    step = links.step(grid, current.functions, sizes, allowed)
    for _ in range(NEWTON_STEPS):
        change = current.peaks(step.changes[0]).max(axis=0)
        trial = replace(current, functions=current.functions + share * step.changes[0])
        after = trial.sizes
        moved = worst_ratio(change, after)
        to_come = moved * min(1, moved / last if last < np.inf else 1)
        settled = to_come <= 0.01 * tolerance or ROUNDING_LEVEL > moved > last / 2
        if share == 1 and (settled or links.task.model.equations.linear):
            return trial, step
        with suppress(Singular):
            following = links.step(grid, trial.functions, after, allowed)
            scales = np.maximum(sizes, after)
            ahead = worst_ratio(trial.peaks(following.changes[0]).max(axis=0), scales)
            shrinks = ahead <= (1 - share / 4) * worst_ratio(change, scales)
            if ahead < np.inf and (shrinks or not damped or moved < ROUNDING_LEVEL):
                current, sizes, step, last = trial, after, following, moved
                share = min(1.0, 2 * share)
                continue
        share /= 2
        if share < 1e-4 or links.task.out_of_time:
            break
    raise NoProgress
