"""Problems in several inputs: the trial solution with N piecewise, on cells that are halved where
the error arises. Corners, layers and fronts thus get cells, and neurons, at their own scale.

The error is estimated by one more Gauss-Newton step, with more features and on other points: the
linearised equation with the residual as its source. That corrected solution is the one returned.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from pinncc import limits
from pinncc.runtime.features import Features
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer, Patch, Patches, Sample
from pinncc.solving import rows
from pinncc.solving.cells import Cell, cells_of, halved, lattice, points_in
from pinncc.solving.fitting import fitted_patch
from pinncc.solving.least_squares import BlockLeastSquares, OutOfTime
from pinncc.solving.task import (
    EPSILON,
    NOT_UNIQUE,
    Outcome,
    Task,
    failed,
    gentle_slope,
    worst_ratio,
)

# The polynomial degree that a cell's features match: this much, plus so much for each digit.
DEGREES = {2: (8, 1.9), 3: (7, 1.5), 4: (5, 0.8)}
MOST_FEATURES = 900
CHECK_FEATURES = 1.5  # times as many, for the error estimate
WEAKEST = 1e-12
NEWTON_STEPS = 25
MOST_AMPLIFICATION = 1e7
SMALLEST_CELL = 1e-9


class _Undefined(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Iterate:
    task: Task
    layer: OutputLayer
    cells: list[Cell]
    weights: Array  # [cell][weight]

    @cached_property
    def surface(self) -> Patches:
        patches = (
            Patch(c.box, c.scaling, w) for c, w in zip(self.cells, self.weights, strict=True)
        )
        return Patches(self.layer.features, tuple(patches))

    def sample(self, cell: int, points: Array) -> Sample:
        plain = self.task.model.reading((0,) * len(points))
        return Sample(self.layer, plain, self.task.parameters, self.cells[cell].scaling, points)

    def values(self, cell: int, points: Array) -> Array:
        sample, unknowns = self.sample(cell, points), range(len(self.task.model.unknowns))
        return np.array([sample.value(k, (0,) * len(points), self.weights[cell]) for k in unknowns])

    def spread(self, cell: int, density: float) -> Array:
        own = self.cells[cell]
        return points_in(
            self.task.model.domain,
            own.extent,
            density * self.layer.features.count / own.share,
            closed=True,
        )

    @cached_property
    def survey(self) -> Array:
        """[unknown][point], over all cells."""
        return np.hstack(
            [self.values(cell, self.spread(cell, 1)) for cell in range(len(self.cells))]
        )

    @property
    def sizes(self) -> Array:
        return np.asarray(abs(self.survey).max(axis=1))

    def rows(
        self, groups: list[list[rows.Side]], scales: Array, with_matrices: bool
    ) -> list[rows.Rows]:
        return [
            rows.linearised(
                self.task, self.layer, self.cells, g, self.weights, scales, with_matrices
            )
            for g in groups
        ]


def _layer(task: Task, wider: float) -> OutputLayer:
    model, inputs = task.model, len(task.model.variables)
    base, per_digit = DEGREES[inputs]
    degree = base + per_digit * min(12, max(3, -math.log10(task.tolerance)))
    width = min(MOST_FEATURES, math.comb(round(degree) + inputs, inputs))
    hidden = model.equations.hidden or (width,)
    hidden = (*hidden[:-1], math.ceil(wider * hidden[-1]))
    degree = (hidden[-1] * math.factorial(inputs)) ** (1 / inputs) - (inputs - 1) / 2
    slope = gentle_slope(max(2, degree), WEAKEST)
    return OutputLayer(
        model, Features.gentle(inputs, hidden, model.equations.input_skip, slope, task.seed)
    )


def _started(
    task: Task, layer: OutputLayer, cells: list[Cell], before: _Iterate | None
) -> _Iterate:
    """From the solution before, the user's guess, or the lift. A linear problem needs no start."""
    start = _Iterate(task, layer, cells, np.zeros((len(cells), layer.size)))
    if task.model.equations.linear or not (before or task.guess):
        return start
    known = (
        dict(zip(before.cells, before.weights, strict=True))
        if before and before.layer is layer
        else {}
    )
    for number, cell in enumerate(cells):
        if cell in known:
            start.weights[number] = known[cell]
            continue
        points = points_in(task.model.domain, cell.extent, 2 * layer.features.count / cell.share)
        values = (
            before.surface.derivative(task.model, task.parameters, (0,) * len(points), points)
            if before
            else task.guess(points)
        )  # type: ignore[misc]
        start.weights[number] = fitted_patch(
            task, layer, cell.box, points, values, cell.scaling, ridge=1e-10
        ).weights
    return start


