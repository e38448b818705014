"""Collocation on one window: the residual at its nodes, and the linearised equation there.

A function on a window is an array [unknown][coefficient]: first its Taylor terms, which are its
state at the window's start, then one coefficient for each node. Derivatives in the tables are by
the fraction of the window, so the j-th is divided by length^j.
"""

from typing import NamedTuple

import numpy as np

from pinncc.runtime.compiled import call_kernel, helper
from pinncc.runtime.memory import Array
from pinncc.solving.kernels.lu import factorise, substitute

EPSILON = float(np.finfo(float).eps)
NO_SIZE = 1e-150  # the scale of an unknown that is zero so far; its own rows then pivot first

# After its collocation nodes a grid has these four, counted from there.
NEAR_START, NEAR_END, START, END, EXTRA_NODES = range(5)


class System(NamedTuple):
    kernel: int  # the address of the generated function that fills `rows`
    parameters: Array
    rows: Array  # [the nodes, each jet, each residual, each partial derivative][node]
    orders: Array  # [unknown]
    jets: Array  # [jet][unknown, derivative]
    partials: Array  # [partial][equation, unknown, derivative]


class Grid(NamedTuple):
    nodes: Array
    seen: Array  # the network's basis at these nodes, [unknown][derivative][coefficient][node]
    basis: Array  # the same for the functions in which the linearised equation is solved


class Factors(NamedTuple):
    matrix: Array
    pivots: Array
    weights: Array  # of each row
    side: Array


@helper
def terms_of(grid: Grid) -> int:
    return grid.basis.shape[1] - 1


@helper
def count_of(grid: Grid) -> int:
    return grid.basis.shape[2] - terms_of(grid)


@helper
def new_factors(size: int) -> Factors:
    return Factors(np.empty((size, size)), np.empty(size, np.int64), np.empty(size), np.empty(size))


@helper
def value_at(table: Array, function: Array, unknown: int, derivative: int, node: int) -> float:
    total = 0.0
    for k in range(table.shape[2]):
        total += function[unknown, k] * table[unknown, derivative, k, node]
    return total


@helper
def largest_value(table: Array, function: Array, unknown: int, first: int) -> float:
    """Of the part from coefficient `first` on, over all nodes. NaN gives infinity."""
    largest = 0.0
    for node in range(table.shape[3]):
        total = 0.0
        for k in range(first, table.shape[2]):
            total += function[unknown, k] * table[unknown, 0, k, node]
        largest = max(largest, abs(total)) if total == total else np.inf
    return largest


@helper
def read(system: System, grid: Grid, function: Array, start: float, end: float) -> bool:
    """Fills the rows for a network. False if anything at a collocation node is not finite."""
    rows, length, nodes = system.rows, end - start, len(grid.nodes)
    margin = 4 * EPSILON * max(abs(start), abs(end))  # stays on this side of a switch at an edge
    low, high = min(start, end) + margin, max(start, end) - margin
    for node in range(nodes):
        rows[0, node] = min(high, max(low, start + length * grid.nodes[node]))
    for jet in range(len(system.jets)):
        unknown, derivative = system.jets[jet, 0], system.jets[jet, 1]
        row, table, unit = rows[1 + jet], grid.seen[unknown, derivative], length**-derivative
        for node in range(nodes):
            row[node] = 0
        for k in range(len(table)):
            coefficient = function[unknown, k] * unit
            for node in range(nodes):
                row[node] += coefficient * table[k, node]
    call_kernel(system.kernel, system.parameters, rows)
    check = 0.0
    for row in range(1 + len(system.jets), len(rows)):
        for node in range(count_of(grid)):
            check += 0 * rows[row, node]
    return check == 0


@helper
def residuals_of(system: System) -> Array:
    first = 1 + len(system.jets)
    return system.rows[first : first + len(system.orders)]


@helper
def partials_of(system: System) -> Array:
    return system.rows[1 + len(system.jets) + len(system.orders) :]


