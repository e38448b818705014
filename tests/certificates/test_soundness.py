"""A bound is never below the true error, however good or bad the weights are."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support.problems import at, decay, t, u, v, x, y, z

import pinncc
from pinncc import Adam, LevenbergMarquardt, Network, OnBoundary, Problem, Region
from pinncc.runtime.solution import Solution

a, w, c = PARAMETERS = sp.symbols("a w c")
WAVE = 2 + a * sp.sin(w * x + 1)
SHEET = sp.exp(a * x) * sp.cos(w * z / 3 + x)
SMALL = Network((6, 5))
SPIKE_AT = 0.4321


def manufactured(operator, truths, domain, conditions, **options):
    unknowns = [f(*getattr(domain, "box", domain)) for f in (u, v)[: len(truths)]]
    return Problem(
        [sp.Eq(*pair) for pair in zip(operator(*unknowns), operator(*truths), strict=True)],
        domain=domain,
        conditions=conditions
        if isinstance(conditions, list)
        else [
            sp.Eq(*pair) for pair in zip(conditions(*unknowns), conditions(*truths), strict=True)
        ],
        unknowns=unknowns,
        parameters=dict.fromkeys(PARAMETERS, 1),
        exact=dict(zip(unknowns, truths, strict=True)),
        **{"network": SMALL} | options,
    )


def faces(*places):
    return lambda f: [f.subs(*place) for place in places]


def general(f):
    return [(2 + x) * f.diff(x, 2) + z * f.diff(x, z) + f.diff(z, 2) + a * f.diff(x) - c * f]


LINE, SQUARE, SIDES = {x: (0, 1)}, {x: (0, 1), z: (0, 1)}, [(x, 0), (x, 1), (z, 0)]
ONE_INPUT = {
    "nonlinear": (lambda f: [f.diff(x) + c * f - sp.sin(f)], [WAVE], LINE, faces((x, 0))),
    "from inside": (lambda f: [f.diff(x) - a * f**2 / 3], [WAVE], LINE, faces((x, 0.3))),
    "second order": (
        lambda f: [(1 + f**2) * f.diff(x, 2) + c * f],
        [WAVE],
        LINE,
        lambda f: [at(f, x, 1), at(f, x, 1, 1)],
    ),
    "system": (
        lambda f, g: [f.diff(x) + c * f - g, g.diff(x) + f * g],
        [WAVE, sp.exp(a * x)],
        LINE,
        lambda f, g: [at(f, x, 0), at(g, x, 0)],
    ),
    "elliptic": (
        lambda f: [-(1 + x) * f.diff(x, 2) + w * f.diff(x) + c * f],
        [WAVE],
        LINE,
        faces((x, 0), (x, 1)),
    ),
}
TWO_INPUTS = {
    "box": (general, [SHEET], SQUARE, faces(*SIDES, (z, 1))),
    "parabolic": (lambda f: [2 * f.diff(z) - f.diff(x, 2) + c * f], [SHEET], SQUARE, faces(*SIDES)),
    "ellipse": (
        general,
        [SHEET],
        Region({x: (-1, 1), z: (-1, 1)}, x**2 + 2 * z**2 <= 1),
        [OnBoundary(sp.Eq(u(x, z), SHEET))],
    ),
}


@cache
def solver(name, soft=False):
    options = {"network": None} if soft is None else {"constraints": "soft" if soft else "hard"}
    return pinncc.compile(manufactured(*(ONE_INPUT | TWO_INPUTS)[name], **options))


def with_weights(solution, weights):
    surface = replace(solution.surface, weights=weights.copy())
    return Solution(solution.solver.solver, solution.parameter_values, surface)


def made(name, how, values, seed):
    if how in ("solved", "jumping"):
        solution = solver(name, None).solve(1e-6, values)
        if how == "solved" or name in TWO_INPUTS:
            return solution
        weights = solution.surface.weights.copy()
        weights[-1, :, 0] += 1e-4
        return with_weights(solution, weights)
    stages = [Adam(100), LevenbergMarquardt(40)] if how in ("good", "perturbed") else [Adam(3)]
    solution = solver(name, how == "soft").train(*stages, points=100, parameters=values, seed=seed)
    noise = np.random.default_rng(seed).normal(
        0, 0.01 * (how == "perturbed"), solution.weights.size
    )
    return with_weights(solution, solution.weights + noise)


def assert_sound_and_tight(solution):
    certificate = pinncc.certify(solution)
    for name, error in solution.true_error.items():
        assert error["max"] <= certificate.bound[name] <= 2 * error["max"] + 1e-6
        for figure in certificate.further:
            if figure.proved and figure.name != "L2(H1) error":
                assert figure.value >= error["h1" if figure.name == "H1 error" else "max"]


HOW = st.sampled_from(["good", "bad", "perturbed", "soft", "solved", "jumping"])
VALUES = st.fixed_dictionaries({a: st.floats(-1, 1), w: st.floats(0.5, 8), c: st.floats(0, 30)})


@pytest.mark.parametrize("name", ONE_INPUT)
@settings(max_examples=12)
@given(how=HOW, values=VALUES, seed=st.integers(0, 99))
def test_one_input(name, how, values, seed):
    assert_sound_and_tight(made(name, how, values, seed))


@pytest.mark.parametrize(
    ("name", "how"),
    [("box", "good"), ("box", "soft"), ("parabolic", "solved"), ("ellipse", "perturbed")],
)
def test_two_inputs(name, how):
    assert_sound_and_tight(made(name, how, {a: -0.7, w: 5, c: 2}, seed=0))


@pytest.mark.parametrize("width", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("family", ["nonlinear", "elliptic"])
def test_a_spike_in_the_weights(family, width):
    """Two steep neurons cancel everywhere but on a sliver between the collocation points."""
    module = pinncc.compile(manufactured(*ONE_INPUT[family], network=Network((10,))))
    good = module.train(Adam(100), LevenbergMarquardt(60), points=50, sampling="grid")
    weights = good.weights
    weights[[0, 1]], weights[[20, 21]] = 1 / width, [0.1, -0.1]
    weights[[10, 11]] = -(2 * SPIKE_AT - 1) / width + np.array([1, -1])
    flat = weights.copy()
    flat[[20, 21]] = 0
    smooth = module.train(
        LevenbergMarquardt(60), points=50, sampling="grid", start=with_weights(good, flat)
    )
    weights = smooth.weights
    weights[[20, 21]] = [0.1, -0.1]
    spiked = with_weights(good, weights)
    height = abs(spiked(SPIKE_AT) - (2 + np.sin(SPIKE_AT + 1)))
    assert 0.01 < height <= pinncc.certify(spiked).bound["u"] < 2 * height


def test_a_spike_in_the_equation():
    pulse = 10**6 * sp.exp(-((10**6 * (t - sp.Rational(4321, 10**4))) ** 2))
    problem = Problem(y(t).diff(t) - pulse, domain={t: (0, 1)}, conditions={y(0): 0})
    solution = pinncc.compile(problem).train(Adam(300), points=50, sampling="grid")
    assert solution.loss < 1e-5
    assert abs(solution(1) - np.sqrt(np.pi)) <= pinncc.certify(solution).bound["y"] < 2.1


@pytest.mark.parametrize(
    "options",
    [
        {"phi": sp.sin(t), "lift": 1 + t},
        {"network": Network((8, 8), lambda s: sp.log(1 + sp.exp(s)), input_skip=True)},
        {"network": Network((20,), sp.sin)},
    ],
    ids=["own phi", "softplus", "sine"],
)
def test_each_kind_of_trial_solution(options):
    module = pinncc.compile(decay(span=(0, 3), exact=sp.exp(-t), **options))
    assert_sound_and_tight(module.solve(1e-5))
    assert_sound_and_tight(module.train(Adam(50)))


def test_rounding_is_in_the_bound():
    """Huge weights that cancel leave the exact function as it was, and spoil its evaluation."""
    module = pinncc.compile(decay(exact=sp.exp(-t), network=Network((10,))))
    good = module.train(Adam(100), LevenbergMarquardt(60), points=50)
    weights = good.weights
    weights[[9, 19]], weights[[20, 29]] = weights[[0, 10]], [2.0**45, -(2.0**45)]
    spoilt = with_weights(good, weights)
    assert spoilt.true_error["y"]["max"] <= pinncc.certify(spoilt).bound["y"] < 10
    weights[[20, 29]] = 0
    assert abs(with_weights(good, weights)(1) - spoilt(1)) > 1e-5
