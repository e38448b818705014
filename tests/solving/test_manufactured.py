"""Random problems whose solutions are known: every answer is within its tolerance.

Each family compiles once. Its parameters set the solution, the coefficients and both scales.
"""

import numpy as np
import pytest
import sympy as sp
from support.problems import at, t, u, v, x

import pinncc

size, a, b, w, c, d = PARAMETERS = sp.symbols("size a b w c d")
LENGTHS = [sp.Rational(1, 10**9), sp.S.One, sp.Integer(10**9)]


def profile(s):
    return size * (2 + a * sp.sin(w * s + b) + sp.exp(b * s) / 5)


def manufactured(operators, truths, domain, conditions):
    """The problem whose solution is `truths`. `conditions` lists functionals of the unknowns."""
    unknowns = [f(*domain) for f in (u, v)[: len(truths)]]
    pairs = zip(operators(*unknowns), operators(*truths), strict=True)
    given = zip(conditions(*unknowns), conditions(*truths), strict=True)
    return pinncc.Problem(
        [sp.Eq(*pair) for pair in pairs],
        domain=domain,
        conditions=[sp.Eq(*pair) for pair in given],
        unknowns=unknowns,
        parameters=dict.fromkeys(PARAMETERS, 1),
    )


def one_input(family, length):
    def slope(f, order=1):
        return length**order * f.diff(x, order)

    first, second = profile(x / length), sp.cos(w * x / length) / size
    operators, truths, conditions = {
        "nonlinear": (
            lambda f: [slope(f) + c * f + d * f**3 / size**2],
            [first],
            lambda f: [at(f, x, 0)],
        ),
        "oscillator": (
            lambda f: [slope(f, 2) + d * slope(f) + c * size * sp.sin(f / size)],
            [first],
            lambda f: [at(f, x, 0), at(f, x, 0, 1)],
        ),
        "system": (
            lambda f, g: [slope(f) + c * f - size**2 * g, slope(g) + d * g * f / size],
            [first, second],
            lambda f, g: [at(f, x, 0), at(g, x, 0)],
        ),
        "robin": (
            lambda f: [slope(f, 2) + d * slope(f) - c * f - f**3 / size**2],
            [first],
            lambda f: [at(f, x, 0), at(f, x, length) + length * at(f, x, length, 1)],
        ),
    }[family]
    return manufactured(operators, truths, {x: (0, length)}, conditions), truths


def two_inputs(family, length):
    truth = profile(x / length) * (1 + sp.cos(t + b * x / length) / 2)
    if family == "parabolic":
        operator = lambda f: [f.diff(t) - d * length**2 * f.diff(x, 2) + f**2 / size]  # noqa: E731
        faces = [(x, 0), (x, length), (t, 0)]
    else:
        operator = lambda f: [f.diff(t, 2) + d * length**2 * f.diff(x, 2) - c * f]  # noqa: E731
        faces = [(x, 0), (x, length), (t, 0), (t, 1)]
    domain = {x: (0, length), t: (0, 1)}
    return manufactured(operator, [truth], domain, lambda f: [f.subs(*p) for p in faces]), [truth]


def refusals(problem, truths, points, digits, runs, fastest):
    solver, generator, refused = pinncc.compile(problem), np.random.default_rng(1), 0
    truth = sp.lambdify([PARAMETERS, (x, t)[: len(points)]], truths)
    for _ in range(runs):
        exponents = generator.uniform([-9, -1, -1], [9, fastest, 0.5])
        scale, rate, damping = 10**exponents
        shape = generator.uniform([-1, -2, 0.5], [1, 2, 5 * fastest])
        values, tol = [scale, *shape, rate, damping], 10 ** -generator.uniform(*digits)
        try:
            solution = solver.solve(tol, dict(zip(PARAMETERS, values, strict=True)))
        except pinncc.NotConverged:
            refused += 1
            continue
        for name, expected in zip(solution.unknowns, truth(values, points), strict=True):
            peak, error = abs(expected).max(), abs(solution[name](*points) - expected).max()
            assert error <= tol * peak, (values, tol)
            assert error <= max(3 * solution.error_estimate[name], 1e-13 * peak), (values, tol)
    return refused


@pytest.mark.parametrize("length", LENGTHS, ids=["short", "unit", "long"])
@pytest.mark.parametrize("family", ["nonlinear", "oscillator", "system", "robin"])
def test_one_input(family, length):
    points = [np.linspace(0, float(length), 3001)]
    fastest = 2 if family == "oscillator" else 4
    assert refusals(*one_input(family, length), points, (3, 11), 100, fastest) <= 2


@pytest.mark.parametrize(
    ("family", "length"), [("parabolic", LENGTHS[0]), ("elliptic", LENGTHS[2])], ids=str
)
def test_two_inputs(family, length):
    points = np.meshgrid(np.linspace(0, float(length), 90), np.linspace(0, 1, 70))
    assert refusals(*two_inputs(family, length), points, (3, 7), 15, 1.5) == 0
