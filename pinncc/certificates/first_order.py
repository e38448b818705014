"""An initial-value problem as y' = G(t, y), and a polynomial curve that nearly solves it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev

from pinncc.bands.band import Band, stacked
from pinncc.bands.basis import DEGREES
from pinncc.bands.cells import Cells
from pinncc.bands.expressions import Scope
from pinncc.bands.polynomials import Polynomials
from pinncc.derive.terms import power_rule
from pinncc.errors import NotCertified
from pinncc.problem.statement import Statement
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import Windows
from pinncc.runtime.solution import Solution
from pinncc.symbolic.functions import JUMPS
from pinncc.symbolic.symbols import UNKNOWN, Jet


@dataclass(frozen=True, eq=False)
class FirstOrder:
    states: list[Jet]  # each unknown, with its derivatives below the highest
    rates: list[sp.Expr]
    start: sp.Expr
    initial: list[sp.Expr]

    @classmethod
    def of(cls, statement: Statement) -> "FirstOrder":
        orders = [statement.order(k) for k in range(len(statement.unknowns))]
        states = [Jet(UNKNOWN, k, (j,)) for k, order in enumerate(orders) for j in range(order)]
        highest = [Jet(UNKNOWN, k, (order,)) for k, order in enumerate(orders)]
        for equation in statement.equations:
            if any(jump.has(Jet) for jump in (equation.left - equation.right).atoms(*JUMPS)):
                raise NotCertified(
                    f"{statement.spelled(equation)} switches on an unknown, so it may not be "
                    "Lipschitz; write a kink with Abs, Max or Min"
                )
        solved = _solved([equation.residual for equation in statement.equations], highest)
        if solved is None or not all(orders) or len(statement.conditions) != len(states):
            raise NotCertified(
                "Grönwall's bound needs each unknown's highest derivative explicitly, but the "
                "equations are nonlinear in them or hold an algebraic constraint"
            )
        [site] = statement.conditions[0].sites
        at_start = [state.restricted(dict(site)) for state in states]
        initial = _solved([condition.residual for condition in statement.conditions], at_start)
        assert initial is not None
        explicit = dict(zip(highest, solved, strict=True))
        rates = [state.differentiated(0).xreplace(explicit) for state in states]
        return cls(states, rates, site[0][1], initial)

    @cached_property
    def defects(self) -> list[sp.Expr]:
        return [s.differentiated(0) - rate for s, rate in zip(self.states, self.rates, strict=True)]

    @cached_property
    def jacobian(self) -> list[list[sp.Expr]]:
        return [[power_rule(rate.diff(state)) for state in self.states] for rate in self.rates]

    def slopes(self, cells: Cells, states: Band) -> Band:
        """The Jacobian [row][column][cell], for any states in these bands."""
        scope = cells.scope.given({state: states[k] for k, state in enumerate(self.states)})
        return stacked([cells.rows(scope.all(row)) for row in self.jacobian])


def _solved(residuals: list[sp.Expr], wanted: list[Jet]) -> list[sp.Expr] | None:
    matrix = sp.Matrix(residuals).jacobian(wanted)
    if matrix.has(*wanted):
        return None
    side = -sp.Matrix(residuals).xreplace(dict.fromkeys(wanted, sp.S.Zero))
    try:
        return list(matrix.LUsolve(side))
    except ValueError:
        return None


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
        return cells.rows(self.scope(cells).all(self.system.defects))
