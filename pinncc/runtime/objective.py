"""A loss on fixed points, with the memory and threads that its kernels need."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pinncc.runtime import reductions, updates
from pinncc.runtime.collocation import Collocation
from pinncc.runtime.layout import Layout
from pinncc.runtime.memory import Array, DType, address, aligned_zeros
from pinncc.runtime.model import LossFunction
from pinncc.runtime.simd.target import TARGET
from pinncc.runtime.tables import Scaling, Table, build_table
from pinncc.runtime.team import Team, available_cores

SLOW_FLOPS = 5e9  # a low guess of one core's speed, for deciding what may take long
BRIEF_SECONDS = 0.2
MOST_TURNS = 6
WAKING_FLOPS = 8e6  # what a core could do while a sleeping thread wakes


@dataclass(frozen=True, eq=False)
class Desk:
    """One thread's private memory."""

    state: Array  # [row][number], with the rows of `updates`
    sums: Array
    scratch: Array


class Objective:
    def __init__(
        self,
        loss: LossFunction,
        layout: Layout,
        places: Sequence[Collocation],
        parameters: Array,
        scaling: Scaling,
        dtype: DType,
        threads: int | None,
        batch: int | None = None,
    ) -> None:
        self.loss, self.layout, self.places, self.dtype = loss, layout, places, dtype
        self.tables = [
            build_table(p.term, p.points, parameters, scaling, dtype, p.weight) for p in places
        ]
        starts = list(accumulate((place.term.scratch for place in places), initial=0))
        self.plan = np.zeros((len(places), reductions.PLAN_ROW), np.int64)
        self.plan[:, reductions.SCRATCH_START] = starts[:-1]
        for row, table in zip(self.plan, self.tables, strict=True):
            point_plan_at(row, table)

        lanes = TARGET.tile_lanes(dtype.itemsize)
        self.flops = self.flops_per_step(None)
        tiles, flops = -(-(batch or self.tables[0].count) // lanes), self.flops_per_step(batch)
        threads, self.cuts = _cut_into_shares(flops, layout.size, tiles, threads)
        self.shares = len(self.cuts) - 1
        self.team = Team(min(threads, available_cores()))
        # A running sum takes one register, and only the pages that are used are ever touched.
        sums = (layout.stride, TARGET.register_lanes(dtype.itemsize))
        shapes = (updates.STATE_ROWS, layout.stride), sums, (starts[-1], lanes)
        self.desks = [
            Desk(*(aligned_zeros(s, dtype) for s in shapes)) for _ in range(self.team.size)
        ]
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

    def flops_per_step(self, batch: int | None) -> float:
        """Each weight is multiplied and added three times for each channel and point."""
        counts = (batch if batch and p.term.is_interior else p.points.shape[1] for p in self.places)
        return (
            6.0
            * self.layout.size
            * sum(p.term.channels * n for p, n in zip(self.places, counts, strict=True))
        )

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        gradient, combine = (
            self.loss.gradient.entry(self.dtype),
            self.loss.combine.entry(self.dtype),
        )
        state, size = self.desks[0].state, self.layout.size
        with np.errstate(over="ignore"):
            state[updates.WEIGHTS, :size] = weights
        members = self.team.size if self.flops > WAKING_FLOPS else 1

        waiting = deque(self._shares)

        def work(member: int) -> None:
            with suppress(IndexError):
                while True:
                    part, cuts = waiting.popleft()
                    gradient(self._weights, part, *self._arguments[member], 0, cuts)

        self.team.run(work, members, brief=self.flops / members < BRIEF_SECONDS * SLOW_FLOPS)
        combine(self._gradient, self._shares[0][0], self.shares)
        total = state[updates.GRADIENT]
        return float(total[self.layout.loss_index]), total[:size].copy()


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
