"""`fit` on data made by scipy or by closed forms."""

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit
from support.problems import at, k, t, u, v, x, y

import pinncc
from pinncc import Problem, UsageError

a, b, c, d = sp.symbols("a b c d")


def noisy(values, sigma, seed=0):
    return values + np.random.default_rng(seed).normal(0, sigma, np.shape(values))


def logistic_curve(times, r):
    return 67 / (67 + 33 * np.exp(-r * times))


def system(rates, starts, end, defaults):
    """A solver, and a function that integrates the same system with scipy."""
    unknowns = [u(t), v(t)]
    problem = Problem(
        [sp.Eq(f.diff(t), rate) for f, rate in zip(unknowns, rates, strict=True)],
        domain={t: (0, end)},
        conditions={u(0): starts[0], v(0): starts[1]},
        parameters=defaults,
    )
    function = sp.lambdify([t, unknowns, *defaults], rates)

    def integrated(times, truth):
        return solve_ivp(function, (0, end), starts, "DOP853", times, args=truth, rtol=1e-11).y

    return pinncc.compile(problem), integrated


def assert_recovered(solution, truth, within):
    for (name, error), true in zip(solution.standard_errors.items(), truth, strict=True):
        assert abs(solution.parameters[name] - true) < 4 * error < 4 * within * true


@pytest.mark.parametrize("start", [(1, 0.02, 0.01, 1), (3, 0.05, 0.03, 2), (1, 0.1, 0.01, 0.5)])
def test_lotka_volterra_from_prey_alone(start):
    rates = [a * u(t) - b * u(t) * v(t), c * u(t) * v(t) - d * v(t)]
    solver, integrated = system(rates, [100, 15], 15, dict.fromkeys((a, b, c, d), 1))
    times, truth = np.linspace(0, 15, 60), (2, 0.04, 0.02, 1.06)
    data = {"t": times, "u": noisy(integrated(times, truth)[0], 2)}
    assert_recovered(solver.fit(data, parameters=dict(zip("abcd", start, strict=True))), truth, 0.1)


def test_an_epidemic_from_infections_alone_and_with_mixed_noise():
    rates = [-a * u(t) * v(t), a * u(t) * v(t) - b * v(t)]
    solver, integrated = system(rates, [0.995, 0.005], 60, {a: 0.4, b: 0.1})
    times, truth = np.arange(61.0), (0.8, 0.25)
    susceptible, infected = integrated(times, truth)
    data = {"t": times, "v": noisy(infected, 0.002)}
    alone = solver.fit(data, ["a", "b"])
    assert_recovered(alone, truth, 0.01)
    rough = np.where(times % 2, np.nan, noisy(susceptible, 0.2, 1))
    both = solver.fit(data | {"u": rough}, ["a", "b"])
    assert both.standard_errors == pytest.approx(alone.standard_errors, rel=0.1)


def test_an_arrhenius_factor_from_far_away():
    rate = a * sp.exp(-8000 / (350 + 10 * t))
    problem = Problem(
        y(t).diff(t) + rate * y(t), domain={t: (0, 5)}, conditions={y(0): 1}, parameters={a: 1e6}
    )
    times, function = np.linspace(0, 5, 30), sp.lambdify((t, k), -rate.subs(a, 7.8e8) * k)
    truth = solve_ivp(function, (0, 5), [1], t_eval=times, rtol=1e-10).y[0]
    assert_recovered(
        pinncc.compile(problem).fit({t: times, y: noisy(truth, 0.005)}, a), [7.8e8], 0.01
    )


def test_a_diffusivity_and_an_amplitude(tmp_path):
    problem = Problem(
        u(x, t).diff(t) - k * u(x, t).diff(x, 2),
        domain={x: (0, 1), t: (0, 1)},
        conditions={u(x, 0): a * sp.sin(sp.pi * x), u(0, t): 0, u(1, t): 0},
        parameters={k: 1, a: 1},
    )
    places, times = np.random.default_rng(1).random((2, 80))
    truth = 2 * np.sin(np.pi * places) * np.exp(-0.15 * np.pi**2 * times)
    data = {"x": places, "t": times, "u": noisy(truth, 0.01)}
    assert_recovered(solution := pinncc.compile(problem).fit(data), [0.15, 2], 0.01)
    assert "data - solution" in [
        axes.get_title() for axes in solution.plot(tmp_path / "p.png").axes
    ]


def test_a_conductivity_across_a_jump_and_a_robin_coefficient():
    conductivity = sp.Piecewise((1, x < 0.5), (k, True))
    conditions = [sp.Eq(u(0), 1), sp.Eq(k * at(u(x), x, 1, 1), -a * u(1))]
    equation = sp.Derivative(conductivity * u(x).diff(x), x)
    problem = Problem(equation, domain={x: (0, 1)}, conditions=conditions, parameters={k: 1, a: 1})
    places, flux = np.linspace(0, 1, 20), 1 / (0.5 + 0.5 / 0.2 + 1 / 3)
    truth = np.interp(places, [0, 0.5, 1], [1, 1 - flux / 2, flux / 3])
    found = pinncc.compile(problem).fit(
        {"x": places, "u": truth}, bounds={k: (0.01, None), a: (0, 50)}
    )
    assert found.parameters == pytest.approx({"k": 0.2, "a": 3}, rel=1e-6)


