"""The boxes that a domain of several inputs is cut into, and points in them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise, product

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from pinncc.runtime.domain import Domain
from pinncc.runtime.memory import Array
from pinncc.runtime.tables import Scaling

LINE_POINTS = 129  # that find where a line crosses the boundary
SURVEY_POINTS = 20_000  # that find the part of a box inside a region


@dataclass(frozen=True, eq=False)
class Cell:
    box: Array  # [axis][low, high]
    extent: Array  # of its part inside the region
    share: float  # of the extent that is inside

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of_box(self.extent)

    @property
    def widths(self) -> Array:
        return np.asarray(self.extent[:, 1] - self.extent[:, 0])


def lattice(box: Array, count: float, closed: bool = False) -> Array:
    """About `count` Chebyshev points, [axis][point]. An axis with no width takes one value."""
    free = box[:, 1] > box[:, 0]
    size = math.ceil(count ** (1 / max(1, free.sum())) - 1e-9)
    line = (1 - np.cos(np.linspace(0, np.pi, size))) / 2 if closed else (1 + chebpts1(size)) / 2
    lines = [a * (1 - line) + b * line if b > a else np.array([a]) for a, b in box]
    return np.stack(np.meshgrid(*lines, indexing="ij")).reshape(len(box), -1)


def points_in(domain: Domain, box: Array, count: float, closed: bool = False) -> Array:
    points = lattice(box, count, closed)
    return points[:, domain.in_region(points)] if domain.is_region else points


def cells_of(domain: Domain, edges: list[Array]) -> Iterator[Cell]:
    """The boxes between the edges, less those outside the region."""
    for box in (np.array(ends) for ends in product(*map(pairwise, edges))):
        if not domain.is_region:
            yield Cell(box, box, 1.0)
        elif (inside := points_in(domain, box, SURVEY_POINTS)).size:
            margin = (box[:, 1] - box[:, 0]) * 1.6 / SURVEY_POINTS ** (1 / len(box))
            extent = np.stack([inside.min(axis=1) - margin, inside.max(axis=1) + margin], axis=1)
            extent = extent.clip(box[:, :1], box[:, 1:])
            yield Cell(box, extent, max(0.05, domain.in_region(lattice(extent, 2000)).mean()))


def halved(domain: Domain, cell: Cell, axes: Array) -> Iterator[Cell]:
    cuts = zip(cell.box, cell.extent.mean(axis=1), axes, strict=True)
    return cells_of(
        domain, [np.array([a, middle, b] if cut else [a, b]) for (a, b), middle, cut in cuts]
    )


def stretched(domain: Domain, cell: Cell, axis: int, ends: Array) -> Iterator[Cell]:
    return cells_of(domain, [*cell.box[:axis], ends, *cell.box[axis + 1 :]])


def boundary_points(domain: Domain, box: Array, axes: tuple[int, ...], count: float) -> Array:
    """Where about `count` lines along each of the `axes` leave the domain, within the box."""
    found = []
    for axis in axes:
        across, (low, high) = box.copy(), box[axis]
        across[axis] = low
        lines = np.repeat(lattice(across, count)[:, :, None], LINE_POINTS, axis=2)
        lines[axis] = np.linspace(low, high, LINE_POINTS)
        lines[axis, :, [0, -1]] += 1e-9 * (high - low) * np.array([[-1], [1]])
        inside = domain.holds(lines.reshape(len(box), -1)).reshape(lines.shape[1:])
        line, step = np.nonzero(inside[:, 1:] != inside[:, :-1])
        leaving = inside[line, step]
        found.append(
            domain.crossings(lines[:, line, step + ~leaving], lines[:, line, step + leaving])
        )
    return np.hstack(found)


def overlap(boxes: list[Array], ignoring: list[int]) -> Array | None:
    """The common part of boxes along all other axes, if it has any volume."""
    common = np.stack([np.max(boxes, axis=0)[:, 0], np.min(boxes, axis=0)[:, 1]], axis=1)
    return common if (np.delete(common[:, 1] - common[:, 0], ignoring) > 0).all() else None


def interfaces(cells: list[Cell]) -> Iterator[tuple[int, int, int, Array]]:
    """(the cell below, the cell above, the axis, the face between them)."""
    boxes = np.array([cell.box for cell in cells])
    lows, highs = boxes[:, :, 0], boxes[:, :, 1]
    touching = np.asarray(((lows[:, None] <= highs) & (highs[:, None] >= lows)).all(axis=2))
    for pair in combinations(range(len(cells)), 2):
        for below, above in (pair, pair[::-1]) if touching[pair] else ():
            for axis in np.flatnonzero(boxes[below, :, 1] == boxes[above, :, 0]).tolist():
                if (
                    face := overlap([cells[below].extent, cells[above].extent], [axis])
                ) is not None:
                    face[axis] = boxes[below, axis, 1]
                    yield below, above, axis, face
