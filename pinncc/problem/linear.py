"""Conditions that are linear, with coefficients that do not vary along their face."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from pinncc.intervals.identities import is_zero
from pinncc.intervals.space import Space
from pinncc.problem.statement import Relation
from pinncc.symbolic.symbols import COORDINATES, Jet, without_jets


@dataclass(frozen=True)
class LinearCondition:
    """The sum of coefficient * jet equals `data`."""

    coefficients: dict[Jet, sp.Expr]
    data: sp.Expr

    @property
    def operator(self) -> sp.Expr:
        return sp.Add(*(coefficient * jet for jet, coefficient in self.coefficients.items()))


def linear_form(condition: Relation) -> LinearCondition | None:
    coefficients = {jet: condition.residual.diff(jet) for jet in condition.jets}
    if any(value.has(Jet, *COORDINATES) for value in coefficients.values()):
        return None
    remainder = sp.expand_mul(
        condition.residual - sp.Add(*(c * jet for jet, c in coefficients.items()))
    )
    if remainder.has(Jet):  # a step function of an unknown has no slope either
        return None
    return LinearCondition(coefficients, -without_jets(condition.residual))


def coefficient_matrix(conditions: Sequence[LinearCondition], jets: Sequence[Jet]) -> sp.Matrix:
    return sp.Matrix(
        len(conditions), len(jets), lambda i, j: conditions[i].coefficients.get(jets[j], 0)
    )


def pivot_columns(matrix: sp.Matrix, space: Space) -> list[int]:
    """The first columns that are independent."""
    return list(matrix.rref(iszerofunc=lambda entry: is_zero(entry, space))[1])
