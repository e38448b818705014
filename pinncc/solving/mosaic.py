"""The trial solution on a set of cells, and Gauss-Newton on its output layers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pinncc.runtime.equations import Orders
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer, Patch, Patches, Sample
from pinncc.solving import rows
from pinncc.solving.cells import Cell, points_in
from pinncc.solving.fitting import fitted_weights
from pinncc.solving.least_squares import BlockLeastSquares
from pinncc.solving.task import Function, Task, worst_ratio

Rows = list[rows.Rows]
Groups = list[list[rows.Side]]

NEWTON_STEPS = 25


class Undefined(Exception):
    """The equations are not finite for the current weights."""


@dataclass(frozen=True, eq=False)
class Mosaic:
    task: Task
    layer: OutputLayer
    cells: list[Cell]
    weights: Array  # [cell][weight]
    behind: "Mosaic | None"  # the slab of time before this one, which stays as it is

    @classmethod
    def fitted(
        cls,
        task: Task,
        layer: OutputLayer,
        cells: list[Cell],
        behind: "Mosaic | None",
        start: Function | None,
        ridge: float = 1e-7,
    ) -> "Mosaic":
        """Close to `start`, or else the lift. A linear problem needs no start."""
        found = cls(task, layer, cells, np.zeros((len(cells), layer.size)), behind)
        if start and not task.model.equations.linear:
            for k, cell in enumerate(cells):
                task.require_time()
                count = 1.5 * layer.features.count / cell.share
                points = points_in(task.model.domain, cell.extent, count)
                found.weights[k] = fitted_weights(
                    layer, found.sample(k, points), start(points), ridge
                )
        return found

    @cached_property
    def patches(self) -> tuple[Patch, ...]:
        pairs = zip(self.cells, self.weights, strict=True)
        return tuple(Patch(cell.box, cell.scaling, weights) for cell, weights in pairs)

    @cached_property
    def _surface(self) -> Patches:
        return Patches(self.layer.features, self.patches)

    def derivative(self, orders: Orders, points: Array) -> Array:
        return self._surface.derivative(self.task.model, self.task.parameters, orders, points)

    def __call__(self, points: Array) -> Array:
        return self.derivative((0,) * len(points), points)

    def sample(self, cell: int, points: Array) -> Sample:
        plain = self.task.model.reading((0,) * len(points))
        return Sample(self.layer, plain, self.task.parameters, self.cells[cell].scaling, points)

    def values(self, cell: int, points: Array) -> Array:
        return self.sample(cell, points).values(self.weights[cell])

    def spread(self, cell: int, density: float) -> Array:
        """Points all over a cell, its faces included; `density` for each feature."""
        own = self.cells[cell]
        count = density * self.layer.features.count / own.share
        return points_in(self.task.model.domain, own.extent, count, closed=True)

    @cached_property
    def survey(self) -> Array:
        """[unknown][point], over all cells."""
        return np.hstack([self.values(k, self.spread(k, 1)) for k in range(len(self.cells))])

    @property
    def sizes(self) -> Array:
        return np.asarray(abs(self.survey).max(axis=1))

    def scales(self, known: Array) -> Array:
        """What errors are relative to: these sizes, or the `known` ones if they are larger."""
        sizes = np.fmax(self.sizes, known)
        return np.where(sizes > 0, sizes, sizes.max() or 1.0)

    def groups(self, density: float) -> Groups:
        fixed = self.behind.cells if self.behind else []
        return rows.groups(self.task, self.cells, fixed, density * self.layer.features.count)

    def rows(self, groups: Groups, scales: Array, with_matrices: bool = False) -> Rows:
        patches = self.patches + (self.behind.patches if self.behind else ())
        free = len(self.cells) if with_matrices else 0
        return [rows.linearised(self.task, self.layer, patches, g, scales, free) for g in groups]

    def local_errors(self, scales: Array) -> Array:
        """For each cell, the size of its rows on points that were not trained on.

        A mismatch on a face is an error as it stands. A residual inside acts through its mean.
        """
        groups, local = self.groups(2.6), np.zeros(len(self.cells))
        for group, found in zip(groups, self.rows(groups, scales), strict=True):
            weighted, count = found.residuals * found.weights, group[0].points.shape[1]
            inside = group[0].relation is self.task.model.equations.interior
            size = np.linalg.norm(weighted) if inside else abs(weighted).max() * count**0.5
            for cell, _ in (reading for side in group for reading in side.readings):
                if cell < len(local):
                    local[cell] = max(local[cell], size if math.isfinite(size) else np.inf)
        return local


@dataclass(frozen=True, eq=False)
class Fit:
    mosaic: Mosaic
    scales: Array
    local: Array  # the error arising in each cell, relative to the scales
    amplification: float
    settled: bool  # Gauss-Newton converged

    @property
    def worst_cell(self) -> Cell:
        return self.mosaic.cells[int(self.local.argmax())]


def _amplification(mosaic: Mosaic, problem: BlockLeastSquares, scales: Array) -> float:
    """How large a function can be whose rows have length 1. It has no bound if the homogeneous
    problem has a solution."""
    generator, functional = np.random.default_rng(0), []
    for cell in range(len(mosaic.cells)):
        points = mosaic.spread(cell, 1)
        noise = generator.normal(size=(len(scales), points.shape[1])) / scales[:, None]
        terms = [(unknown, (0,) * len(points), row) for unknown, row in enumerate(noise)]
        functional.append(mosaic.sample(cell, points).matrix(terms).sum(axis=0))
    moved = replace(mosaic, weights=mosaic.weights + problem.weakest(np.array(functional)))
    return worst_ratio(abs(moved.survey - mosaic.survey).max(axis=1), scales)


def _misfit(found: Rows, weighted_as: Rows) -> float:
    pairs = zip(found, weighted_as, strict=True)
    return math.sqrt(sum(np.sum((a.residuals * b.weights) ** 2) for a, b in pairs))


def gauss_newton(current: Mosaic, known: Array, target: float) -> Fit:
    """Steps, shortened until the misfit falls, while they move the solution by over `target`."""
    task, groups, scales = current.task, current.groups(2), current.scales(known)
    linear, settled = task.model.equations.linear, False
    for _ in range(NEWTON_STEPS):
        found = current.rows(groups, scales, with_matrices=True)
        misfit, matrices = _misfit(found, found), [m for r in found for m in r.matrices.values()]
        if not math.isfinite(misfit + sum(matrix.sum() for matrix in matrices)):
            raise Undefined
        problem = BlockLeastSquares(current.layer, found, len(current.cells), task)
        change = problem.step(current.weights)
        for share in 0.5 ** np.arange(8):
            trial = replace(current, weights=current.weights + share * change)
            after = 0.0 if linear else _misfit(trial.rows(groups, scales), found)
            moved = worst_ratio(abs(trial.survey - current.survey).max(axis=1), scales) / share
            if after <= misfit or moved < target:
                break
        else:
            break
        before, current, scales = scales, trial, trial.scales(known)
        stalled = after > 0.9 * misfit
        settled = linear or moved**2 < 0.01 * target or (stalled and moved < 0.01)
        ratios = scales / before  # if these differ much, the rows were weighted amiss
        if (settled or (stalled and share == 1)) and ratios.max() < 30 * ratios.min():
            break
    local, amplification = current.local_errors(scales), _amplification(current, problem, scales)
    return Fit(current, scales, local, amplification, settled)
