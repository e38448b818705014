"""Boxes that cover a domain, halved until a function's bands on them are tight enough."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
import sympy as sp

from pinncc import limits
from pinncc.bands.band import Band, stacked
from pinncc.bands.basis import Basis, basis_for
from pinncc.bands.expressions import Scope
from pinncc.errors import NotCertified
from pinncc.problem.statement import Statement
from pinncc.runtime import clock
from pinncc.runtime.domain import Domain, spelled
from pinncc.runtime.memory import Array
from pinncc.symbolic.floats import ULPS
from pinncc.symbolic.symbols import COORDINATES, parameter

AT_ONCE = {1: 512, 2: 64}  # cells, by the number of inputs
TIGHT = 0.15  # a supremum may be overestimated by this part
NOISE_MARGIN = 4


@dataclass(frozen=True, eq=False)
class Setting:
    statement: Statement
    domain: Domain
    parameters: Array
    deadline: float

    @cached_property
    def rounded_places(self) -> list[float]:
        """Ends and places of conditions that no float hits. There, an edge is the exact place."""
        sites = (site for c in self.statement.conditions for site in c.sites)
        places = [*sum(self.statement.box, ()), *(at for site in sites for _, at in site)]
        return [float(at) for at in places if sp.Rational(float(at)) != at]

    def cells(self, edges: list[Any] | None = None) -> "Cells":
        """Between the edges along each axis; by default, the whole box."""
        ends = [list(pairwise(own)) for own in edges or self.domain.box]
        return Cells(self, np.array(list(product(*ends)), float))

    def require_time(self) -> None:
        if clock.now() > self.deadline:
            raise NotCertified("the time limit was reached before a bound was proved")


@dataclass(frozen=True, eq=False)
class Cells:
    setting: Setting
    boxes: Array  # [cell][axis][the ends at -1 and at 1 of the bands' own variable]

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> "Cells":
        return replace(self, boxes=self.boxes[index])

    @property
    def basis(self) -> Basis:
        return basis_for(self.boxes.shape[1])

    @property
    def middles(self) -> Array:
        return np.asarray(self.boxes.mean(axis=2).T)

    @property
    def widths(self) -> Array:
        """[cell][axis], with room for rounded places."""
        return np.asarray(np.ptp(self.boxes, axis=2) + self._blur.sum(axis=2))

    @cached_property
    def _blur(self) -> Array:
        return np.isin(self.boxes, self.setting.rounded_places) * np.spacing(abs(self.boxes))

    def place(self, cell: Any) -> str:
        return spelled(self.middles[:, cell], self.setting.statement.variables, digits=6)

    def offset(self, axis: int, origin: Any) -> Band:
        """A coordinate less `origin`, which is subtracted first so as to lose no digits."""
        first, last = (
            Band.constant(self.basis, self.boxes[:, axis, end], self._blur[:, axis, end]) - origin
            for end in (0, 1)
        )
        line = np.zeros(self.basis.inputs + 1)
        line[self.basis.linear_term(axis)] = 0.5
        middle = (first + last) * 0.5
        if (self.boxes[:, axis, 0] == self.boxes[:, axis, 1]).all():
            return middle
        return middle + (last - first) * Band(self.basis, line, np.zeros(()))

    @cached_property
    def scope(self) -> Scope:
        known = {x: self.offset(axis, 0) for axis, x in enumerate(COORDINATES[: self.basis.inputs])}
        for k, value in enumerate(self.setting.parameters):  # it may stand for a short decimal
            known[parameter(k)] = Band.constant(self.basis, value, ULPS * np.spacing(abs(value)))
        return Scope(self.basis, known)

    def rows(self, bands: list[Band]) -> Band:
        return stacked(bands, (len(self),))

    def halved(self) -> "Cells":
        boxes = self.boxes
        for axis in np.flatnonzero(np.ptp(boxes, axis=2).any(axis=0)):
            boxes = np.repeat(boxes, 2, axis=0)
            boxes[::2, axis, 1] = boxes[1::2, axis, 0] = boxes[::2, axis].mean(axis=1)
        return replace(self, boxes=boxes)

    def in_region(self) -> "Cells":
        """Without those that are proved to lie outside."""
        levels = self.scope.all(self.setting.statement.space.levels)
        return self[(self.rows(levels).upper >= 0).all(axis=0)] if levels else self

    def noise(self, function: "Function") -> Array:
        """[row][cell]: about the radius that rounding leaves, however small the cell."""
        points = np.repeat((self.boxes @ [0.618, 0.382])[..., None], 2, axis=2)
        radii = [function(part).radius for part in replace(self, boxes=points).batches()]
        return NOISE_MARGIN * np.nan_to_num(np.hstack(radii), posinf=0)

    def batches(self) -> list["Cells"]:
        size = AT_ONCE[self.basis.inputs]
        return [self[first : first + size] for first in range(0, len(self), size)]


Function = Callable[[Cells], Band]  # [row][cell]


def subdivided(
    cells: Cells, examine: Callable[[Cells], tuple[Array, Array]]
) -> tuple[Cells, Array]:
    """`examine` gives figures [row][cell] and the cells to halve. Returns the last of both."""
    setting, done, figures, count = cells.setting, [], [], 0
    finest = 2.0**-48 * abs(np.array(setting.domain.box)).max(axis=1)
    while len(cells := cells.in_region()):
        found = []
        for batch in cells.batches():
            setting.require_time()
            found.append(examine(batch))
        values, wanted = (np.hstack(part) for part in zip(*found, strict=True))
        wanted &= (cells.widths > finest).any(axis=1)
        count += len(cells)
        wanted &= count + wanted.sum() * 2**cells.basis.inputs < limits.CERTIFICATE_CELLS
        done.append(cells.boxes[~wanted])
        figures.append(values[:, ~wanted])
        cells = cells[wanted].halved()
    return replace(cells, boxes=np.concatenate(done)), np.hstack(figures)


@dataclass(frozen=True, eq=False)
class Ceiling:
    cells: Cells
    uppers: Array  # [row][cell], proved
    seen: Array  # [row]: a value that is about reached

    @property
    def bounds(self) -> Array:
        return np.asarray(self.uppers.max(axis=1))

    @property
    def bound(self) -> float:
        return float(self.uppers.max())

    @property
    def worst_place(self) -> str:
        return self.cells.place(self.uppers.max(axis=0).argmax())


def ceiling(function: Function, cells: Cells, enough: float = 0, signed: bool = False) -> Ceiling:
    """Bounds each row, or unless `signed` its absolute value, to within TIGHT or `enough`."""
    noise, inputs = cells.noise(function).max(axis=1), cells.basis.inputs
    seen = np.full(len(noise), -np.inf if signed else 0.0)
    nodes = np.array(list(product(np.cos(np.linspace(0, np.pi, 27 // inputs**2)), repeat=inputs))).T
    table = cells.basis.values(nodes)

    def examine(batch: Cells) -> tuple[Array, Array]:
        band = function(batch)
        values = np.tensordot(table[:, : len(band.centre)], band.centre, 1)  # [node][row][cell]
        places = batch.middles[:, None] + nodes[..., None] * np.diff(batch.boxes).T[0][:, None] / 2
        inside = batch.setting.domain.in_region(places.reshape(inputs, -1))
        reached = (values if signed else abs(values)) - band.radius
        reached = np.where(inside.reshape(-1, 1, len(batch)), reached, np.nan)
        seen[:] = np.fmax(seen, np.fmax.reduce(reached, axis=(0, 2)))
        upper, goal = band.upper if signed else band.size, seen + TIGHT * abs(seen) + noise + enough
        return upper, ~(upper <= goal[:, None]).all(axis=0)

    return Ceiling(*subdivided(cells, examine), seen)
