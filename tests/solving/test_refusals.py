"""Where there is no answer, `solve` says where and why."""

import pytest
import sympy as sp
from support.problems import at, decay, example, heat, t, u, v, x, y, z

import pinncc
from pinncc import NotConverged, Problem, UsageError

LORENZ = [
    y(t).diff(t) - 10 * (u(t) - y(t)),
    u(t).diff(t) - y(t) * (28 - v(t)) + u(t),
    v(t).diff(t) - y(t) * u(t) + 8 * v(t) / 3,
]
UNIT, ENDS = {x: (0, 1)}, {u(0): 0, u(1): 0}
FLAT = {at(u(x), x, end, 1): 0 for end in (0, 1)}
INSULATED = {at(u(x, z), s, end, 1): 0 for s in (x, z) for end in (0, 1)}
CASES = {
    "blow-up": (y(t).diff(t) - y(t) ** 2, {t: (0, 2)}, {y(0): 1}, "blows up near t = 1"),
    "chaos": (LORENZ, {t: (0, 100)}, {y(0): -8, u(0): 7, v(0): 27}, "chaotic"),
    "no solution": (u(x).diff(x, 2) + 4 * sp.exp(u(x)), UNIT, ENDS, "There may be none"),
    "free constant": (u(x).diff(x, 2), UNIT, FLAT, "no unique solution"),
    "resonance": (u(x).diff(x, 2) + sp.pi**2 * u(x), UNIT, ENDS, "no unique solution"),
    "free constant in two inputs": (
        u(x, z).diff(x, 2) + u(x, z).diff(z, 2),
        UNIT | {z: (0, 1)},
        INSULATED,
        "no unique solution",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_named(name):
    equations, domain, conditions, cause = CASES[name]
    with pytest.raises(NotConverged, match=cause):
        pinncc.solve(Problem(equations, domain=domain, conditions=conditions))


def test_an_unreachable_tolerance_leaves_the_best_attempt():
    with pytest.raises(NotConverged, match="more than float64 can give") as refusal:
        pinncc.solve(decay(), tol=1e-18)
    assert refusal.value.solution(1) == pytest.approx(float(sp.exp(-1)), rel=1e-13)


def test_the_time_limit():
    problem = heat({u(x, 0): 1 - abs(2 * x - 1), u(0, t): 0, u(1, t): 0})
    with pytest.raises(NotConverged, match="time limit"):
        pinncc.solve(problem, time_limit=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tol": 0}, "tol must be positive"),
        ({"tol": 2}, "below 1"),
        ({"tolerance": 1e-3}, "no option tolerance"),
        ({"guess": 3}, "guess must be"),
        ({"guess": lambda t: [t, t]}, "guess must give"),
        ({"parameters": {"q": 1}}, "no parameter q"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UsageError, match=message):
        pinncc.solve(example("logistic"), **options)
