"""The least-squares problem on a set of cells: equations, joins and conditions, as rows.

Each row is divided by what it would be for a function of the unknown's size that varies across
the cell. So every row reads as a relative error, whatever the units and however small the cell.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from pinncc.runtime.equations import Orders, Relation
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer, Patch, Sample
from pinncc.solving.cells import Cell, boundary_points, interfaces, overlap, points_in
from pinncc.solving.task import EPSILON, Task

VARIATION = 6.0  # a typical slope, in sizes of the function per cell


@dataclass(frozen=True, eq=False)
class Side:
    """sign * relation, where each of its jets is read in a cell."""

    sign: int
    relation: Relation
    points: Array  # at which its coefficients are taken
    readings: Sequence[tuple[int, Array]]  # (cell, points) for each site of the relation


@dataclass(frozen=True, eq=False)
class Rows:
    """The linearisation of a sum of sides."""

    residuals: Array
    weights: Array
    matrices: dict[int, Array]  # by cell


def _identity(jets: Sequence[tuple[int, Orders]]) -> Relation:
    return Relation(
        lambda _, __, values: [*values, *[1.0] * len(jets)],
        tuple((unknown, orders, ()) for unknown, orders in jets),
        rows=len(jets),
        partials=tuple((k, k) for k in range(len(jets))),
    )


def groups(task: Task, cells: list[Cell], fixed: list[Cell], count: float) -> list[list[Side]]:
    """With `count` points in each cell. The `fixed` cells are numbered after the others."""
    model = task.model
    found = []
    for number, cell in enumerate(cells):
        points = points_in(model.domain, cell.extent, count / cell.share)
        found.append([Side(1, model.equations.interior, points, [(number, points)])])
    on_face = 1.3 * count ** (1 - 1 / len(model.variables))
    found += _joins(task, cells + fixed, len(cells), on_face)
    for condition in model.equations.conditions:
        if not condition.hard and condition.on_boundary:
            found += _curved_rows(task, cells, condition, on_face)
        elif not condition.hard or len(condition.sites) > 1:  # a link may lead to another cell
            found += _face_rows(task, cells, condition, on_face)
    return [group for group in found if group[0].points.size]


def _joins(task: Task, cells: list[Cell], free: int, count: float) -> Iterator[list[Side]]:
    """Across a face, the derivatives below the equations' order are continuous, or a flux is."""
    equations, inputs = task.model.equations, len(task.model.variables)
    for below, above, axis, face in interfaces(cells):
        if min(below, above) >= free:
            continue
        fluxes = [flux for flux in equations.fluxes if flux.axis == axis]
        replaced = {max(flux.jets, key=lambda jet: (jet[1][axis], jet[0]))[:2] for flux in fluxes}
        jets = [
            (unknown, tuple(order * (k == axis) for k in range(inputs)))
            for unknown, orders in enumerate(equations.orders)
            for order in range(orders[axis])
        ]
        plain = [jet for jet in jets if jet not in replaced]
        points, inward = points_in(task.model.domain, face, count), np.zeros((inputs, 1))
        inward[axis] = 4 * EPSILON * max(abs(face[axis, 0]), cells[below].widths[axis])
        for relation in [*fluxes, *([_identity(plain)] if plain else [])]:
            yield [
                Side(sign, relation, points - sign * inward, [(cell, points)])
                for sign, cell in ((1, below), (-1, above))
            ]


def _face_rows(
    task: Task, cells: list[Cell], condition: Relation, count: float
) -> Iterator[list[Side]]:
    axes = [axis for axis, _ in condition.sites[0]]
    touching = [
        [
            k
            for k, cell in enumerate(cells)
            if all(cell.box[a, 0] <= at <= cell.box[a, 1] for a, at in site)
        ]
        for site in condition.sites
    ]
    for owners in product(*touching):
        face = overlap([cells[k].extent for k in owners], axes)
        if face is None or (condition.hard and len(set(owners)) == 1):
            continue
        face[axes] = [[at, at] for _, at in condition.sites[0]]
        points, readings = points_in(task.model.domain, face, count), []
        for owner, site in zip(owners, condition.sites, strict=True):
            moved = points.copy()
            moved[axes] = [[at] for _, at in site]
            readings.append((owner, moved))
        yield [Side(1, condition, points, readings)]


def _curved_rows(
    task: Task, cells: list[Cell], condition: Relation, count: float
) -> Iterator[list[Side]]:
    for number, cell in enumerate(cells):
        points = boundary_points(task.model.domain, cell.box, condition.on_boundary, count)
        yield [Side(1, condition, points, [(number, points)])]


def linearised(
    task: Task,
    layer: OutputLayer,
    patches: Sequence[Patch],
    group: list[Side],
    sizes: Array,
    free: int,
) -> Rows:
    """Only the first `free` patches get matrices."""
    task.require_time()
    count, rows = group[0].points.shape[1], group[0].relation.rows
    residuals, typical = np.zeros((2, rows, count))
    slopes: dict[tuple[int, Sample, int], list[tuple[int, Orders, Any]]] = {}
    reading = task.model.readings[0]
    for side in group:
        samples = {
            site: (cell, Sample(layer, reading, task.parameters, patches[cell].scaling, points))
            for site, (cell, points) in zip(side.relation.sites, side.readings, strict=True)
        }
        jets = [
            samples[site][1].value(k, orders, patches[samples[site][0]].weights)
            for k, orders, site in side.relation.jets
        ]
        values, partials = side.relation(side.points, task.parameters, jets)
        for row, value in enumerate(values):
            residuals[row] += side.sign * value
        for (row, jet), partial in zip(side.relation.partials, partials, strict=True):
            unknown, orders, site = side.relation.jets[jet]
            cell, sample = samples[site]
            typical[row] += (
                abs(partial)
                * sizes[unknown]
                * math.prod((VARIATION / 2 * patches[cell].scaling.scale) ** orders)
            )
            if cell < free:
                slopes.setdefault((cell, sample, row), []).append(
                    (unknown, orders, side.sign * partial)
                )
    # A coefficient may vanish at a point, but the equation there deserves no infinite weight.
    scale = 1 / (
        np.maximum(typical, np.median(typical, axis=1, keepdims=True) / 10) * count**0.5 + 1e-300
    )
    matrices: dict[int, Array] = {}
    for (cell, sample, row), combination in slopes.items():
        block = matrices.setdefault(cell, np.zeros((rows, count, layer.size)))
        block[row] += sample.matrix(
            [(k, orders, partial * scale[row]) for k, orders, partial in combination]
        )
    return Rows(
        residuals.ravel(),
        scale.ravel(),
        {c: m.reshape(rows * count, -1) for c, m in matrices.items()},
    )
