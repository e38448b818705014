"""The two sides of an equation, however it was typed."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from pinncc.errors import ProblemError
from pinncc.problem.vetting import as_expression, quoted


def as_list(value: Any) -> list[Any]:
    if isinstance(value, sp.Eq) and value.lhs.is_Matrix and value.rhs.is_Matrix:
        return [sp.Eq(*pair) for pair in zip(value.lhs, value.rhs, strict=True)]
    several = isinstance(value, Iterable | sp.MatrixBase) and not isinstance(value, str | Mapping)
    return list(value) if several else [value]


def sides(relation: Any, role: str) -> sp.Tuple:
    if isinstance(relation, bool):
        raise ProblemError(f"{role} is Python's {relation}: write sp.Eq(a, b), not a == b")
    if relation is sp.true or relation is sp.false:
        raise ProblemError(f"sympy reduced {role} to {relation}: no unknown is left in it")
    if isinstance(relation, sp.Eq):
        return sp.Tuple(*(as_expression(side, f"each side of {role}") for side in relation.args))
    if isinstance(relation, sp.Rel):
        raise ProblemError(f"{role} must be an equality, not {quoted(relation)}")
    return sp.Tuple(as_expression(relation, role), sp.S.Zero)
