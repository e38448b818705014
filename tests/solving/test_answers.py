"""`solve` against closed forms and scipy, on each kind of problem."""

import numpy as np
import pytest
import sympy as sp
from scipy import special
from scipy.integrate import solve_ivp
from support.problems import EXAMPLES, at, decay, example, heat, poisson, t, u, v, x, y, z

import pinncc
from pinncc import Network, OnBoundary, Problem, Region

LINE = np.linspace(0, 1, 1001)
SQUARE = np.meshgrid(LINE[::20], LINE[::25])


def assert_close(found, expected, tol=1e-8):
    assert abs(found - expected).max() <= tol * abs(expected).max()


def boundary_values(equation, conditions, **options):
    return Problem(equation, domain={x: (0, 1)}, conditions=conditions, **options)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_solves(name):
    solution = pinncc.solve(example(name))
    assert max(solution.error_estimate.values()) < 1e-3
    for unknown, error in solution.true_error.items():
        assert error["max"] <= 3 * solution.error_estimate[unknown] + 1e-14


def test_a_stiff_system_matches_radau():
    a, b, c = (f(t) for f in (y, u, v))
    rates = [-a / 25 + 1e4 * b * c, a / 25 - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2]
    equations = [sp.Eq(f.diff(t), rate) for f, rate in zip((a, b, c), rates, strict=True)]
    problem = Problem(equations, domain={t: (0, 40)}, conditions={y(0): 1, u(0): 0, v(0): 0})
    times, function = np.geomspace(1e-6, 40, 200), sp.lambdify([t, (a, b, c)], rates)
    reference = solve_ivp(function, (0, 40), [1, 0, 0], "Radau", times, rtol=1e-12, atol=1e-18)
    for found, expected in zip(pinncc.solve(problem)(times), reference.y, strict=True):
        assert_close(found, expected)


@pytest.mark.parametrize("start", [0, 0.3, 1])
def test_the_condition_may_sit_anywhere(start):
    solution = pinncc.solve(decay(start=start, order=2), tol=1e-12)
    assert_close(solution(LINE), np.cos(LINE - start), 1e-12)
    assert_close(solution.diff(t)(LINE), -np.sin(LINE - start), 1e-10)
    assert_close(solution.diff(t, 3)(LINE), np.sin(LINE - start), 1e-6)


def test_a_narrow_pulse_is_not_stepped_over():
    pulse = 10**5 * sp.exp(-((10**5 * (t - sp.Rational(7, 10))) ** 2))
    solution = pinncc.solve(Problem(y(t).diff(t) - pulse, domain={t: (0, 1)}, conditions={y(0): 0}))
    assert solution(1) == pytest.approx(np.sqrt(np.pi), rel=1e-8)


def test_a_switch_falls_on_an_edge():
    force = sp.Piecewise((0, t < 0.37), (1, True))
    problem = Problem(y(t).diff(t) + y(t) - force, domain={t: (0, 1)}, conditions={y(0): 0})
    solution = pinncc.solve(problem, tol=1e-12)
    assert_close(solution(LINE), -np.expm1(-(LINE - 0.37).clip(0)), 1e-12)
    assert len(solution.surface.boxes) < 5


def test_a_coefficient_may_be_singular_at_the_start():
    equation = y(x).diff(x, 2) + y(x).diff(x) / x + y(x)
    problem = Problem(equation, domain={x: (0, 30)}, conditions={y(0): 1, at(y(x), x, 0, 1): 0})
    assert_close(pinncc.solve(problem)(30 * LINE), special.j0(30 * LINE))


def test_constants_shared_by_several_terms():
    equation = u(x).diff(x, 2) + sp.pi**2 * u(x) / 4 + sp.pi**2 * x
    solution = pinncc.solve(boundary_values(equation, {u(0): 0, u(1): -3}))
    assert_close(solution(LINE), np.sin(np.pi * LINE / 2) - 4 * LINE)


def test_a_thin_boundary_layer():
    solution = pinncc.solve(
        boundary_values(1e-6 * u(x).diff(x, 2) + u(x).diff(x), {u(0): 0, u(1): 1})
    )
    places = np.geomspace(1e-9, 1, 500)
    assert_close(solution(places), -np.expm1(-1e6 * places))


def test_the_flux_is_continuous_across_a_jump():
    k = sp.Piecewise((1, x < 0.5), (0.01, True))
    solution = pinncc.solve(boundary_values(sp.Derivative(k * u(x).diff(x), x), {u(0): 0, u(1): 1}))
    assert_close(solution(LINE), np.interp(LINE, [0, 0.5, 1], [0, 1 / 101, 1]))


def test_a_guess_selects_among_solutions():
    solver = pinncc.compile(boundary_values(u(x).diff(x, 2) + sp.exp(u(x)), {u(0): 0, u(1): 0}))
    lower, upper = solver.solve(), solver.solve(guess=lambda x: 16 * x * (1 - x))
    # The peak is 2 log cosh(θ / 4), for each root of θ = sqrt(2) cosh(θ / 4).
    for solution, start in ((lower, 1), (upper, 11)):
        theta = sp.nsolve(x - sp.sqrt(2) * sp.cosh(x / 4), start)
        assert solution(0.5) == pytest.approx(float(2 * sp.log(sp.cosh(theta / 4))), rel=1e-8)
    assert solver.solve(guess=upper)(0.5) == pytest.approx(upper(0.5), rel=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"phi": sp.sin(t), "lift": 1 - t**2},
        {"network": Network((20,), sp.sin)},
        {"network": Network((12, 30))},
        {"constraints": "soft"},
    ],
    ids=["own phi", "sine", "deep", "soft"],
)
def test_the_users_choices_are_kept(options):
    assert_close(pinncc.solve(decay(span=(0, 3), **options))(3 * LINE), np.exp(-3 * LINE))