def _scales(sizes: Array) -> Array:
    return np.where(sizes > 0, sizes, sizes.max() or 1.0)


def _misfit(found: list[rows.Rows], weighted_as: list[rows.Rows]) -> float:
    return math.sqrt(
        sum(np.sum((a.residuals * b.weights) ** 2) for a, b in zip(found, weighted_as, strict=True))
    )


def _gauss_newton(
    current: _Iterate, scales: Array, steps: int
) -> tuple[_Iterate, BlockLeastSquares]:
    task = current.task
    groups = rows.groups(task, current.cells, current.layer.features.count)
    for _ in range(steps):
        linear = current.rows(groups, scales, with_matrices=True)
        misfit = _misfit(linear, linear)
        if not (
            math.isfinite(misfit)
            and all(np.isfinite(m).all() for r in linear for m in r.matrices.values())
        ):
            raise _Undefined
        problem = BlockLeastSquares(
            current.layer, linear, len(current.cells), lambda: task.out_of_time
        )
        change = problem.step(current.weights)
        for share in 0.5 ** np.arange(12):
            trial = replace(current, weights=current.weights + share * change)
            after = (
                0.0
                if task.model.equations.linear
                else _misfit(trial.rows(groups, scales, False), linear)
            )
            if after <= misfit or steps == 1:
                break
        else:
            break
        moved = worst_ratio(abs(trial.survey - current.survey).max(axis=1), trial.sizes)
        ratios = _scales(trial.sizes) / scales
        current, scales = trial, _scales(trial.sizes)
        settled = (
            task.model.equations.linear
            or (share == 1 and moved**2 < 0.01 * task.tolerance)
            or after > 0.9 * misfit
        )
        if settled and ratios.max() < 30 * ratios.min():  # else the rows were weighted amiss
            break
    return current, problem


def _local_errors(iterate: _Iterate, scales: Array) -> Array:
    """For each cell, the size of its rows on points that were not trained on."""
    groups = rows.groups(iterate.task, iterate.cells, round(1.3 * iterate.layer.features.count))
    local = np.zeros(len(iterate.cells))
    for group, found in zip(groups, iterate.rows(groups, scales, False), strict=True):
        size = abs(found.residuals * found.weights).max() * group[0].points.shape[1] ** 0.5
        for cell, _ in (reading for side in group for reading in side.readings):
            local[cell] = max(local[cell], size if size == size else np.inf)
    return local


def _amplification(iterate: _Iterate, problem: BlockLeastSquares, scales: Array) -> float:
    """How large a function can be whose rows have length 1. It has no bound if a solution of the
    homogeneous problem exists."""
    generator, plain, cells = (
        np.random.default_rng(0),
        (0,) * len(iterate.task.model.variables),
        range(len(iterate.cells)),
    )
    samples = [iterate.sample(cell, iterate.spread(cell, 0.5)) for cell in cells]
    noise = [
        [(k, plain, generator.normal(size=s.count) / scale) for k, scale in enumerate(scales)]
        for s in samples
    ]
    weakest = problem.weakest(
        np.array([s.matrix(n).sum(axis=0) for s, n in zip(samples, noise, strict=True)])
    )
    moved = replace(iterate, weights=iterate.weights + weakest)
    return worst_ratio(abs(moved.survey - iterate.survey).max(axis=1), scales)


def _estimated(coarse: _Iterate, layer: OutputLayer) -> tuple[Outcome, float]:
    """The corrected solution with its error estimate, and the problem's amplification."""
    scales = _scales(coarse.sizes)
    fine, problem = _gauss_newton(_started(coarse.task, layer, coarse.cells, coarse), scales, 1)
    errors, sizes = np.zeros((2, len(scales)))
    for cell in range(len(fine.cells)):
        points = fine.spread(cell, 4)
        values = fine.values(cell, points)
        errors = np.maximum(errors, abs(values - coarse.values(cell, points)).max(axis=1))
        sizes = np.maximum(sizes, abs(values).max(axis=1))
    # What the correction leaves unexplained is added at face value.
    left, amplification = _local_errors(fine, scales).max(), _amplification(fine, problem, scales)
    errors += (
        left * max(1, amplification * left / coarse.task.tolerance * 1e-4) + 100 * EPSILON
    ) * sizes
    return Outcome(fine.surface, errors, sizes, len(fine.cells)), amplification


