"""Which conditions a trial solution can meet exactly. The others become penalties."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from pinncc.intervals.boundary import vanishes_on_level
from pinncc.intervals.identities import is_zero
from pinncc.intervals.smoothness import is_smooth, resolved
from pinncc.intervals.space import Space
from pinncc.intervals.zeros import Pin
from pinncc.problem.linear import LinearCondition, linear_form
from pinncc.problem.statement import Relation, Statement
from pinncc.symbolic.symbols import restricted


@dataclass(frozen=True)
class Penalty:
    condition: Relation
    reason: str


def as_constraint(condition: Relation, statement: Statement) -> LinearCondition | Penalty:
    """Looks at one condition by itself; whether it agrees with the others is a later question."""
    if statement.soft:
        return Penalty(condition, "the constraints are soft")
    form = linear_form(condition)
    if form is None:
        return Penalty(
            condition, "it is nonlinear, or has a coefficient that varies along the boundary"
        )
    if reason := _unsupported_shape(condition, statement):
        return Penalty(condition, reason)
    space = (
        statement.space if condition.on_boundary else statement.space.face(*condition.sites[0][0])
    )
    data = resolved(form.data, space)
    if not is_smooth(data, space, statement.order(condition.jets[0].index)):
        where = " inside the region" if condition.on_boundary else ""
        return Penalty(condition, f"its data are not provably smooth{where}")
    return LinearCondition(form.coefficients, data)


def _unsupported_shape(condition: Relation, statement: Statement) -> str | None:
    jets = condition.jets
    if statement.inputs > 1 and len({jet.index for jet in jets}) > 1:
        return "it couples unknowns along a boundary"
    if condition.on_boundary:
        return (
            "it has a derivative on a curved boundary" if any(any(j.orders) for j in jets) else None
        )
    if len(condition.axes) > 1:
        return "it holds at a point or on an edge"
    if any(sum(jet.orders) > jet.orders[condition.axes[0]] for jet in jets):
        return "it has a derivative along the boundary"
    return None


def vanishes_on_boundary(function: sp.Expr, space: Space, faces: Sequence[Pin]) -> bool:
    return all(vanishes_on_level(function, level, space) for level in space.levels) and all(
        is_zero(restricted(function, {pin.axis: pin.location}), space.face(pin.axis, pin.location))
        for pin in faces
    )
