"""Losses and gradients of the kernels, against the oracle."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import strategies
from support.oracle import Oracle, assert_matches, difference, value_and_slope
from support.problems import at, decay, heat, k, poisson, t, u, v, x, y, z

import pinncc
from pinncc import Network, OnBoundary, Problem, Region

SMALL = Network((5, 3))


def random_points(problem, count):
    low, high = np.array(problem.statement.box, float).T
    return np.random.default_rng(0).uniform(low, high, (count, len(low)))


def random_weights(solver, seed=0):
    weights = solver.initial_weights(seed)
    return weights + 0.2 * np.random.default_rng(seed).normal(size=len(weights))


def check_against_oracle(problem, points):
    solver, oracle = pinncc.compile(problem), Oracle(problem)
    weights = random_weights(solver)
    reference = oracle.mean_square(problem.statement.equations, points)
    assert_matches(*solver.loss_and_gradient(weights, points), reference, weights)


@st.composite
def initial_value_problems(draw):
    span, start = draw(strategies.spans())
    orders = draw(st.one_of(st.tuples(st.integers(1, 4)), st.tuples(*[st.integers(1, 2)] * 2)))
    unknowns = dict(zip((y(t), v(t)), orders, strict=False))
    lower = [f.diff(t, j) for f, order in unknowns.items() for j in range(order)]
    equations = []
    for f, order in unknowns.items():
        top = f.diff(t, order)
        leading = draw(st.sampled_from([top, top + top**3, (2 + sp.sin(f)) * top]))
        equations.append(sp.Eq(leading, k * draw(strategies.right_sides(lower))))
    conditions = {f.subs(t, start): draw(strategies.decimals(-1, 1)) for f in lower}
    options = {"parameters": {k: 0.7}, "network": draw(strategies.networks)}
    return Problem(equations, domain={t: span}, conditions=conditions, **options)


@settings(max_examples=25)
@given(initial_value_problems(), st.integers(1, 40))
def test_random_initial_value_problems(problem, count):
    check_against_oracle(problem, random_points(problem, count))


@pytest.mark.parametrize("activation", strategies.ACTIVATIONS)
def test_each_activation_to_third_order(activation):
    problem = decay(order=3, network=Network((3, 2), activation))
    check_against_oracle(problem, random_points(problem, 3))


def test_every_component_of_the_gradient():
    problem = decay(order=2, network=SMALL)
    solver, points = pinncc.compile(problem), random_points(problem, 2)
    weights = random_weights(solver)
    reference = Oracle(problem).mean_square(problem.statement.equations, points)
    expected = [value_and_slope(reference, weights, axis)[1] for axis in np.eye(len(weights))]
    np.testing.assert_allclose(solver.loss_and_gradient(weights, points)[1], expected, rtol=1e-10)


def test_wide_layers_and_several_threads():
    problem = decay(network=Network((37, 50, 21)))
    solver, points = pinncc.compile(problem), random_points(problem, 27)
    weights = solver.initial_weights(0)
    reference = Oracle(problem).mean_square(problem.statement.equations, points)
    assert_matches(*solver.loss_and_gradient(weights, points, threads=3), reference, weights)
    single = weights.astype(np.float32)
    assert_matches(*solver.loss_and_gradient(single, points), reference, single, tolerance=1e-4)


U, V = u(x, t), v(x, t)
ROD = {u(0, t): 0, u(1, t): t, u(x, 0): sp.sin(sp.pi * x)}
STRIP = {x: (0, 1), t: (0, 2)}
PDES = {
    "heat, one mixed channel": lambda: heat(ROD, network=SMALL),
    "nonlinear divergence form": lambda: Problem(
        U.diff(t) + U * U.diff(x) - sp.Derivative((1 + U**2) * U.diff(x), x),
        domain=STRIP,
        conditions=ROD,
        network=Network((4, 3, 2), sp.sin, input_skip=True),
    ),
    "mixed derivatives": lambda: Problem(
        U.diff(t) + x * U.diff(x) - U.diff(x, 2, t) - sp.sin(U.diff(x, t)),
        domain=STRIP,
        conditions=ROD,
        network=SMALL,
    ),
    "coupled, Robin and periodic": lambda: Problem(
        [U.diff(t) - U.diff(x, 2) + U * V, V.diff(t) - V.diff(x) - U],
        domain=STRIP,
        conditions=[
            sp.Eq(at(U, x, 0, 1), k * u(0, t)),
            sp.Eq(u(1, t), 0),
            sp.Eq(u(x, 0), 0),
            sp.Eq(v(0, t), v(1, t)),
            sp.Eq(v(x, 0), sp.cos(2 * sp.pi * x)),
        ],
        parameters={k: 1.5},
        network=SMALL,
    ),
    "Neumann on all sides": lambda: poisson(
        {x: (0, 1), z: (-1, 2)},
        {at(u(x, z), s, end, 1): 0 for s, end in [(x, 0), (x, 1), (z, -1), (z, 2)]},
        network=SMALL,
    ),
    "three inputs, one hidden layer": lambda: Problem(
        u(x, z, t).diff(t) - u(x, z, t).diff(x, 2) - (1 + x) * u(x, z, t).diff(z, 2),
        domain={x: (0, 1), z: (0, 2), t: (0, 1)},
        conditions=[OnBoundary(sp.Eq(u(x, z, t), t * x)), sp.Eq(u(x, z, 0), 0)],
        network=Network((6,), input_skip=True),
    ),
}


@pytest.mark.parametrize("name", PDES)
def test_partial_differential_equations(name):
    problem = PDES[name]()
    assert not Oracle(problem).trial.penalties
    check_against_oracle(problem, random_points(problem, 4))


def test_region():
    disc = Region({x: (-1, 1), z: (-1, 1)}, x**2 + z**2 <= 1)
    problem = poisson(disc, [OnBoundary(sp.Eq(u(x, z), x * z))], network=SMALL)
    check_against_oracle(problem, 0.7 * random_points(problem, 4))


def test_soft_conditions_that_link_points():
    periodic = [sp.Eq(y(0), y(1)), sp.Eq(at(y(t), t, 0, 1), at(y(t), t, 1, 1) ** 3)]
    equation = y(t).diff(t, 2) - y(t) + sp.cos(t)
    problem = Problem(
        equation, domain={t: (0, 1)}, conditions=periodic, constraints="soft", network=SMALL
    )
    solver, oracle, points = pinncc.compile(problem), Oracle(problem), random_points(problem, 5)
    interior = oracle.mean_square(problem.statement.equations, points)
    ends = oracle.mean_square(problem.statement.conditions, [[0]])
    weights = random_weights(solver)
    result = solver.loss_and_gradient(weights, points, penalty=7)
    assert_matches(*result, lambda w: interior(w) + 7 * ends(w), weights)


@pytest.mark.parametrize("threads", [1, 3])
def test_lipschitz_regulariser_inside_and_on_faces(threads):
    source = sp.sin(5 * x)
    equation = U.diff(t) - U.diff(x, 2) - source
    problem = Problem(
        equation, domain=STRIP, conditions=ROD, constraints="soft", network=Network((3, 2))
    )
    solver, oracle, points = pinncc.compile(problem), Oracle(problem), random_points(problem, 25)
    line = np.linspace(0, 1, 10)  # twice as dense as 25 points in a square
    faces = [np.c_[0 * line, 2 * line], np.c_[0 * line + 1, 2 * line], np.c_[line, 0 * line]]
    [relation], conditions = problem.statement.equations, problem.statement.conditions
    squares = [oracle.mean_square([relation], points)]
    squares += [oracle.mean_square([c], face) for c, face in zip(conditions, faces, strict=True)]
    residual = oracle.residual(relation)

    def steepest(function, places, directions):
        return max(
            difference(function, tuple(map(mp.mpf, p)), d) ** 2 for p in places for d in directions
        )

    def reference(w):
        inside = steepest(lambda p: residual(w, p) + mp.sin(5 * p[0]), points, [(1, 0), (0, 1)])
        along = zip(faces, [(0, 1), (0, 1), (1, 0)], strict=True)
        edges = sum(steepest(lambda p: oracle.unknown(w, 0, p), face, [d]) for face, d in along)
        return sum(square(w) for square in squares) + inside * 2 / 25 + edges / (10 * 5)

    weights = random_weights(solver)
    result = solver.loss_and_gradient(weights, points, lipschitz="theory", threads=threads)
    assert_matches(*result, reference, weights)


def test_a_power_with_a_parameter_has_a_finite_slope_at_zero():
    problem = Problem(
        y(t).diff(t) - 1 + y(t) ** k, domain={t: (0, 1)}, conditions={y(0): 0}, parameters={k: 2}
    )
    solver = pinncc.compile(problem)
    assert np.isfinite(solver.loss_and_gradient(solver.initial_weights(0), [0.0, 0.5])[1]).all()


def test_a_sigmoid_does_not_overflow():
    solver = pinncc.compile(decay(order=3, network=Network((3, 2), strategies.ACTIVATIONS[2])))
    weights = solver.initial_weights(0)
    weights[3:6] = [-900, 900, -300]
    loss, gradient = solver.loss_and_gradient(weights, [0.5])
    assert np.isfinite([loss, *gradient]).all()
