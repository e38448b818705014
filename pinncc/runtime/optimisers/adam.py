"""Drives the compiled Adam loop in short calls, between which Python can report or stop."""

import time
from collections.abc import Iterator

import numpy as np

from pinncc.runtime import updates
from pinncc.runtime.memory import Array, address, aligned_zeros
from pinncc.runtime.monitor import Monitor
from pinncc.runtime.objective import BRIEF_SECONDS, SLOW_FLOPS, Objective, point_plan_at
from pinncc.runtime.stages import Adam
from pinncc.runtime.tables import Table

REPORT_STEPS = 100
CALL_SECONDS = 0.1
SOLO_SECONDS = 1.0  # how long to work alone after the threads have lost their cores


class Batches:
    """Mini-batches of the interior points: each epoch is a new shuffle, cut into equal parts."""

    def __init__(self, objective: Objective, size: int, generator: np.random.Generator) -> None:
        self.objective, self.size = objective, size
        self._epochs = self._shuffles(objective.tables[0].count, generator)
        self._waiting = np.empty((0, size), np.intp)
        self._tables: list[Table] = []  # alive while the kernels read them

    def _shuffles(self, count: int, generator: np.random.Generator) -> Iterator[Array]:
        while True:
            yield generator.permutation(count)[: count - count % self.size].reshape(-1, self.size)

    def plan(self, steps: int) -> Array:
        """A plan for the next `steps`. `used` says how many of them were taken."""
        epochs = [self._waiting]
        for _ in range(
            -((len(self._waiting) - steps) // (self.objective.tables[0].count // self.size))
        ):
            epochs.append(next(self._epochs))
        self._waiting = np.concatenate(epochs) if len(epochs) > 1 else self._waiting
        plan, self._tables = self.objective.plan.copy(), []
        for row, place, table in zip(
            plan, self.objective.places, self.objective.tables, strict=True
        ):
            if place.term.is_interior:
                weight = place.weight if place.term.is_peak else 1 / self.size
                self._tables.append(_gathered(table, self._waiting[:steps], weight))
                point_plan_at(row, self._tables[-1], steps)
        return plan

    def used(self, steps: int) -> None:
        self._waiting = self._waiting[steps:]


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


class _Loop:
    def __init__(
        self, stage: Adam, objective: Objective, weights: Array, batches: Batches | None
    ) -> None:
        self.stage, self.objective, self.batches = stage, objective, batches
        self.state, self.done = objective.desks[0].state.copy(), 0
        self.state[...] = 0
        self.state[updates.WEIGHTS, : len(weights)] = weights
        self.state[updates.BEST, objective.layout.loss_index] = np.inf
        self._kernel = objective.loss.adam.entry(objective.dtype)
        flops = objective.flops_per_step(batches.size if batches else None)
        self._step_seconds, self._solo_until = flops / SLOW_FLOPS, 0.0

    def advance(self, most: int) -> Array:
        """Takes at least one step, and returns the loss before each."""
        objective, started = self.objective, time.perf_counter()
        steps = min(most, max(1, int(CALL_SECONDS / self._step_seconds)))
        members = objective.team.size if started > self._solo_until else 1
        plan = self.batches.plan(steps) if self.batches else objective.plan
        losses = np.empty(steps)
        for desk in objective.desks[:members]:
            desk.state[...] = self.state

        def work(member: int) -> int:
            desk = objective.desks[member]
            arrays = desk.state, objective.exchange, desk.sums, plan, desk.scratch
            progress = self.stage.lr, self.done, steps, member, members, objective.shares
            return int(
                self._kernel(
                    *map(address, arrays),
                    objective.team.signals,
                    address(objective.cuts),
                    address(losses),
                    *progress,
                )
            )

        taken = objective.team.run(work, members, brief=self._step_seconds < BRIEF_SECONDS)
        self.state[...], self.done = objective.desks[0].state, self.done + taken
        if self.batches:
            self.batches.used(taken)
        if taken < steps:  # the shares are fixed, so one thread gives the very same bits
            self._solo_until = time.perf_counter() + SOLO_SECONDS
        else:
            self._step_seconds = (time.perf_counter() - started) / steps
        return losses[:taken]


def run_adam(stage: Adam, objective: Objective, monitor: Monitor, batches: Batches | None) -> None:
    layout, loop = objective.layout, _Loop(stage, objective, monitor.weights, batches)
    # A batch's loss cannot rank weights, so the whole loss is taken once in ten epochs.
    epoch = objective.tables[0].count // batches.size if batches else 0
    review = REPORT_STEPS * -(-10 * epoch // REPORT_STEPS) or stage.steps
    while loop.done < stage.steps and not monitor.stopped:
        intervals = [stage.steps, review, *[REPORT_STEPS] * monitor.is_watched]
        losses = loop.advance(min(interval - loop.done % interval for interval in intervals))
        if not batches:
            best = loop.state[updates.BEST]
            monitor.offer(best[: layout.size], best[layout.loss_index])
        monitor.record(losses)
        finished = loop.done == stage.steps
        if finished or loop.done % review == 0:
            latest = loop.state[updates.WEIGHTS, : layout.size]
            monitor.offer(latest, objective.loss_and_gradient(latest)[0])
        if finished or loop.done % REPORT_STEPS == 0:
            monitor.report()
