"""Refuses conditions that are too few, too many or contradictory, and ambiguous equations."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import sympy as sp
from sympy.utilities.iterables import connected_components

from pinncc.errors import ProblemError
from pinncc.intervals.smoothness import is_smooth
from pinncc.problem.conditions import spatial_axes
from pinncc.problem.linear import coefficient_matrix, linear_form, pivot_columns
from pinncc.problem.statement import Flux, Relation, Statement
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import JUMPS, Where, lowered
from pinncc.symbolic.symbols import UNKNOWN, Jet, axes_in, jets_in
from pinncc.text import counted, listed


def require_well_posed(statement: Statement) -> None:
    if not any(sum(jet.orders) for equation in statement.equations for jet in equation.jets):
        raise ProblemError("no equation has a derivative of an unknown")
    if statement.levels and next(statement.space.points(1), None) is None:
        raise ProblemError("the region is empty, or a tiny part of its box")
    for condition in statement.conditions:
        _require_low_order(statement, condition)
    for group in _coupled_groups(statement):
        for axis in range(statement.inputs):
            _require_count(statement, group, axis)
    _require_independent(statement)
    for equation in statement.equations:
        _require_unambiguous_flux(statement, equation)


def _require_low_order(statement: Statement, condition: Relation) -> None:
    for jet in condition.jets:
        if sum(jet.orders) > (order := statement.order(jet.index)):
            raise ProblemError(
                f"the condition {statement.spelled(condition)} has a derivative of order "
                f"{sum(jet.orders)}, but the equations have order {order} in "
                f"{statement.show.unknowns[jet.index]}"
            )


def _coupled_groups(statement: Statement) -> list[list[int]]:
    """The unknowns, split into groups that share no equation and no condition."""
    relations = (*statement.equations, *statement.conditions)
    links = [pair for r in relations for pair in combinations({jet.index for jet in r.jets}, 2)]
    return [sorted(g) for g in connected_components((list(range(len(statement.unknowns))), links))]


def _system_order(statement: Statement, group: Sequence[int], axis: int) -> int:
    """Jacobi's bound: the largest sum of orders over ways to give each unknown an equation."""
    equations = [e for e in statement.equations if e.jets[0].index in group]
    orders = np.array(
        [
            [max((j.orders[axis] for j in e.jets if j.index == k), default=-np.inf) for k in group]
            for e in equations
        ]
    )
    if len(set(orders.argmax(axis=0))) == len(equations) == len(group):
        return int(orders.max(axis=0).sum())
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    names = listed(statement.unknowns[k] for k in group)
    undetermined = ProblemError(
        f"the equations cannot determine {names}: some unknown has none of its own"
    )
    if len(equations) != len(group):
        raise undetermined
    try:
        return int(orders[linear_sum_assignment(orders, maximize=True)].sum())
    except ValueError:
        raise undetermined from None


def _require_count(statement: Statement, group: Sequence[int], axis: int) -> None:
    def covers(condition: Relation) -> int:
        if condition.on_boundary:  # a closed boundary is met at both ends of a line
            spatial = (
                spatial_axes(j.index, statement.conditions, statement.equations)
                for j in condition.jets
            )
            return 2 * any(axis in axes for axes in spatial)
        return int(condition.axes == (axis,))

    own = [c for c in statement.conditions if c.jets[0].index in group]
    needed, given = _system_order(statement, group, axis), sum(map(covers, own))
    names, variable = listed(statement.unknowns[k] for k in group), statement.show.variables[axis]
    curved = any(axis in axes_in(level) for level in statement.levels)
    if curved and needed > 1 and not any(condition.on_boundary for condition in own):
        raise ProblemError(
            f"{names} has no condition on the boundary of the region; add OnBoundary(...)"
        )
    count = (
        f"the equations for {names} have order {needed} in {variable}, so they need "
        f"{counted(needed, 'condition')} along {variable}, not {given}"
    )
    if given < needed:
        raise ProblemError(
            f"a condition is missing: {count}{_suggestion(statement, group, axis, own)}"
        )
    if given > needed:
        raise ProblemError(f"there are too many conditions: {count}")


