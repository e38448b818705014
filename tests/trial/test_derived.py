"""Derived trial solutions meet their conditions, and impose nothing else."""

from itertools import product

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support.problems import at, decay, heat, k, poisson, t, u, v, x, y, z
from support.strategies import decimals, linear_conditions, spans

import pinncc
from pinncc import Adam, Network, OnBoundary, Problem, Region
from pinncc.symbolic.symbols import COORDINATES, jets_in
from pinncc.trial.trial import build_trial

TINY = Network((4,))
RATIONALS = st.integers(-8, 8).map(lambda n: sp.Rational(n, 8))


def untrained(problem, seed):
    """A solution with arbitrary weights: a few wild steps move the scalars off zero too."""
    return pinncc.compile(problem).train(Adam(3, lr=0.3), points=5, seed=seed)


def value_of(expression, solution, variables, free_values):
    """Evaluates a condition's side through the public interface."""

    def evaluate(call, derivatives=(), fixed=None):
        places = [(fixed or {}).get(a, a) for a in call.args]
        arguments = [free_values[p] if p in variables else float(p) for p in places]
        field = solution[call.name]
        return sp.Float(float((field.diff(*derivatives) if derivatives else field)(*arguments)))

    def visit(node, fixed=None):
        if isinstance(node, sp.Subs):
            return visit(node.expr, dict(zip(node.variables, node.point, strict=True)))
        if isinstance(node, sp.Derivative):
            by = [variables[node.expr.args.index(a)] for a in node.variables]
            return evaluate(node.expr, by, fixed)
        if isinstance(node, sp.core.function.AppliedUndef):
            return evaluate(node, (), fixed)
        return node.func(*map(visit, node.args)) if node.args else node

    return float(visit(expression).subs(free_values))


def assert_met(problem, conditions, variables, seed):
    assert "penalty" not in str(pinncc.check(problem))
    solution, generator = untrained(problem, seed), np.random.default_rng(seed)
    for condition in conditions:
        box = zip(variables, problem.statement.box, strict=True)
        point = {variable: generator.uniform(float(a), float(b)) for variable, (a, b) in box}
        left, right = (value_of(side, solution, variables, point) for side in condition.args)
        assert left == pytest.approx(right, abs=1e-11, rel=1e-11)


@settings(max_examples=12)
@given(
    spans(), st.lists(decimals(-5, 5), min_size=1, max_size=4), st.booleans(), st.integers(0, 99)
)
def test_initial_conditions_hold_for_any_weights(drawn, values, own_phi, seed):
    span, start = drawn
    conditions = [sp.Eq(at(y(t), t, start, j), value) for j, value in enumerate(values)]
    phi = (1 - sp.exp(-(t - start))) ** len(values) if own_phi else None
    equation = y(t).diff(t, len(values)) + y(t)
    problem = Problem(equation, domain={t: span}, conditions=conditions, phi=phi, network=TINY)
    assert_met(problem, conditions, [t], seed)


@st.composite
def boxes(draw, inputs):
    """A problem with random conditions along each input, and a smooth function that meets them."""
    variables = [x, z, t][:inputs]
    domain = {s: (low := draw(RATIONALS), low + draw(st.sampled_from([1, 2]))) for s in variables}
    phase = sum(draw(RATIONALS.filter(bool)) * s for s in variables)
    truth = sp.sin(phase + draw(RATIONALS)) + draw(RATIONALS) * sp.prod(variables) ** 2
    unknown = u(*variables)
    conditions = [
        c for s in variables for c in draw(linear_conditions(unknown, s, domain[s], truth))
    ]
    equation = sum(unknown.diff(s, 2) for s in variables) - unknown
    return Problem(equation, domain=domain, conditions=conditions, network=TINY), conditions, truth


@settings(max_examples=12)
@given(st.integers(1, 2).flatmap(boxes), st.integers(0, 99))
def test_linear_conditions_hold_for_any_weights(drawn, seed):
    problem, conditions, _ = drawn
    assert_met(problem, conditions, [x, z][: problem.statement.inputs], seed)


