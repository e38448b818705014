"""The hypotheses of the maximum principle, for L u = a_ij u_ij + b_i u_i + c u = f."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from pinncc.bands.band import UP
from pinncc.bands.cells import Ceiling, Setting, ceiling
from pinncc.certificates.certificate import rounded_up
from pinncc.errors import NotCertified
from pinncc.problem.linear import linear_form
from pinncc.problem.statement import Statement
from pinncc.problem.wellposed import jumps
from pinncc.symbolic.symbols import COORDINATES, UNKNOWN, Jet, Orders, Site, raised, without_jets


@dataclass(frozen=True, eq=False)
class Operator:
    """Scaled so that a is positive, and any time derivative has the coefficient 1 or -1."""

    coefficients: dict[Orders, sp.Expr]
    source: sp.Expr
    space: list[int]  # the axes along which it is elliptic
    data: dict[Site, sp.Expr]  # the value on each face; with no site, on a curved boundary

    @property
    def residual(self) -> sp.Expr:
        terms = (c * Jet(UNKNOWN, 0, orders) for orders, c in self.coefficients.items())
        return sp.Add(*terms) - self.source

    def coefficient(self, *axes: int) -> sp.Expr:
        """c, b_i or a_ij."""
        orders = (0,) * len(next(iter(self.coefficients)))
        for axis in axes:
            orders = raised(orders, axis)
        return self.coefficients.get(orders, sp.S.Zero) / max(1, len(set(axes)))

    @property
    def drift(self) -> sp.Expr:
        """|b - div a|^2."""
        return sp.Add(
            *(
                (
                    self.coefficient(i)
                    - sum(self.coefficient(i, j).diff(COORDINATES[j]) for j in self.space)
                )
                ** 2
                for i in self.space
            )
        )


def largest(setting: Setting, expression: sp.Expr) -> Ceiling:
    return ceiling(
        lambda cells: cells.rows(cells.scope.all([expression])), setting.cells(), signed=True
    )


def _sign(setting: Setting, expression: sp.Expr, failure: str) -> int:
    if largest(setting, expression).bound < 0:
        return -1
    if (found := largest(setting, -expression)).bound < 0:
        return 1
    raise NotCertified(f"{failure} near {found.worst_place}")


def _dirichlet_data(statement: Statement) -> dict[Site, sp.Expr]:
    data = {}
    for condition in statement.conditions:
        form, [jet, *others] = linear_form(condition), condition.jets
        inner = any(at not in statement.box[axis] for axis, at in jet.site) or len(jet.site) > 1
        if form is None or others or any(jet.orders) or inner:
            raise NotCertified(
                f"the maximum principle needs the value on the boundary, and "
                f"{statement.spelled(condition)} is no such condition"
            )
        data[jet.site] = form.data / form.coefficients[jet]
    return data


def read_operator(setting: Setting, linear: bool) -> Operator:
    statement = setting.statement
    [equation, *others] = statement.equations
    coefficients = {jet.orders: equation.residual.diff(jet) for jet in equation.jets}
    if others or max(map(sum, coefficients)) != 2:
        raise NotCertified(
            "other than initial-value problems, certificates cover one equation of second order"
        )
    if not linear:
        raise NotCertified("the maximum principle needs a linear equation")
    if jumps(equation.residual, statement):
        raise NotCertified("the maximum principle needs continuous coefficients and sources")
    data, axes = _dirichlet_data(statement), range(statement.inputs)
    space = [a for a in axes if any(sum(orders) == 2 and orders[a] for orders in coefficients)]
    raw = Operator(coefficients, -without_jets(equation.residual), space, data)
    if len(space) == statement.inputs:
        factor = _sign(setting, raw.coefficient(0, 0), "the equation is not provably elliptic")
    else:
        [time] = set(axes) - set(space)
        starts = [at for site in data for axis, at in site if axis == time]
        if statement.levels or len(starts) != 1:
            raise NotCertified("the equation is neither elliptic, nor parabolic on a box")
        _sign(setting, raw.coefficient(time), "the time derivative's coefficient may vanish")
        factor = (-1 if starts[0] == statement.box[time][0] else 1) / raw.coefficient(time)
    scaled = {orders: factor * c for orders, c in coefficients.items()}
    return Operator(scaled, factor * raw.source, space, data)


@dataclass(frozen=True)
class Signs:
    ellipticity: float  # below every eigenvalue of a
    reaction: float  # above c, and not negative
    lines: tuple[str, ...]


def verify_signs(setting: Setting, operator: Operator) -> Signs:
    statement, a = setting.statement, operator.coefficient
    kind = "elliptic" if len(operator.space) == statement.inputs else "parabolic"
    least = a(*operator.space * 2) if len(operator.space) == 1 else a(0, 0)
    if len(operator.space) == 2:  # with a_00 > 0, this is positive only if both eigenvalues are
        least = (a(0, 0) * a(1, 1) - a(0, 1) ** 2) / (a(0, 0) + a(1, 1))
    for expression in (a(*operator.space[-1:] * 2), least):
        if (found := largest(setting, -expression)).bound >= 0:
            raise NotCertified(f"the equation is not provably {kind} near {found.worst_place}")
    faces = {((axis, end),) for axis in operator.space for end in statement.box[axis]}
    if not (set(operator.data) == {()} if statement.levels else faces <= set(operator.data)):
        raise NotCertified("the maximum principle needs the value on the whole boundary")
    reaction = largest(setting, a())
    if reaction.seen[0] > 0 or reaction.bound == np.inf:
        raise NotCertified(
            "the maximum principle needs c <= 0 for the coefficient c of the unknown itself, but "
            f"it reaches {reaction.seen[0]:.3g} near {reaction.worst_place}"
        )
    c = "0" if a() == 0 else rounded_up(reaction.bound)
    return Signs(
        -found.bound / UP,
        max(0.0, reaction.bound),
        (
            f"L is linear and {kind}, with eigenvalues above {rounded_up(found.bound)[1:]}",
            f"its coefficient of order zero is at most {c}",
            f"the value is given on the whole {'' if kind == 'elliptic' else 'parabolic '}boundary",
        ),
    )