@pytest.mark.parametrize("given", [False, True])
def test_estimates_and_errors_match_curve_fit(logistic, given):
    times = np.linspace(0, 1, 15)
    values, sigma = noisy(logistic_curve(times, 2), 0.01), 0.01 + times / 50 if given else None
    [r], [[variance]] = curve_fit(logistic_curve, times, values, [1], sigma, absolute_sigma=given)
    solution = logistic.fit({"t": times, "y": values}, estimate=["r"], sigma=sigma)
    assert solution.parameters["r"] == pytest.approx(r, rel=1e-6)
    assert solution.standard_errors["r"] == pytest.approx(variance**0.5, rel=1e-4)


def test_intervals_cover_the_truth(logistic):
    times, covered = np.linspace(0, 1, 30), 0
    for seed in range(200):
        found = logistic.fit({"t": times, "y": noisy(logistic_curve(times, 2), 0.01, seed)}, ["r"])
        covered += abs(found.parameters["r"] - 2) < 1.96 * found.standard_errors["r"]
    assert 180 <= covered <= 198


def test_parameters_that_the_data_cannot_determine_are_named():
    solver, _ = system([-a * b * u(t) + c, -d * v(t)], [1, 1], 2, dict.fromkeys((a, b, c, d), 1))
    times = np.linspace(0, 2, 25)
    solution = solver.fit({"t": times, "u": noisy(0.25 + 0.75 * np.exp(-2 * times), 0.002)})
    assert solution.undetermined == ["a", "b", "d"]
    assert abs(solution.parameters["c"] - 0.5) < 4 * solution.standard_errors["c"] < 0.05
    assert "(not determined by the data)" in repr(solution)


def test_a_bound_holds(logistic):
    times = np.linspace(0, 1, 10)
    found = logistic.fit({"t": times, "y": logistic_curve(times, 2)}, bounds={"r": (0, 1.5)})
    assert found.parameters["r"] == pytest.approx(1.5, rel=1e-6)


def test_a_parameter_that_moves_a_jump_is_refused():
    force = sp.Piecewise((0, t < a), (1, True))
    problem = Problem(
        y(t).diff(t) - force, domain={t: (0, 2)}, conditions={y(0): 0}, parameters={a: 1}
    )
    with pytest.raises(UsageError, match="move a jump"):
        pinncc.compile(problem).fit({"t": [1, 2], "y": [0, 1]})


GOOD = {"t": [0.2, 0.5, 1], "y": [0.7, 0.8, 0.9]}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"y": [1]}, {}, "no column t"),
        ({"t": [0, 1], "w": [1, 1]}, {}, "no observation of y"),
        ({"t": [0, 1], "y": [1, 1, 1]}, {}, "differ in length"),
        ({"t": [0, 2], "y": [1, 1]}, {}, "t = 2 lies outside"),
        ({"t": [1], "y": [1]}, {}, "add data, or give sigma"),
        (GOOD, {"estimate": ["q"]}, "no parameter q"),
        (GOOD, {"sigma": 0}, "sigma must be positive"),
        (GOOD, {"bounds": {"r": (3, 2)}}, "low below high"),
    ],
)
def test_bad_input(logistic, data, options, message):
    with pytest.raises(UsageError, match=message):
        logistic.fit(data, **options)


def test_a_column_vector_is_a_column(logistic):
    times = np.linspace(0, 1, 9)
    found = logistic.fit({"t": times, "y": logistic_curve(times, 2)[:, None]})
    assert found.parameters["r"] == pytest.approx(2, rel=1e-6)


@pytest.mark.parametrize("start", [(1, 1, 1), (1e-7, 0, 1e4), (-1e-3, -5, 20)])
def test_starts_that_are_far_off(start):
    problem = Problem(
        y(t).diff(t) + k * (y(t) - a),
        domain={t: (0, 3600)},
        conditions={y(0): b},
        parameters=dict(zip((k, a, b), start, strict=True)),
    )
    times = np.linspace(0, 3600, 25)
    values = np.ma.masked_equal(
        np.append(noisy(22 + 63 * np.exp(-1.5e-3 * times[:-1]), 0.2), -999), -999
    )
    solution = pinncc.compile(problem).fit({"t": times, "y": values}, sigma=0.2)
    assert_recovered(solution, [1.5e-3, 22, 85], 0.02)
    assert 0.3 < solution.reduced_chi_squared < 2 and 0.1 < solution.misfit["y"] < 0.3
