"""Linearises a boundary-value problem, and solves each window in terms of its starting state."""

from typing import NamedTuple

import numpy as np

from pinncc.runtime.compiled import compiled
from pinncc.runtime.memory import Array
from pinncc.solving.kernels.window import (
    START,
    Grid,
    System,
    count_of,
    linearise,
    new_factors,
    partials_of,
    read,
    residuals_of,
    respond,
    unexplained,
    value_at,
)


class Condensed(NamedTuple):
    residuals: Array  # [window][equation][node]
    # [window][the response to the residual, then to each Taylor term][unknown][coefficient]
    responses: Array
    ends: Array  # [window][start, end][jet][the function itself, then each response]
    stiffness: Array  # [window]: its length times the fastest rate of the equations


@compiled
def condense(
    system: System,
    grid: Grid,
    edges: Array,
    functions: Array,
    scales: Array,
    allowed: Array,
    out: Condensed,
) -> int:
    """The residual counts less what is `allowed`. Returns the window that fails, or -1."""
    unknowns, count = len(system.orders), count_of(grid)
    factors, partials = new_factors(unknowns * count), partials_of(system)
    for window in range(len(functions)):
        function, length = functions[window], edges[window + 1] - edges[window]
        if not (
            read(system, grid, function, edges[window], edges[window + 1])
            and linearise(system, grid, length, scales, factors)
        ):
            return window
        source, responses, column = out.residuals[window], out.responses[window], 1
        for equation in range(unknowns):
            for node in range(count):
                source[equation, node] = (
                    residuals_of(system)[equation, node] - allowed[window, equation, node]
                )
        for unknown in range(unknowns):
            for term in range(system.orders[unknown]):
                responses[column, unknown, term] = 1
                column += 1
        for column in range(len(responses)):
            respond(
                system, grid, length, factors, source, 0.0 if column else 1.0, responses[column]
            )
        for side in range(2):
            for jet in range(len(system.jets)):
                unknown, j, node = system.jets[jet, 0], system.jets[jet, 1], count + START + side
                out.ends[window, side, jet, 0] = system.rows[1 + jet, node]
                for column in range(len(responses)):
                    out.ends[window, side, jet, 1 + column] = (
                        value_at(grid.basis, responses[column], unknown, j, node) * length**-j
                    )
        for p in range(len(partials)):
            for q in range(len(partials)):
                drop = system.partials[p, 2] - system.partials[q, 2]
                same = (
                    system.partials[p, 0] == system.partials[q, 0]
                    and system.partials[p, 1] == system.partials[q, 1]
                )
                if (
                    same
                    and drop > 0
                    and system.partials[p, 2] == system.orders[system.partials[p, 1]]
                ):
                    rate = abs(partials[q, count // 2] / partials[p, count // 2]) ** (1 / drop)
                    if out.stiffness[window] < rate * length < np.inf:
                        out.stiffness[window] = rate * length
    return -1


@compiled
def hidden_errors(
    system: System, grid: Grid, edges: Array, functions: Array, scales: Array, errors: Array
) -> Array:
    """For each window, what `unexplained` finds."""
    hidden = np.empty(len(functions))
    for window in range(len(functions)):
        read(system, grid, functions[window], edges[window], edges[window + 1])
        hidden[window] = unexplained(
            system, grid, edges[window + 1] - edges[window], scales, errors[window]
        )
    return hidden
