"""An initial-value problem as y' = G(t, y), and a polynomial curve that nearly solves it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from pinncc.bands.band import Band, stacked
from pinncc.bands.basis import DEGREES
from pinncc.bands.cells import Cells, Setting
from pinncc.bands.expressions import Scope
from pinncc.bands.polynomials import Polynomials
from pinncc.derive.terms import power_rule
from pinncc.errors import NotCertified
from pinncc.intervals.smoothness import resolved
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import Windows
from pinncc.runtime.solution import Solution
from pinncc.symbolic.functions import Where
from pinncc.symbolic.switches import jumps_with
from pinncc.symbolic.symbols import COORDINATES, UNKNOWN, Jet, parameter


@dataclass(frozen=True, eq=False)
class FirstOrder:
    states: list[Jet]  # each unknown, with its derivatives below the highest
    rates: list[sp.Expr]
    start: sp.Expr
    initial: list[sp.Expr]
    determinant: sp.Expr  # of the highest derivatives' coefficients; the rates may have lost it

    @classmethod
    def of(cls, setting: Setting) -> "FirstOrder":
        statement = setting.statement
        orders = [statement.order(k) for k in range(len(statement.unknowns))]
        states = [Jet(UNKNOWN, k, (j,)) for k, order in enumerate(orders) for j in range(order)]
        highest = [Jet(UNKNOWN, k, (order,)) for k, order in enumerate(orders)]
        for equation in statement.equations:
            if jumps_with(equation.residual, equation.jets):
                raise NotCertified(
                    f"{statement.spelled(equation)} jumps with an unknown, so it is not Lipschitz"
                )
        solved, determinant = _solved(
            [_plain(e.residual, setting) for e in statement.equations], highest
        )
        if solved is None or not all(orders) or len(statement.conditions) != len(states):
            raise NotCertified(
                "Grönwall's bound needs each unknown's highest derivative explicitly, but the "
                "equations are nonlinear in them or hold an algebraic constraint"
            )
        [site] = statement.conditions[0].sites
        at_start = [state.restricted(dict(site)) for state in states]
        initial, _ = _solved([condition.residual for condition in statement.conditions], at_start)
        assert initial is not None
        explicit = dict(zip(highest, solved, strict=True))
        rates = [state.differentiated(0).xreplace(explicit) for state in states]
        return cls(states, rates, site[0][1], initial, determinant)

    @cached_property
    def defects(self) -> list[sp.Expr]:
        return [s.differentiated(0) - rate for s, rate in zip(self.states, self.rates, strict=True)]

    @cached_property
    def jacobian(self) -> list[list[sp.Expr]]:
        return [[power_rule(rate.diff(state)) for state in self.states] for rate in self.rates]

    def slopes(self, cells: Cells, states: Band) -> Band:
        """The Jacobian [row][column][cell], for any states in these bands."""
        scope = cells.scope.given({state: states[k] for k, state in enumerate(self.states)})
        return self.where_regular(
            stacked([cells.rows(scope.all(row)) for row in self.jacobian]), scope
        )

    def where_regular(self, band: Band, scope: Scope) -> Band:
        [determinant] = scope.all([self.determinant])
        return band.widened(np.where((determinant.lower > 0) | (determinant.upper < 0), 0, np.inf))


def _plain(residual: sp.Expr, setting: Setting) -> sp.Expr:
    """With no switch outside the domain, and whole exponents known as such."""
    exponents = set().union(*(power.exp.free_symbols for power in residual.atoms(sp.Pow)))
    values = {
        parameter(k): sp.Rational(value) for k, value in enumerate(setting.parameters.tolist())
    }
    residual = residual.xreplace(
        {p: v for p, v in values.items() if p in exponents and v.is_Integer}
    )
    fixed = [
        s
        for s in residual.atoms(Where)
        if s.args[0].free_symbols == {COORDINATES[0]} and s.has(sp.nan)
    ]
    return residual.xreplace(
        {switch: resolved(switch, setting.statement.space) for switch in fixed}
    )


def _solved(residuals: list[sp.Expr], wanted: list[Jet]) -> tuple[list[sp.Expr] | None, sp.Expr]:
    """And the determinant. Cramer's rule needs no pivot, which might pass through 0."""
    matrix = sp.Matrix(residuals).jacobian(wanted)
    small = len(wanted) <= 4 and not matrix.is_diagonal()
    if matrix.has(*wanted) or (determinant := matrix.det("berkowitz" if small else "lu")) == 0:
        return None, sp.S.Zero
    side = -sp.Matrix(residuals).xreplace(dict.fromkeys(wanted, sp.S.Zero))
    return list(
        matrix.adjugate() * side / determinant if small else matrix.LUsolve(side)
    ), determinant


@dataclass(frozen=True, eq=False)
class Curve:
    system: FirstOrder
    polynomials: Polynomials

    @classmethod
    def following(cls, system: FirstOrder, windows: Windows, solution: Solution) -> "Curve":
        """Interpolates the highest derivatives, and integrates them. Differentiating would
        amplify rounding errors."""
        model, edges, degree = solution.model, windows.edges, DEGREES[1]
        orders = [order for (order,) in model.equations.orders]
        nodes, halves = chebyshev.chebpts1(degree + 1), np.diff(edges) / 2
        places = (edges[:-1] + halves * (1 + nodes[:, None])).reshape(1, -1)
        table = chebyshev.chebvander(nodes, degree)
        jets = [
            windows.derivative(model, solution.parameter_values, (j,), places)
            for j in range(max(orders) + 1)
        ]
        series = []
        for k, order in enumerate(orders):
            own = [np.linalg.solve(table, jet[k].reshape(len(nodes), -1)) for jet in jets]
            total = own[order][: degree + 1 - order]
            for lower in reversed(own[:order]):
                total = chebyshev.chebint(total) * halves
                total[0] = lower[0]
            series.append(total)
        return cls(system, Polynomials([edges], np.array(series), np.zeros_like(series)))

    @property
    def edges(self) -> Array:
        return self.polynomials.edges[0]

    def values(self, cells: Cells) -> Band:
        return self.polynomials.jets(cells, [(0,)])[0,]

    def scope(self, cells: Cells) -> Scope:
        states = self.system.states
        wanted = {*states, *(state.differentiated(0) for state in states)}
        jets = self.polynomials.jets(cells, list({jet.orders for jet in wanted}))
        return cells.scope.given({jet: jets[jet.orders][jet.index] for jet in wanted})

    def states(self, cells: Cells) -> Band:
        return cells.rows(self.scope(cells).all(self.system.states))

    def defects(self, cells: Cells) -> Band:
        scope = self.scope(cells)
        return self.system.where_regular(cells.rows(scope.all(self.system.defects)), scope)
