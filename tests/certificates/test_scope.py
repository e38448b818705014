"""What a certificate says, and what is refused."""

import json

import numpy as np
import pytest
import sympy as sp
from support.problems import at, example, t, u, v, x, y, z

import pinncc
from pinncc import Adam, Network, NotCertified, OnBoundary, Problem

LINE, ENDS, START = {x: (0, 1)}, {u(0): 0, u(1): 1}, {u(0): 1}
SQUARE, RIM = {x: (0, 1), z: (0, 1)}, [OnBoundary(sp.Eq(u(x, z), 0))]
SLOPE, BEND, SHEET = u(x).diff(x), u(x).diff(x, 2), u(x, z)
CASES = {
    "could not be followed.*blows up": (SLOPE - 2 * u(x) ** 2, LINE, START),
    "nonlinear in them": (SLOPE**3 + SLOPE - u(x), LINE, START),
    "jumps with an unknown": (SLOPE + sp.sign(u(x)) / 2, LINE, START),
    "singular or undefined near x": (BEND + SLOPE / x + u(x), LINE, START | {at(u(x), x, 0, 1): 0}),
    "singular or undefined near x = 0.5": (u(x) * SLOPE + u(x), LINE, {u(0): 0.5}),
    "needs a linear equation": (BEND - u(x) ** 3, LINE, ENDS),
    "needs c <= 0.*reaches 4": (BEND + 4 * u(x), LINE, ENDS),
    r"u'\(1\) = 1 is no such condition": (BEND - u(x), LINE, {u(0): 0, at(u(x), x, 1, 1): 1}),
    "not provably elliptic near x = 0.[45]": ((2 * x - 1) * BEND - u(x), LINE, ENDS),
    "not provably elliptic": (SHEET.diff(x, 2) - SHEET.diff(z, 2) - 1, SQUARE, RIM),
    "not provably parabolic": (
        SHEET.diff(z) + SHEET.diff(x, 2) - 1,
        SQUARE,
        {u(x, 0): 0, u(0, z): 0, u(1, z): 0},
    ),
}


@pytest.mark.parametrize("hypothesis", CASES)
def test_the_failed_hypothesis_is_named(hypothesis):
    equation, domain, conditions = CASES[hypothesis]
    problem = Problem(equation, domain=domain, conditions=conditions, network=Network((4,)))
    solution = pinncc.compile(problem).train(Adam(1), points=20)
    with pytest.raises(NotCertified, match=hypothesis):
        pinncc.certify(solution)


def test_the_time_limit(logistic):
    with pytest.raises(NotCertified, match="time limit"):
        pinncc.certify(logistic.solve(), time_limit=1e-4)


def test_a_stiff_problem_gets_a_useful_bound_where_the_papers_is_huge():
    equation = y(t).diff(t) + 100 * y(t) - sp.cos(10 * sp.pi * t)
    solution = pinncc.solve(Problem(equation, domain={t: (0, 1)}, conditions={y(0): 0}))
    data = json.loads(json.dumps(pinncc.certify(solution).to_json()))
    assert data["bound"]["y"] < 1e-9
    assert data["further"]["Theorem 4"]["value"] > 1e20
    assert not data["further"]["Theorem 5"]["proved"]


def test_many_turns_of_an_oscillator_cost_little():
    equations = [u(t).diff(t) - v(t), v(t).diff(t) + 100 * u(t)]
    problem = Problem(equations, domain={t: (0, 30)}, conditions={u(0): 1, v(0): 0})
    solution, times = pinncc.solve(problem, tol=1e-10), np.linspace(0, 30, 5000)
    error = abs(solution["u"](times) - np.cos(10 * times)).max()
    assert error <= pinncc.certify(solution).bound["u"] < 1e-8


def test_the_argument_in_print():
    lines = str(pinncc.certify(pinncc.solve(example("pendulum")))).splitlines()
    labels = list(dict.fromkeys(line.split()[0] for line in lines))
    assert labels == ["theorem", "checked", "constant", "proved"]


TURN = sp.rot_givens(0, 1, t, dim=2) * sp.Matrix([u(t).diff(t), v(t).diff(t)])
POWER = sp.Symbol("p")


@pytest.mark.parametrize(
    "equations",
    [
        [u(t).diff(t) + sp.Piecewise((u(t), t < 0.5), (2 * u(t), t <= 3))],
        [u(t).diff(t) + sp.Piecewise((u(t), u(t) < 0.5), (2 * u(t) - 0.5, True))],
        [u(t).diff(t) + sp.besselj(1, t)],
        [u(t).diff(t) + 2 - u(t) ** POWER / 4],
        list(TURN + sp.Matrix([u(t), 0])),
    ],
    ids=["switch", "kink", "Bessel", "exponent", "turning mass matrix"],
)
def test_less_usual_equations_get_tight_bounds(equations):
    conditions = {f(0): 1 for f in (u, v)[: len(equations)]}
    problem = Problem(equations, domain={t: (0, 3)}, conditions=conditions, parameters={POWER: 2})
    assert max(pinncc.certify(pinncc.solve(problem)).bound.values()) < 1e-6
