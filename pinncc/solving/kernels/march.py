"""Solves an initial-value problem window after window, and carries its error along.

On each window, Newton's method finds the output weights. Then the linearised equation is solved
on other nodes, with the residual as its source. From a zero state, that gives the window's own
error, which sets the next length. From the error carried so far, it gives the global error.
"""

from typing import NamedTuple

import numpy as np

from pinncc.runtime.compiled import compiled, helper
from pinncc.runtime.memory import Array
from pinncc.solving.kernels.growth import grows_too_fast
from pinncc.solving.kernels.window import (
    END,
    EPSILON,
    NO_SIZE,
    Factors,
    Grid,
    System,
    count_of,
    largest_value,
    linearise,
    new_factors,
    read,
    residuals_of,
    respond,
    rounding_at_end,
    terms_of,
    unexplained,
    value_at,
)

GOING, ARRIVED, STUCK, LOST = range(4)
# `clock`: the place, the next length, its limit of growth, and the windows forced through in a row.
PLACE, LENGTH, GROWTH, FORCED = range(4)
# `carried`: the solution's derivatives at the place, those of its error, and those of two random
# perturbations that stand for rounding.
SOLUTION, ERROR, FIRST_PROBE, CARRIED = 0, 1, 2, 4
NEWTON_STEPS = 10
MOST_FORCED = 60


class Course(NamedTuple):
    clock: Array
    carried: Array  # [what][unknown][derivative]
    sizes: Array  # the largest value of each unknown so far
    bulk: Array
    signs: Array  # random, +1 or -1
    stop: float
    shortest: float
    target: float  # for a window's own error, relative to its scale
    floor: float  # the scale is the window's own size, but at least this part of `sizes`


class Record(NamedTuple):
    ends: Array
    functions: Array
    errors: Array  # [window][truncation, rounding][unknown]


@helper
def _start_from(state: Array, orders: Array, length: float, function: Array) -> None:
    function.fill(0)
    for unknown in range(len(orders)):
        unit = 1.0
        for k in range(orders[unknown]):
            function[unknown, k] = state[unknown, k] * unit
            unit *= length / (k + 1)


@helper
def _newton(
    system: System,
    grid: Grid,
    course: Course,
    end: float,
    function: Array,
    scales: Array,
    factors: Factors,
) -> bool:
    start, terms = course.clock[PLACE], terms_of(grid)
    length, change = end - start, np.zeros(function.shape)
    _start_from(course.carried[SOLUTION], system.orders, length, function)
    for unknown in range(len(system.orders)):  # go on with the highest derivative as it was
        order = system.orders[unknown]
        slope = course.carried[SOLUTION, unknown, order] * length**order
        function[unknown, terms] = slope / grid.basis[unknown, order, terms, 0]
        scales[unknown] = max(
            course.floor * course.sizes[unknown], largest_value(grid.seen, function, unknown, 0)
        )
    last, rate = np.inf, 1.0
    for step in range(NEWTON_STEPS):
        if not read(system, grid, function, start, end):
            return False
        if (step == 0 or (step > 1 and rate > 0.02)) and not linearise(
            system, grid, length, scales, factors
        ):
            return False
        respond(system, grid, length, factors, residuals_of(system), 1.0, change)
        moved = 0.0
        for unknown in range(len(system.orders)):
            for k in range(terms, function.shape[1]):
                function[unknown, k] += change[unknown, k]
            scales[unknown] = max(
                course.floor * course.sizes[unknown], largest_value(grid.seen, function, unknown, 0)
            )
            moved = max(
                moved,
                largest_value(grid.seen, change, unknown, terms) / max(scales[unknown], NO_SIZE),
            )
        rate, last = moved / last, moved
        if moved * (min(1.0, 2 * rate) if step else 1.0) <= 0.01 * course.target:
            return True
        if (
            step > 1
            and not rate < 0.7
            and (moved < 1e-6 or step > 2 + len(system.orders) or not rate < 3)
        ):
            return moved < 1e-6  # rounding, or a kink: the estimate will judge
    return False


@helper
def _own_error(
    system: System,
    check: Grid,
    course: Course,
    end: float,
    function: Array,
    scales: Array,
    factors: Factors,
) -> float:
    """As a multiple of what is allowed."""
    start = course.clock[PLACE]
    length, error = end - start, np.zeros((len(scales), check.basis.shape[2]))
    if not (
        read(system, check, function, start, end)
        and linearise(system, check, length, scales, factors)
    ):
        return np.inf
    respond(system, check, length, factors, residuals_of(system), 1.0, error)
    worst = unexplained(system, check, length, scales, error)
    for unknown in range(len(scales)):
        own = largest_value(check.basis, error, unknown, 0) + rounding_at_end(
            check, course.bulk, function, unknown, 0
        )
        worst = max(worst, own / max(scales[unknown], NO_SIZE))
    return worst / course.target