@settings(max_examples=25)
@given(st.integers(1, 2).flatmap(boxes))
def test_any_function_that_meets_the_conditions_can_be_approximated(drawn):
    """With polynomials in place of the networks, which approximate them with their derivatives."""
    problem, _, truth = drawn
    inputs, box = problem.statement.inputs, np.array(problem.statement.box, float)
    [trial], coordinates = build_trial(problem.statement).expressions, COORDINATES[:inputs]
    jets = jets_in(trial)
    lines = [np.polynomial.chebyshev.chebpts2(21) * (b - a) / 2 + (a + b) / 2 for a, b in box]
    grid = np.meshgrid(*lines, indexing="ij")
    # Spectral differentiation: exact for the polynomials, and to 1e-12 for the data.
    bases = [[np.polynomial.Chebyshev.basis(n, ends) for n in range(21)] for ends in box]
    slopes = [
        np.array([p.deriv()(s) for p in basis]).T @ np.linalg.inv(np.array([p(s) for p in basis]).T)
        for basis, s in zip(bases, lines, strict=True)
    ]

    def with_derivatives(values):
        found = [values]
        for axis, slope in enumerate(slopes):
            found += [
                np.moveaxis(np.tensordot(matrix, f, (1, axis)), 0, axis)
                for f in found
                for matrix in (slope, slope @ slope)
            ]
        return np.ravel(found)

    def on_grid(expression):
        return sp.lambdify(coordinates, expression)(*grid) + 0 * grid[0]

    columns = []
    for jet in jets:
        factor = on_grid(trial.diff(jet))
        degrees = [[0] if axis in dict(jet.site) else range(14) for axis in range(inputs)]
        for picked in product(*degrees):
            shape = np.prod([bases[a][n](grid[a]) for a, n in enumerate(picked)], axis=0)
            columns.append(with_derivatives(factor * shape))
    lift = trial.xreplace(dict.fromkeys(jets, 0))
    wanted = with_derivatives(on_grid(truth.subs(zip([x, z], coordinates, strict=False)) - lift))
    matrix = np.array(columns).T
    matrix /= np.linalg.norm(matrix, axis=0)
    fitted = matrix @ np.linalg.lstsq(matrix, wanted)[0]
    assert abs(fitted - wanted).max() < 1e-5


def test_a_network_learns_the_values_that_neumann_conditions_leave_free():
    truth = sp.cos(2 * x) + x
    conditions = {at(u(x), x, end, 1): at(truth, x, end, 1) for end in (0, 1)}
    equation = (u(x) - truth).diff(x, 2) - (u(x) - truth)
    problem = Problem(
        equation, domain={x: (0, 1)}, conditions=conditions, exact=truth, network=TINY
    )
    solution = pinncc.compile(problem).train(pinncc.LevenbergMarquardt(100), points=40)
    assert solution.true_error["u"]["h1"] < 1e-6