def _axes_to_cut(iterate: _Iterate, number: int) -> Array:
    """Those along which the solution's Chebyshev series decays most slowly."""
    cell, inputs = iterate.cells[number], len(iterate.task.model.variables)
    if cell.share < 1:
        relative = cell.widths / np.ptp(iterate.task.model.domain.box, axis=1)
        return np.asarray(relative > relative.max() / 1.9)
    size = max(
        6, round((math.factorial(inputs) * iterate.layer.features.count) ** (1 / inputs) * 0.7)
    )
    values = (
        iterate.values(number, lattice(cell.extent, size**inputs)) / _scales(iterate.sizes)[:, None]
    )
    highest = np.linalg.inv(chebvander(chebpts1(size), size - 1))[-2:]
    grid = values.reshape(-1, *[size] * inputs)
    tails = np.array(
        [np.linalg.norm(np.tensordot(grid, highest, (1 + axis, 1))) for axis in range(inputs)]
    )
    return np.asarray(~(tails < tails.max() / 8))


def _refined(iterate: _Iterate, marked: Array) -> list[Cell]:
    domain, cells = iterate.task.model.domain, []
    for number, cell in enumerate(iterate.cells):
        roomy = cell.widths > SMALLEST_CELL * np.ptp(domain.box, axis=1)
        axes = _axes_to_cut(iterate, number) & roomy if marked[number] else roomy & False
        cells += halved(domain, cell, axes) if axes.any() else [cell]
    return cells


def solve_patchwork(task: Task) -> Outcome:
    layer, wider = _layer(task, 1), _layer(task, CHECK_FEATURES)
    cells, iterate, best = list(cells_of(task.model.domain, task.edges)), None, None
    worst, trust = "", 30.0
    with np.errstate(all="ignore"):
        try:
            while len(cells) * wider.size**2 <= limits.PATCHWORK_ENTRIES or iterate is None:
                start = _started(task, layer, cells, iterate)
                iterate = _gauss_newton(start, _scales((iterate or start).sizes), NEWTON_STEPS)[0]
                local = _local_errors(iterate, _scales(iterate.sizes))
                worst = f", with the largest error arising near {task.place(cells[local.argmax()].extent.mean(axis=1))}"
                best = (
                    best
                    if best and best.relative_error < np.inf
                    else Outcome(iterate.surface, np.inf + iterate.sizes, iterate.sizes, len(cells))
                )
                print(
                    len(cells),
                    layer.size,
                    "local %.1e" % local.max(),
                    worst[35:],
                    "%.1f" % (task.deadline - __import__("time").perf_counter()),
                ) if __import__("os").environ.get("V") else None
                if local.max() < trust * task.tolerance:
                    outcome, amplification = _estimated(iterate, wider)
                    print(
                        "   est %.1e amp %.0e" % (outcome.relative_error, amplification)
                    ) if __import__("os").environ.get("V") else None
                    if amplification > MOST_AMPLIFICATION:
                        return replace(outcome, errors=np.inf + outcome.sizes, failure=NOT_UNIQUE)
                    if outcome.relative_error <= task.tolerance:
                        return outcome
                    best = min(best, outcome, key=lambda attempt: attempt.relative_error)
                    trust = min(trust, 2 * local.max() / outcome.relative_error)
                finer = _refined(iterate, local >= local.max() / 10)
                if len(finer) == len(cells):
                    return replace(best, failure=f"the solution is singular{worst}")
                cells = finer
            failure = f"the limit on cells was reached at {len(iterate.cells)}{worst}"
        except OutOfTime:
            failure = f"the time limit was reached{worst}"
        except (_Undefined, np.linalg.LinAlgError):
            failure = (
                "the equations are undefined or singular for the current solution; pass a guess"
            )
    return replace(best, failure=failure) if best else failed(task, failure)