@helper
def linearise(system: System, grid: Grid, length: float, scales: Array, factors: Factors) -> bool:
    """Factorises the Jacobian. Rows are scaled by the unknowns' sizes, so units do not matter."""
    matrix, weights, partials = factors.matrix, factors.weights, partials_of(system)
    terms, count = terms_of(grid), count_of(grid)
    matrix.fill(0)
    weights.fill(0)
    for p in range(len(partials)):
        equation, unknown, derivative = (
            system.partials[p, 0],
            system.partials[p, 1],
            system.partials[p, 2],
        )
        unit = max(scales[unknown], NO_SIZE) * abs(length) ** -derivative
        for node in range(count):
            weights[equation * count + node] += abs(partials[p, node]) * unit
    for row in range(len(weights)):
        weights[row] = 1 / weights[row]
    for p in range(len(partials)):
        equation, unknown, derivative = (
            system.partials[p, 0],
            system.partials[p, 1],
            system.partials[p, 2],
        )
        table, unit, weight = (
            grid.basis[unknown, derivative],
            length**-derivative,
            weights[equation * count :],
        )
        for k in range(count):
            column = matrix[unknown * count + k, equation * count :]
            for node in range(count):
                column[node] += partials[p, node] * unit * weight[node] * table[terms + k, node]
    return factorise(matrix, factors.pivots)


@helper
def respond(
    system: System,
    grid: Grid,
    length: float,
    factors: Factors,
    source: Array,
    gain: float,
    change: Array,
) -> None:
    """Completes `change` from its Taylor terms, so that J change + gain * source = 0."""
    side, partials = factors.side, partials_of(system)
    terms, count = terms_of(grid), count_of(grid)
    for equation in range(len(system.orders)):
        for node in range(count):
            side[equation * count + node] = -gain * source[equation, node]
    for p in range(len(partials)):
        equation, unknown, derivative = (
            system.partials[p, 0],
            system.partials[p, 1],
            system.partials[p, 2],
        )
        for k in range(derivative, system.orders[unknown]):
            coefficient = change[unknown, k] * length**-derivative
            for node in range(count if coefficient else 0):
                side[equation * count + node] -= (
                    partials[p, node] * coefficient * grid.basis[unknown, derivative, k, node]
                )
    for row in range(len(side)):
        side[row] *= factors.weights[row]
    substitute(factors.matrix, factors.pivots, side)
    for unknown in range(len(system.orders)):
        for k in range(count):
            change[unknown, terms + k] = side[unknown * count + k]


@helper
def unexplained(system: System, grid: Grid, length: float, scales: Array, error: Array) -> float:
    """The relative error that may hide between an edge and the nearest node, as from a kink.

    It is the residual that the estimated error leaves near the edge, acting over that gap.
    """
    partials, worst, gap = partials_of(system), 0.0, abs(length) * grid.nodes[0]
    for node in range(count_of(grid) + NEAR_START, count_of(grid) + NEAR_END + 1):
        for equation in range(len(system.orders)):
            left, stiffness = residuals_of(system)[equation, node], 0.0
            for p in range(len(partials)):
                if system.partials[p, 0] == equation:
                    unknown, derivative = system.partials[p, 1], system.partials[p, 2]
                    left += (
                        partials[p, node]
                        * value_at(grid.basis, error, unknown, derivative, node)
                        * length**-derivative
                    )
                    stiffness += (
                        abs(partials[p, node]) * max(scales[unknown], NO_SIZE) * gap**-derivative
                    )
            if stiffness > 0 and abs(left) > worst * stiffness:
                worst = abs(left) / stiffness
    return worst


@helper
def rounding_at_end(
    grid: Grid, bulk: Array, function: Array, unknown: int, derivative: int
) -> float:
    """How much float64 blurs a derivative. `bulk` is the size of the weights behind each
    coefficient, which may far exceed that of the function."""
    terms, end, total = terms_of(grid), count_of(grid) + END, 0.0
    for k in range(terms):
        total += abs(function[unknown, k] * grid.seen[unknown, derivative, k, end])
    for k in range(len(bulk)):
        total += abs(function[unknown, terms + k]) * bulk[k] * (1 + derivative * terms)
    return EPSILON * total
