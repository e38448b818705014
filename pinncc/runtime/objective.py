"""A loss on fixed points, with the memory and threads that its kernels need."""

import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np

from pinncc.runtime import reductions, updates
from pinncc.runtime.job import Job
from pinncc.runtime.memory import Array, address, aligned_zeros
from pinncc.runtime.simd.target import TARGET
from pinncc.runtime.tables import Table
from pinncc.runtime.team import Team, available_cores

SLOW_FLOPS = 5e9  # a low guess of one core's speed, for deciding what may take long
BRIEF_SECONDS = 0.2
MOST_TURNS = 6
WAKING_FLOPS = 8e6  # what a core could do while a sleeping thread wakes
SOLO_SECONDS = 1.0  # how long to work alone after the threads have lost their cores
TRIAL_STEPS, TRIAL_FLOPS = 100, 3e6  # so small a step is timed both alone and in a team


class Objective(Protocol):
    job: Job
    tables: list[Table]
    threads: int | None

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]: ...

    def adam(
        self, state: Array, batches: Sequence[Table | None], rate: float, earlier: int, steps: int
    ) -> Array:
        """Takes from one to `steps` steps, and returns the loss before each. A term with a table
        in `batches` reads an equal part of that at each step."""


@dataclass(frozen=True, eq=False)
class Desk:
    """One thread's private memory."""

    state: Array  # [row][number], with the rows of `updates`
    sums: Array
    scratch: Array


class CpuObjective:
    def __init__(self, job: Job, threads: int | None) -> None:
        self.job, self.tables = job, job.tables()
        places, layout, dtype = job.places, job.model.layout, job.dtype
        starts = list(accumulate((place.term.scratch for place in places), initial=0))
        self.plan = np.zeros((len(places), reductions.PLAN_ROW), np.int64)
        self.plan[:, reductions.SCRATCH_START] = starts[:-1]
        for row, table in zip(self.plan, self.tables, strict=True):
            point_plan_at(row, table)

        lanes = TARGET.tile_lanes(dtype.itemsize)
        self._flops, self._step_flops = job.flops(None), job.flops(job.batch)
        tiles = -(-(job.batch or self.tables[0].count) // lanes)
        threads, self.cuts = _cut_into_shares(self._step_flops, layout.size, tiles, threads)
        self.threads: int | None = threads
        self._paces: dict[int, float] = {}  # seconds per step, by the number of threads
        self._solo_until = 0.0
        self.shares = len(self.cuts) - 1
        self.team = Team(min(threads, available_cores()))
        # A running sum takes one register, and only the pages that are used are ever touched.
        sums = (layout.stride, TARGET.register_lanes(dtype.itemsize))
        shapes = (updates.STATE_ROWS, layout.stride), sums, (starts[-1], lanes)
        self.desks = [
            Desk(*(aligned_zeros(s, dtype) for s in shapes)) for _ in range(self.team.size)
        ]
        self._trials = [self.team.size, 1, self.team.size]  # the first also starts the threads
        gradients = 1 + sum(place.term.is_peak for place in places)
        self.exchange = aligned_zeros((2, self.shares, gradients, layout.stride), dtype)
        self._arguments = [
            (address(d.sums), address(self.plan), address(d.scratch), self.team.signals)
            for d in self.desks
        ]
        self._shares = [
            (address(part), address(self.cuts[k:])) for k, part in enumerate(self.exchange[0])
        ]
        self._weights, self._gradient = map(address, self.desks[0].state[: updates.GRADIENT + 1])

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        job, layout = self.job, self.job.model.layout
        gradient, combine = job.loss.gradient.entry(job.dtype), job.loss.combine.entry(job.dtype)
        state, size = self.desks[0].state, layout.size
        with np.errstate(over="ignore"):
            state[updates.WEIGHTS, :size] = weights
        members = self.team.size if self._flops > WAKING_FLOPS else 1

        waiting = deque(self._shares)

        def work(member: int) -> None:
            with suppress(IndexError):
                while True:
                    part, cuts = waiting.popleft()
                    gradient(self._weights, part, *self._arguments[member], 0, cuts)

        self.team.run(work, members, brief=self._flops / members < BRIEF_SECONDS * SLOW_FLOPS)
        combine(self._gradient, self._shares[0][0], self.shares)
        total = state[updates.GRADIENT]
        return float(total[layout.loss_index]), total[:size].copy()

    def _members(self) -> tuple[int, bool]:
        """How many threads take the next steps, and whether that is a trial. The shares are
        fixed, so any number gives the very same bits."""
        if time.perf_counter() < self._solo_until:
            return 1, False
        if self.team.size == 1 or self._step_flops > TRIAL_FLOPS:
            return self.team.size, False
        if self._trials:
            return self._trials.pop(), True
        return min(self._paces, key=self._paces.__getitem__), False

    def adam(
        self, state: Array, batches: Sequence[Table | None], rate: float, earlier: int, steps: int
    ) -> Array:
        kernel, plan = self.job.loss.adam.entry(self.job.dtype), self.plan.copy()
        for row, batch in zip(plan, batches, strict=True):
            if batch:
                point_plan_at(row, batch, steps)
        (members, trial), started = self._members(), time.perf_counter()
        losses = np.empty(min(steps, TRIAL_STEPS) if trial else steps)
        for desk in self.desks[:members]:
            desk.state[...] = state

        def work(member: int) -> int:
            desk = self.desks[member]
            own = map(address, (desk.state, self.exchange, desk.sums, plan, desk.scratch))
            shared = self.team.signals, address(self.cuts), address(losses)
            return int(
                kernel(*own, *shared, rate, earlier, len(losses), member, members, self.shares)
            )

        taken = self.team.run(work, members, brief=self._step_flops < BRIEF_SECONDS * SLOW_FLOPS)
        state[...], ended = self.desks[0].state, time.perf_counter()
        self._paces[members] = (ended - started) / taken
        if taken < len(losses):
            self._solo_until = ended + SOLO_SECONDS
        return losses[:taken]


def point_plan_at(row: Array, table: Table, steps: int | None = None) -> None:
    """Makes a term read this whole table at every step, or an equal part at each of `steps`."""
    row[[reductions.CONSTANTS_AT, reductions.COLUMNS_AT]] = table.addresses
    row[reductions.TILES] = table.tiles // (steps or 1)
    row[reductions.TILES_PER_STEP] = row[reductions.TILES] if steps else 0


def _cut_into_shares(
    flops: float, weights: int, tiles: int, threads: int | None
) -> tuple[int, Array]:
    """The number of threads, and where the points are cut. The cuts alone decide the rounding."""
    # A step costs flops / n, plus n gradients to read from other cores. This n is the best.
    best = math.sqrt(flops / (100 * weights + 20_000))
    threads = min(tiles, threads or max(1, min(available_cores(), int(best))))
    # With work to spare, threads take ever smaller shares in turn, so a slow core does less.
    turns = min(MOST_TURNS, int(best / (2 * threads)), tiles // (4 * threads))
    uneven = threads > 1 and turns > 2
    fractions = np.linspace(0, 1, 1 + threads * (turns if uneven else 1))
    fractions = 1 - (1 - fractions) ** 2 if uneven else fractions
    return threads, np.ceil(fractions * reductions.WHOLE).astype(np.int64)