def _suggestion(
    statement: Statement, group: Sequence[int], axis: int, given: Sequence[Relation]
) -> str:
    """For an initial-value problem, the values that have not been given."""
    named = {jet for condition in given for jet in condition.jets}
    sites = {jet.site for jet in named} or {((axis, statement.box[axis][0]),)}
    if statement.inputs > 1 or len(sites) > 1:
        return ""
    [site] = sites
    wanted = [Jet(UNKNOWN, k, (order,), site) for k in group for order in range(statement.order(k))]
    return f" (such as {listed(statement.show(jet) for jet in wanted if jet not in named)})"


def _require_independent(statement: Statement) -> None:
    linear = {c: form for c in statement.conditions if (form := linear_form(c))}
    if len(set(statement.conditions)) < len(statement.conditions):
        repeated = next(c for c in statement.conditions if statement.conditions.count(c) > 1)
        raise ProblemError(f"the condition {statement.spelled(repeated)} is given twice")
    matrix = coefficient_matrix(list(linear.values()), jets_in(*(c.residual for c in linear)))
    independent = pivot_columns(matrix.T, statement.space)
    for k, condition in enumerate(linear):
        if k not in independent:
            raise ProblemError(
                f"the condition {statement.spelled(condition)} contradicts or repeats "
                "those before it"
            )


def _require_unambiguous_flux(statement: Statement, equation: Relation) -> None:
    """With a jump in k, `.diff` turns (k u')' into k u'', which keeps u' continuous instead."""
    if not (equation.left - equation.right).has(*JUMPS):
        return
    for jet in equation.jets:
        for axis in spatial_axes(jet.index, statement.conditions, statement.equations):
            leading = jet.orders[axis] == statement.order(jet.index, axis) > 1
            coefficient = equation.residual.diff(jet)
            declared = any(flux.axis == axis for flux in statement.fluxes)
            if (
                leading
                and not declared
                and axis in axes_in(coefficient)
                and jumps(coefficient, statement)
            ):
                u, x = statement.show.unknowns[jet.index], statement.show.variables[axis]
                raise ProblemError(
                    f"the coefficient k of {statement.show(jet)} jumps, which is "
                    "ambiguous. To keep the "
                    f"flux continuous, write sp.Derivative(k * {u}.diff({x}), {x}); to "
                    "keep the slope "
                    f"continuous, divide the equation by k"
                )


def require_whole_flux(statement: Statement, equation: Relation, fluxes: Sequence[Flux]) -> None:
    """The derivative of a jump is an impulse, unless the flux that holds it stays continuous. That
    flux must then be all that the equation balances at its highest order."""
    jumping = [flux for flux in fluxes if jumps(flux.value, statement)]
    for flux in jumping:
        value, axis = lowered(exactly(flux.value)), flux.axis
        highest = max(jet.orders[axis] for jet in equation.jets)
        leading = [jet for jet in equation.jets if jet.orders[axis] == highest]
        factors = [
            sp.cancel(equation.residual.diff(jet) / value.diff(own))
            for jet in leading
            for own in jets_in(value)
            if own.differentiated(axis) == jet
        ]
        alone = sum(other.axis == axis for other in jumping) == 1
        if not (alone and len(factors) == len(leading)) or any(
            jumps(f, statement) for f in factors
        ):
            x = statement.show.variables[axis]
            raise ProblemError(
                f"an equation differentiates {statement.show(flux.value)}, which jumps. Put the "
                f"whole flux under one derivative, as in sp.Derivative(k * u.diff({x}) - v * u, "
                f"{x})"
            )


def jumps(expression: sp.Expr, statement: Statement) -> bool:
    """True unless every switch in the coordinates is shown to leave the expression continuous."""
    return any(
        not is_smooth(switch, statement.space, 0)
        for switch in lowered(exactly(expression)).atoms(Where)
        if axes_in(switch.args[0]) and not switch.args[0].has(Jet)
    )