@helper
def _carry(
    system: System,
    check: Grid,
    course: Course,
    end: float,
    function: Array,
    scales: Array,
    factors: Factors,
    errors: Array,
    turn: int,
) -> None:
    """Moves the solution, its error and the probes to the window's end."""
    length, last = end - course.clock[PLACE], count_of(check) + END
    change, carried = np.empty((len(scales), check.basis.shape[2])), course.carried
    errors.fill(0)
    for what in range(ERROR, CARRIED):
        _start_from(carried[what], system.orders, length, change)
        respond(
            system,
            check,
            length,
            factors,
            residuals_of(system),
            1.0 if what == ERROR else 0.0,
            change,
        )
        hidden = unexplained(system, check, length, scales, change) if what == ERROR else 0.0
        for unknown in range(len(scales)):
            size, kind = largest_value(check.basis, change, unknown, 0), min(what - ERROR, 1)
            blur = (
                rounding_at_end(check, course.bulk, function, unknown, 0)
                if kind
                else hidden * scales[unknown]
            )
            errors[kind, unknown] = max(errors[kind, unknown], size + blur)
            for j in range(system.orders[unknown]):
                state = value_at(check.basis, change, unknown, j, last)
                if kind:
                    turn = (turn * 31 + 17) % len(course.signs)
                    state += course.signs[turn] * rounding_at_end(
                        check, course.bulk, function, unknown, j
                    )
                carried[what, unknown, j] = state * length**-j
    for unknown in range(len(scales)):
        course.sizes[unknown] = max(
            course.sizes[unknown], largest_value(check.seen, function, unknown, 0)
        )
        for j in range(system.orders[unknown] + 1):
            carried[SOLUTION, unknown, j] = (
                value_at(check.seen, function, unknown, j, last) * length**-j
            )


@compiled
def march(
    system: System, grid: Grid, check: Grid, course: Course, record: Record, earlier: int
) -> tuple[int, int]:
    """Tries as many windows as `record` has room for. Returns how many were kept, and a status."""
    unknowns, clock, kept = len(system.orders), course.clock, 0
    coarse, fine = new_factors(unknowns * count_of(grid)), new_factors(unknowns * count_of(check))
    scales = np.empty(unknowns)
    for _ in range(len(record.ends)):
        start, function = clock[PLACE], record.functions[kept]
        left, shortest = abs(course.stop - start), max(course.shortest, 1e3 * EPSILON * abs(start))
        reach = max(clock[LENGTH], shortest)
        reach = left if reach >= left else min(reach, left / 2)
        end = course.stop if reach == left else start + np.copysign(reach, course.stop - start)
        excess = np.inf
        if _newton(system, grid, course, end, function, scales, coarse):
            excess = _own_error(system, check, course, end, function, scales, fine)
        for node in range(0, count_of(check) if excess <= 1 else 0, count_of(check) // 2 - 1):
            if grows_too_fast(system, node, end - start):
                excess = 1e6
                break
        # At the shortest length a window is kept, and its error counted like any other.
        forced = excess > 1 and reach <= shortest
        if forced and (excess == np.inf or clock[FORCED] > MOST_FORCED):
            return kept, STUCK
        if excess > 1 and not forced:
            clock[LENGTH], clock[GROWTH] = (
                reach * max(0.3, 0.8 * excess ** (-1 / count_of(grid))),
                1.2,
            )
            continue
        _carry(
            system, check, course, end, function, scales, fine, record.errors[kept], earlier + kept
        )
        record.ends[kept], clock[PLACE] = end, end
        clock[FORCED] = clock[FORCED] + 1 if forced else 0
        clock[LENGTH] = reach * min(
            clock[GROWTH], 0.85 * (excess + 1e-9) ** (-1 / (count_of(grid) - 3))
        )
        clock[GROWTH] = 3.0
        kept += 1
        if end == course.stop:
            return kept, ARRIVED
        for unknown in range(unknowns):
            if not record.errors[kept - 1, 1, unknown] <= 1e3 * course.sizes[unknown] + NO_SIZE:
                return kept, LOST
    return kept, GOING