def test_an_own_phi_spans_a_boundary_value_problem():
    problem = boundary_values(
        u(x).diff(x, 2) + 400 * u(x), {u(0): 0, u(1): 1}, phi=sp.sin(sp.pi * x)
    )
    solution = pinncc.solve(problem)
    assert_close(solution(LINE), np.sin(20 * LINE) / np.sin(20))
    assert solution(0) == 0


def test_heat_with_an_insulated_end():
    mode = sp.cos(sp.pi * x / 2)
    solution = pinncc.solve(heat({u(x, 0): mode, at(u(x, t), x, 0, 1): 0, u(1, t): 0}), tol=1e-9)
    place, time = SQUARE
    assert_close(
        solution(*SQUARE), np.cos(np.pi * place / 2) * np.exp(-(np.pi**2) * time / 4), 1e-9
    )


def test_heat_from_a_kink():
    hat = 1 - abs(2 * x - 1)
    solution = pinncc.solve(heat({u(x, 0): hat, u(0, t): 0, u(1, t): 0}), tol=1e-2)
    (place, time), n = (a[1:, :, None] for a in SQUARE), np.arange(1, 200) * np.pi
    series = 8 * np.sin(n / 2) / n**2 * np.sin(n * place) * np.exp(-(n**2) * time)
    assert abs(solution(*SQUARE)[1:] - series.sum(axis=-1)).max() < 1e-2


def test_a_curved_region():
    ellipse = Region({x: (-2, 2), z: (-1, 1)}, x**2 / 4 + z**2 <= 1)
    solution = pinncc.solve(poisson(ellipse, [OnBoundary(sp.Eq(u(x, z), 0))]), tol=1e-9)
    a, b = 1.4 * SQUARE[0], -0.7 * SQUARE[1]
    assert_close(solution(a, b), 0.4 * (1 - a**2 / 4 - b**2), 1e-9)


def test_singular_corners():
    solution = pinncc.solve(poisson({x: (0, 1), z: (0, 1)}, [OnBoundary(sp.Eq(u(x, z), 0))]))
    (a, b), n = (c[..., None] for c in SQUARE), np.arange(1, 400, 2) * np.pi
    modes = 4 / n**3 * np.sin(n * a) * (1 - np.cosh(n * (b - 0.5)) / np.cosh(n / 2))
    assert_close(solution(*SQUARE), modes.sum(axis=-1), 1e-4)


@pytest.mark.parametrize("name", ["logistic", "heat"])
def test_a_trained_solution_estimates_its_error(name):
    solution = pinncc.compile(example(name)).train(pinncc.Adam(200), points=200)
    [true], [estimate] = solution.true_error.values(), solution.error_estimate.values()
    assert estimate == pytest.approx(true["max"], rel=0.35)


@pytest.mark.parametrize("name", ["logistic", "epidemic", "membrane"])
def test_plots_show_the_solution_with_its_error_or_residual(name):
    from matplotlib.figure import Figure

    solution = pinncc.solve(example(name))
    figure = solution.plot(Figure())
    figure.draw_without_rendering()
    labels = {label for axes in figure.axes for label in (axes.get_ylabel(), axes.get_title())}
    assert ("|error|" if solution.true_error else "|residual|") in labels


def test_a_point_source_and_a_jump_in_velocity():
    step, slope = sp.Heaviside(x - 0.3), u(x).diff(x)
    solution = pinncc.solve(boundary_values(sp.Derivative(slope + step, x), {u(0): 0, u(1): 0}))
    assert_close(solution(LINE), np.interp(LINE, [0, 0.3, 1], [0, 0.21, 0]))
    with pytest.raises(pinncc.NotCertified, match="a flux has a jump"):
        pinncc.certify(solution)
    solution = pinncc.solve(
        boundary_values(sp.Derivative(slope - step * u(x), x), {u(0): 0, u(1): 1})
    )
    shape = np.where(LINE < 0.3, LINE, 1.3 * np.exp(LINE - 0.3) - 1)
    assert_close(solution(LINE), shape / shape[-1])


def test_a_beam_of_two_stiffnesses():
    moment = sp.Piecewise((2, x < 0.5), (1, True)) * u(x).diff(x, 2)
    conditions = {at(u(x), x, end, k): 0 for end, k in [(0, 0), (0, 1), (1, 2)]}
    problem = boundary_values(sp.Derivative(moment, (x, 2)), conditions | {at(u(x), x, 1, 3): -1})
    assert pinncc.solve(problem)(1) == pytest.approx(7 / 48 + 1 / 24, rel=1e-8)


@pytest.mark.parametrize(
    "rest",
    [
        sp.Derivative(sp.Heaviside(x - 0.5), x),
        sp.Derivative(sp.Heaviside(x - 0.5) * u(x), x),
        sp.Derivative(sp.Heaviside(x - 0.5) * u(x).diff(x), x),
        sp.Derivative(sp.Heaviside(u(x) - 0.5), x),
    ],
    ids=str,
)
def test_an_impulse_is_never_dropped(rest):
    with pytest.raises(pinncc.ProblemError, match=r"whole flux|impulse"):
        boundary_values(u(x).diff(x, 2) + rest, {u(0): 0, u(1): 1})
