"""Reads conditions, and spreads `OnBoundary` over the faces of a box."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from pinncc.errors import ProblemError
from pinncc.problem.parts import OnBoundary
from pinncc.problem.relations import as_list, sides
from pinncc.problem.statement import Relation
from pinncc.problem.vetting import as_expression, quoted
from pinncc.problem.vocabulary import Vocabulary
from pinncc.symbolic.symbols import axes_in, restricted
from pinncc.text import listed

SLOPE_SPELLING = "y(0).diff(t) is just 0 to sympy; write a slope as y(t).diff(t).subs(t, 0)"


def condition_sides(conditions: Any) -> list[tuple[sp.Tuple, bool]]:
    """The two sides of each condition, and whether it is an `OnBoundary`."""
    if isinstance(conditions, Mapping):
        return [(_key_and_value(key, value), False) for key, value in conditions.items()]
    found = []
    for item in as_list(() if conditions is None else conditions):
        condition = item.condition if isinstance(item, OnBoundary) else item
        if condition is sp.true or condition is sp.false:
            raise ProblemError(f"sympy reduced a condition to {condition}. {SLOPE_SPELLING}")
        found.append((sides(condition, "a condition"), isinstance(item, OnBoundary)))
    return found


def _key_and_value(key: Any, value: Any) -> sp.Tuple:
    left = as_expression(key, "a key of conditions, like y(0),")
    if not left.has(AppliedUndef):
        raise ProblemError(
            f"the condition {quoted(key)}: {quoted(value)} names no unknown. {SLOPE_SPELLING}"
        )
    return sp.Tuple(left, as_expression(value, f"the value of {quoted(key)}"))


def read_conditions(
    given: Sequence[tuple[sp.Tuple, bool]],
    words: Vocabulary,
    equations: Sequence[Relation],
    curved: bool,
) -> tuple[Relation, ...]:
    read = [_read(pair, everywhere, words) for pair, everywhere in given]
    if curved:
        return tuple(read)
    placed = [condition for condition in read if not condition.on_boundary]
    return tuple(
        face
        for condition in read
        for face in (
            _on_faces(condition, placed, equations, words) if condition.on_boundary else [condition]
        )
    )


def _read(pair: sp.Tuple, everywhere: bool, words: Vocabulary) -> Relation:
    role = f"the condition {quoted(pair[0])} = {quoted(pair[1])}"
    left, right = (words.translated(side, role) for side in pair)
    condition = Relation(left, right, on_boundary=everywhere)
    if not condition.jets:
        raise ProblemError(f"{role} names no unknown. {SLOPE_SPELLING}")
    held = {tuple(axis for axis, _ in site) for site in condition.sites}
    if everywhere and held != {()}:
        raise ProblemError(
            f"{role} is on the whole boundary, so its unknowns take no fixed arguments"
        )
    if not everywhere and () in held:
        raise ProblemError(
            f"{role} must say where it holds, as in y(0), u(x, 0) or OnBoundary(...)"
        )
    if len(held) > 1:
        raise ProblemError(f"{role} links places along different variables")
    if fixed := set(condition.axes) & set(axes_in(condition.residual)):
        names = listed(words.variables[axis] for axis in sorted(fixed))
        raise ProblemError(f"{role} holds {names} fixed, so its value cannot depend on {names}")
    return condition


def spatial_axes(
    unknown: int, conditions: Sequence[Relation], equations: Sequence[Relation]
) -> list[int]:
    """The inputs that an unknown is differentiated by, without those of its initial conditions."""
    jets = [jet for equation in equations for jet in equation.jets if jet.index == unknown]
    planes = {
        jet.site[0]
        for condition in conditions
        for jet in condition.jets
        if jet.index == unknown and len(jet.site) == 1
    }
    located = [axis for axis, _ in planes]
    axes = range(len(jets[0].orders))
    return [
        axis for axis in axes if any(jet.orders[axis] for jet in jets) and located.count(axis) != 1
    ]


def _on_faces(
    condition: Relation,
    placed: Sequence[Relation],
    equations: Sequence[Relation],
    words: Vocabulary,
) -> Iterator[Relation]:
    axes = sorted({a for jet in condition.jets for a in spatial_axes(jet.index, placed, equations)})
    if not axes:
        raise ProblemError("OnBoundary needs a spatial variable: one with no initial condition")
    for axis in axes:
        for end in words.box[axis]:
            yield Relation(
                *(restricted(side, {axis: end}) for side in (condition.left, condition.right))
            )
