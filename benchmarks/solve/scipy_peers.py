"""A problem as a careful user would give it to scipy: explicit, of first order, with Jacobians."""

from functools import partial

import numpy as np
import sympy as sp
from scipy.integrate import solve_bvp, solve_ivp

from pinncc.symbolic.functions import Where
from pinncc.symbolic.symbols import COORDINATES, UNKNOWN, Jet

X = COORDINATES[0]
OFF_POLE = 1e-6  # how far past a singular start solve_ivp begins


class FirstOrder:
    def __init__(self, statement):
        self.statement, self.span = statement, tuple(map(float, statement.box[0]))
        orders = [statement.order(k) for k in range(len(statement.unknowns))]
        jets = [(k, j) for k, order in enumerate(orders) for j in range(order)]
        highest = [Jet(UNKNOWN, k, (order,)) for k, order in enumerate(orders)]
        matrix, side = sp.linear_eq_to_matrix([e.residual for e in statement.equations], highest)
        explicit = dict(zip(highest, matrix.LUsolve(side), strict=True))
        self.states = [Jet(UNKNOWN, k, (j,)) for k, j in jets]
        self.values = [jets.index((k, 0)) for k in range(len(orders))]
        rates = (explicit.get(s.differentiated(0), s.differentiated(0)) for s in self.states)
        self.rates = sp.Matrix(list(rates)).replace(
            Where, lambda test, a, b: sp.Piecewise((a, test > 0), (b, True))
        )
        self.pole = (X * self.rates).expand().subs(X, 0).jacobian(self.states)
        self.is_singular = self.span[0] == 0 and any(self.pole)

    def function(self, arguments, expressions, module):
        return sp.lambdify(arguments, sp.N(expressions, 17).tolist(), module, cse=True)

    def at(self, location):
        return [state.restricted({0: location}) for state in self.states]


def initial_value_methods(case):
    """For each method, a function from a tolerance to the dense output."""
    system = FirstOrder(case.problem.statement)
    conditions = system.statement.conditions
    [(_, start)] = conditions[0].sites[0]
    [state] = sp.linsolve([c.residual for c in conditions], system.at(start))
    span = system.span if start == system.statement.box[0][0] else system.span[::-1]
    span = (OFF_POLE, span[1]) if system.is_singular else span
    rates = sp.lambdify([X, system.states], list(sp.N(system.rates, 17)), "math", cse=True)
    jacobian = system.function([X, system.states], system.rates.jacobian(system.states), "math")
    state = np.array(state, float)
    # From rest, an integrator would step over a force that is switched on and off.
    longest = np.ptp(span) / 4 if system.rates.has(sp.Piecewise) else np.inf
    survey = solve_ivp(rates, span, state, "LSODA", rtol=1e-8, atol=1e-14, max_step=longest)
    sizes = abs(survey.y).max(axis=1)  # scipy gets each state's scale for free

    def run(method, tol):
        options = {"rtol": tol, "atol": tol * sizes, "dense_output": True, "max_step": longest}
        options |= {} if method == "DOP853" else {"jac": jacobian}
        dense = solve_ivp(rates, span, state, method, **options).sol
        return lambda x: dense(x)[system.values]

    return {method: partial(run, method) for method in ("DOP853", "Radau", "LSODA")}


def boundary_value_methods(case):
    statement = case.problem.statement
    if statement.fluxes:  # solve_bvp keeps every state continuous
        return {}
    system = FirstOrder(statement)
    regular = system.rates
    if system.is_singular:
        regular = (regular - system.pole * sp.Matrix(system.states) / X).expand()
    ends = [system.at(end) for end in statement.box[0]]
    residuals = sp.Matrix([condition.residual for condition in statement.conditions])
    rates, jacobian = (
        system.function([X, system.states], e, "numpy")
        for e in (regular, regular.jacobian(system.states))
    )
    conditions, *slopes = (
        system.function(ends, e, "math") for e in (residuals, *map(residuals.jacobian, ends))
    )

    def filled(entries, x):
        out = np.empty((len(entries), len(entries[0]), len(x)))
        for i, row in enumerate(entries):
            for j, entry in enumerate(row):
                out[i, j] = entry
        return out

    def run(tol):
        mesh = np.linspace(*system.span, 11)
        found = solve_bvp(
            lambda x, y: filled(rates(x, y), x)[:, 0],
            lambda a, b: np.ravel(conditions(a, b)),
            mesh,
            np.zeros((len(system.states), len(mesh))),
            S=np.array(system.pole, float) if system.is_singular else None,
            fun_jac=lambda x, y: filled(jacobian(x, y), x),
            bc_jac=lambda a, b: [np.array(slope(a, b), float) for slope in slopes],
            tol=tol,
            max_nodes=100_000,
        )
        return lambda x: found.sol(x)[system.values]

    return {"solve_bvp": run}
