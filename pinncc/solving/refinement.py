"""Halves the cells where the error arises. Corners, layers and fronts thus get cells, and so
neurons, at their own scale."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from pinncc.runtime.memory import Array
from pinncc.solving.cells import Cell, halved, lattice
from pinncc.solving.mosaic import Fit
from pinncc.solving.task import layer_edges

SMALLEST_CELL = 1e-12  # as a part of the domain
POINT_LIKE, PATIENCE = 1e-3, 8  # a cell this small, whose error stays for so many rounds
MARKED = 10  # cells whose error is within this factor of the largest are cut


def _relative_widths(fit: Fit, number: int) -> Array:
    mosaic = fit.mosaic
    return np.asarray(mosaic.cells[number].widths / np.ptp(mosaic.task.model.domain.box, axis=1))


def _roughness(fit: Fit, number: int) -> Array:
    """For each axis, the size of the last terms in the solution's Chebyshev series along it."""
    mosaic, cell = fit.mosaic, fit.mosaic.cells[number]
    inputs = len(cell.box)
    degree = (math.factorial(inputs) * mosaic.layer.features.count) ** (1 / inputs)
    size = max(6, round(0.7 * degree))
    points = lattice(cell.extent, size**inputs)
    inside = mosaic.task.model.domain.in_region(points).reshape([size] * inputs)
    grid = (mosaic.values(number, points) / fit.scales[:, None]).reshape(-1, *inside.shape)
    highest = np.linalg.inv(chebvander(chebpts1(size), size - 1))[-2:]
    tails = np.full(inputs, np.nan)
    for axis in range(inputs):
        whole_lines = np.moveaxis(grid, 1 + axis, -1)[:, inside.all(axis=axis)]
        if whole_lines.size:
            tails[axis] = np.sqrt(np.mean((whole_lines @ highest.T) ** 2))
    return tails


def axes_to_cut(fit: Fit, number: int) -> Array:
    tails, widths = _roughness(fit, number), _relative_widths(fit, number)
    rough = ~(tails < np.fmax.reduce(tails) / 8)
    if fit.mosaic.cells[number].share < 1:  # slivers along a curved boundary gain nothing
        crossing = rough & np.isnan(tails)
        rough &= ~crossing | (widths > widths[crossing].max(initial=0) / 1.9)
    extent = fit.mosaic.cells[number].extent
    roomy = np.ptp(extent, axis=1) > 1e3 * np.spacing(abs(extent).max(axis=1))
    return np.asarray(rough & roomy & (widths > SMALLEST_CELL))


def cuts(fit: Fit, target: float) -> Array:
    """[cell][axis]: where to halve."""
    marked = fit.local >= max(target, fit.local.max() / MARKED)
    found = np.zeros((len(marked), len(fit.mosaic.task.model.variables)), bool)
    for number in np.flatnonzero(marked).tolist():
        found[number] = axes_to_cut(fit, number)
    return found


def refined(fit: Fit, wanted: Array) -> Iterator[Cell]:
    for cell, axes in zip(fit.mosaic.cells, wanted, strict=True):
        yield from halved(fit.mosaic.task.model.domain, cell, axes) if axes.any() else [cell]


def is_singular(fit: Fit, earlier: list[float]) -> bool:
    """Whether the worst cell has shrunk towards a point with no gain, as where data jump."""
    point_like = _relative_widths(fit, int(fit.local.argmax())) < POINT_LIKE
    stuck = len(earlier) >= PATIENCE and fit.local.max() > earlier[-PATIENCE] / 2
    return bool(stuck and point_like.sum() > 1)


def graded(fit: Fit) -> list[Array]:
    """Edges that close in on each face where the equations allow a thin layer."""
    task, found = fit.mosaic.task, []
    for axis, edges in enumerate(task.edges):
        added = []
        for end, inner in (edges[[0, 1]], edges[[-1, -2]]):
            face = np.array(task.model.domain.box)
            face[axis] = end + 1e-6 * (inner - end)
            stiffness = abs(inner - end) * _fastest_rate(fit, lattice(face, 20), axis)
            added += layer_edges(end, inner, stiffness)
        found.append(np.unique([*edges, *added]))
    return found


def _fastest_rate(fit: Fit, points: Array, axis: int) -> float:
    """From the coefficients of the derivatives along an axis, against that of the highest."""
    task, rate = fit.mosaic.task, 0.0
    equations = task.model.equations
    jets = [fit.mosaic.derivative(orders, points)[k] for k, orders, _ in equations.interior.jets]
    partials = equations.interior(points, task.parameters, jets)[1]
    sizes = {}
    for (row, jet), partial in zip(equations.interior.partials, partials, strict=True):
        unknown, orders, _ = equations.interior.jets[jet]
        if sum(orders) == orders[axis]:
            sizes[row, unknown, orders[axis]] = np.median(abs(partial))
    for (row, unknown, order), size in sizes.items():
        top = equations.orders[unknown][axis]
        if order < top and sizes.get((row, unknown, top), 0) > 0:
            rate = max(rate, (size / sizes[row, unknown, top]) ** (1 / (top - order)))
    return rate
