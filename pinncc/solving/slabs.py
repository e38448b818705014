"""Covers the domain with adaptive cells: slab after slab if one input is a time, else at once.

On a short slab Newton's method starts close to the solution, and the cost grows only in
proportion to the time covered.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pinncc import limits
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer
from pinncc.solving import refinement
from pinncc.solving.cells import Cell, cells_of, halved, overlap, stretched
from pinncc.solving.mosaic import Fit, Mosaic, Undefined, gauss_newton
from pinncc.solving.task import NOT_UNIQUE, Function, Refusal, Task

PLAUSIBLE = 0.01  # a local error below which an attempt tells something of the solution
AMPLE = 300  # a cell that is this much better than its target is widened in the next slab
ROUNDING_LEVEL = 3e-11  # a local error below this may be noise, which no cut removes
MOST_AMPLIFICATION = 1e6
BLOW_UP = 1e4  # growth in size, on slabs this much shorter than the time gone by


@dataclass(frozen=True)
class Time:
    axis: int
    stops: list[float]  # from the initial place on

    @classmethod
    def of(cls, task: Task) -> "Time | None":
        """The last input along which the conditions fix the whole state at one end, and no more."""
        equations = task.model.equations
        for axis, edges in reversed(list(enumerate(task.edges))):
            sites = [site for condition in equations.conditions for site in condition.sites]
            places = [dict(site)[axis] for site in sites if axis in dict(site)]
            needed = sum(orders[axis] for orders in equations.orders)
            crossed = any(axis in condition.on_boundary for condition in equations.conditions)
            jumps = any(flux.axis == axis for flux in equations.fluxes)
            for stops in (edges.tolist(), edges[::-1].tolist()):
                if places == [stops[0]] * needed and needed and not (crossed or jumps):
                    return cls(axis, stops)
        return None

    def ends(self, cell: Cell) -> list[float]:
        """The earlier one first."""
        return sorted(cell.box[self.axis].tolist(), reverse=self.stops[0] > self.stops[-1])

    def shortened(self, task: Task, cells: list[Cell]) -> list[Cell]:
        """The first half of a slab; or nothing, if it is as short as can be."""
        start, end = self.ends(cells[0])
        shortest = refinement.SMALLEST_CELL * abs(self.stops[-1] - self.stops[0])
        if abs(end - start) < max(shortest, 1e3 * np.spacing(abs(start))):
            return []
        ends, domain = np.sort([start, (start + end) / 2]), task.model.domain
        return [half for cell in cells for half in stretched(domain, cell, self.axis, ends)]


@dataclass
class Covering:
    """One pass over the domain. `slabs` holds what has been found, also after a refusal."""

    task: Task
    layer: OutputLayer
    target: float  # for the local errors
    sizes: Array  # of the unknowns, as far as they are known
    slabs: list[Fit] = field(default_factory=list)
    singular_place: str | None = None  # where the target had to be given up

    @cached_property
    def time(self) -> Time | None:
        return Time.of(self.task)

    def cover(self, earlier: Mosaic | None) -> None:
        """`earlier` is the first slab of a pass with a looser target."""
        if self.time is not None:
            self._march(self.time, earlier.cells[0].widths[self.time.axis] if earlier else np.inf)
        elif earlier:
            self._adapt(earlier.cells, earlier)
        else:
            self._adapt(self._cells(self.task.edges), self.task.guess)

    def _cells(self, edges: list[Array]) -> list[Cell]:
        return list(cells_of(self.task.model.domain, edges))

    def _march(self, time: Time, reach: float) -> None:
        edges, axis, place = list(self.task.edges), time.axis, time.stops[0]
        for stop in time.stops[1:]:
            while place != stop:
                left = stop - place
                end = stop if abs(left) < 1.3 * reach else place + np.copysign(reach, left)
                edges[axis] = np.sort([place, end])
                cells = list(self._inherited(self._cells(edges), axis))
                fit = self._adapt(cells, self._continuation(axis, place))
                place, length = time.ends(fit.worst_cell)[1], np.ptp(fit.worst_cell.box[axis])
                spare = self.target / fit.local.max() if place == end else 1
                growth = 4 if spare > AMPLE else 2 if spare > 5 else 1
                reach = max(growth * length, reach if place == stop else 0)
                swollen = (fit.mosaic.sizes > BLOW_UP * self.slabs[0].scales).any()
                if swollen and place != stop and BLOW_UP * length < abs(place - time.stops[0]):
                    raise Refusal(f"the solution blows up near {self.worst_place}")

    def _inherited(self, cells: list[Cell], axis: int) -> Iterator[Cell]:
        """The cells, halved until they are as fine as the slab before needed."""
        before = (
            [*zip(self.slabs[-1].mosaic.cells, self.slabs[-1].local, strict=True)]
            if self.slabs
            else []
        )
        for cell in cells:
            finest = np.full(len(cell.box), np.inf)
            for other, error in before:
                if overlap([cell.extent, other.extent], [axis]) is not None:
                    slack = 2 if error < self.target / AMPLE else 1
                    finest = np.minimum(finest, slack * other.widths)
            finest[axis] = np.inf
            if (axes := cell.widths > 1.4 * finest).any():
                yield from self._inherited(list(halved(self.task.model.domain, cell, axes)), axis)
            else:
                yield cell

    def _continuation(self, axis: int, place: float) -> Function | None:
        """The latest state, changed only as the lift changes, so that it meets the conditions."""
        if not self.slabs:
            return self.task.guess
        behind = self.slabs[-1].mosaic

        def values(points: Array) -> Array:
            earlier = points.copy()
            earlier[axis] = place
            return behind(earlier) + self.task.lift(points) - self.task.lift(earlier)

        return values

    @property
    def worst_place(self) -> str:
        return self.task.place(self.slabs[-1].worst_cell.extent.mean(axis=1))

    def _adapt(self, cells: list[Cell], guess: Function | None) -> Fit:
        """Adds a slab, refined until the target is met."""
        task, done, errors = self.task, len(self.slabs), list[float]()
        behind = self.slabs[-1].mosaic if self.slabs else None
        leftover = self.slabs[-1].local.max() if self.singular_place else 0
        while True:
            try:
                start = Mosaic.fitted(task, self.layer, cells, behind, guess)
                fit = gauss_newton(start, self.sizes, self.target)
            except Undefined:
                if self.time is None or not (cells := self.time.shortened(task, cells)):
                    raise
                continue
            self.slabs[done:], error = [fit], fit.local.max()
            if plausible := fit.settled and error < PLAUSIBLE:
                self.sizes, guess = np.maximum(self.sizes, fit.mosaic.sizes), fit.mosaic
            trusted = self.time is None and (plausible or task.model.equations.linear)
            if trusted and fit.amplification > MOST_AMPLIFICATION:
                raise Refusal(NOT_UNIQUE)
            # What a singular place leaves behind cannot be resolved, only left to fade.
            target = max(self.target, leftover / 3)
            floored = errors and errors[-1] / 2 < error < ROUNDING_LEVEL
            if fit.settled and (error <= target or floored):
                return fit
            wanted = refinement.cuts(fit, target)
            if not wanted[fit.local.argmax()].any() or refinement.is_singular(fit, errors):
                self.singular_place = self.singular_place or self.worst_place
                return fit
            errors.append(error)
            cells = self._finer(fit, wanted, errors)
            if len(cells) * self.layer.size**2 > limits.MOSAIC_ENTRIES:
                hint = "" if plausible else " and no sign of a solution (there may be none)"
                raise Refusal(
                    f"the limit of {len(fit.local)} cells was reached{hint}", located=True
                )

    def _finer(self, fit: Fit, wanted: Array, errors: list[float]) -> list[Cell]:
        """Time is cut for the whole slab or not at all."""
        if self.time is None:
            stalled = len(errors) == 2 and errors[1] > errors[0] / 3
            if stalled and not self.task.model.domain.is_region:
                graded = self._cells(refinement.graded(fit))
                if len(graded) > len(self._cells(self.task.edges)):
                    return graded
            return list(refinement.refined(fit, wanted))
        shorten = wanted[fit.local.argmax(), self.time.axis] or not fit.settled
        wanted[:, self.time.axis] = False
        cells = list(refinement.refined(fit, wanted & fit.settled))
        if shorten and not (cells := self.time.shortened(self.task, cells)):
            raise Refusal(f"the solution cannot be continued near {self.worst_place}")
        return cells