CASES = {
    "coupled ends": (
        [u(x).diff(x) - v(x), v(x).diff(x) + u(x)],
        {x: (0, 1)},
        [sp.Eq(u(0) + v(1), 1), sp.Eq(u(1), 2 * v(0))],
    ),
    "a beam": (
        u(x).diff(x, 4) - 1,
        {x: (0, 2)},
        [sp.Eq(at(u(x), x, end, j), j) for end, j in [(0, 0), (0, 1), (2, 2), (2, 3)]],
    ),
    "four inputs": (
        u(x, z, t, k).diff(t, 2) - k * (u(x, z, t, k).diff(x, 2) + u(x, z, t, k).diff(z)),
        {x: (0, 1), z: (0, 1), t: (0, 1), k: (1, 2)},
        [
            sp.Eq(u(0, z, t, k), t * z),
            sp.Eq(at(u(x, z, t, k), x, 1, 1), 2 * k),
            sp.Eq(u(x, 0, t, k), k * x**2),
            sp.Eq(u(x, z, 0, k), k * x**2),
            sp.Eq(at(u(x, z, t, k), t, 0, 1), z),
        ],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_further_conditions_hold(name):
    equations, domain, conditions = CASES[name]
    problem = Problem(equations, domain=domain, conditions=conditions, network=TINY)
    assert_met(problem, conditions, list(domain), seed=0)


def test_a_region_is_bounded_by_its_curve_and_by_the_faces_that_it_reaches():
    region = Region({x: (0, 2), z: (-2, 2)}, (x**2 + z**2 <= 4) & (x**2 + z**2 >= 1))
    solution = untrained(poisson(region, [OnBoundary(sp.Eq(2 * u(x, z), x + z))], network=TINY), 0)
    angles, radii = np.linspace(-1.5, 1.5, 7), np.linspace(1, 2, 7)
    edges = [(r * np.cos(angles), r * np.sin(angles)) for r in (1, 2)] + [(0 * radii, -radii)]
    for xs, zs in edges:
        np.testing.assert_allclose(solution(xs, zs), (xs + zs) / 2, atol=1e-14)
    assert abs(solution(1.5, 0) - 0.75) > 1e-3


def test_initial_data_on_a_region():
    disc = Region({x: (-1, 1), z: (-1, 1), t: (0, 1)}, x**2 + z**2 <= 1)
    w, start = u(x, z, t), sp.cos(sp.pi * (x**2 + z**2) / 2)
    conditions = [OnBoundary(sp.Eq(w, t)), sp.Eq(u(x, z, 0), start)]
    equation = w.diff(t) - w.diff(x, 2) - w.diff(z, 2)
    solution = untrained(Problem(equation, domain=disc, conditions=conditions, network=TINY), 0)
    assert solution(0.6, 0.8, 0.3) == pytest.approx(0.3)
    assert solution(0.5, 0.5, 0) == pytest.approx(np.cos(np.pi / 4))


ENDS = {u(0, t): 0, u(1, t): 0}
PENALISED = {
    "u(x, 0) = 1, because it does not provably agree with u(0, t) = 0": lambda: heat(
        ENDS | {u(x, 0): 1}
    ),
    "not provably smooth": lambda: heat(ENDS | {u(x, 0): sp.Min(x, 1 - x)}),
    "it is nonlinear": lambda: heat(
        {u(x, 0): 1, u(0, t): 1, at(u(x, t), x, 1, 1) + u(1, t) ** 4: 1}
    ),
    "a derivative along the boundary": lambda: heat({u(x, 0): 0, u(0, t): 0, u(1, t).diff(t): 1}),
    "the constraints are soft": lambda: decay(constraints="soft"),
    "not provably smooth inside the region": lambda: poisson(
        Region({x: (-1, 1), z: (-1, 1)}, x**2 + z**2 <= 1),
        [OnBoundary(sp.Eq(u(x, z), x / (x**2 + z**2)))],
    ),
}


@pytest.mark.parametrize("reason", PENALISED)
def test_the_report_says_why_a_condition_is_a_penalty(reason):
    report = pinncc.check(PENALISED[reason]())
    assert report.verdict == "admissible"
    [line] = (text for label, text in report.description if label == "penalty")
    assert reason in line


def test_a_penalty_on_a_curved_boundary_is_learned():
    problem = PENALISED["not provably smooth inside the region"]()
    solution = pinncc.compile(problem).train(pinncc.LevenbergMarquardt(30), points=100)
    assert solution(0.3, 0.4) == pytest.approx(0.3 + (1 - 0.25) / 4, abs=1e-3)


def test_data_that_disagree_by_rounding_alone_stay_hard():
    conditions = {u(x, 0): sp.exp(x), u(0, t): sp.exp(t), u(1, t): np.e * sp.exp(t)}
    report = pinncc.check(heat(conditions))
    assert report.verdict == "admissible"
    assert [label for label, _ in report.description if label in ("note", "penalty")] == ["note"]
