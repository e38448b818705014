"""`train`: its optimisers, options and failures."""

import multiprocessing
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from support.problems import EXAMPLES, at, decay, example, k, t, x, y
from support.processes import environment

import pinncc
from pinncc import LBFGS, Adam, LevenbergMarquardt, Network, NotConverged, Problem, UsageError
from pinncc.runtime import objective

GRID = np.linspace(0, 1, 50)[:, None]


def test_adam_is_the_textbook_algorithm(logistic):
    weights, mean, square, losses = logistic.initial_weights(3), 0, 0, []
    for step in range(1, 31):
        loss, gradient = logistic.loss_and_gradient(weights, GRID)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        weights = weights - 0.02 * mean / (1 - 0.9**step) / (
            np.sqrt(square / (1 - 0.999**step)) + 1e-8
        )
        losses.append(loss)
    history = logistic.train(Adam(30, lr=0.02), points=GRID, seed=3).history
    np.testing.assert_allclose(history, losses, rtol=1e-9)


def test_the_best_weights_are_returned(logistic):
    solution = logistic.train(Adam(40, lr=0.3), points=GRID)
    assert solution.loss <= solution.history.min() < solution.history[-1]
    assert logistic.loss_and_gradient(solution.weights, GRID)[0] == pytest.approx(
        solution.loss, rel=1e-12
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "options", [{"points": 70}, {"points": 5000}, {"points": 500, "batch": 64}], ids=str
)
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_the_same_seed_and_threads_give_the_same_bits(
    logistic, monkeypatch, dtype, options, threads
):
    """Also when the work is cut into other calls, or done by fewer cores."""
    options = {"dtype": dtype, "threads": threads, "seed": 7, **options}
    first = logistic.train(Adam(250), **options)
    second = logistic.train(Adam(250), callback=lambda _: None, **options)
    monkeypatch.setattr(objective, "available_cores", lambda: 1)
    third = logistic.train(Adam(250), **options)
    for other in (second, third):
        np.testing.assert_array_equal(other.history, first.history)
        np.testing.assert_array_equal(other.weights, first.weights)
    assert logistic.train(Adam(1), **options | {"seed": 8}).history[0] != first.history[0]


def test_float32_follows_float64(logistic):
    single, double = (logistic.train(Adam(20), dtype=d).history for d in (np.float32, "float64"))
    np.testing.assert_allclose(single, double, rtol=1e-3)
    assert (single != double).any()


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_trains(name):
    solution = pinncc.compile(example(name)).train(Adam(300), LevenbergMarquardt(25), points=200)
    assert solution.loss < 1e-4 * solution.history[0]
    assert all(error["max"] < 1e-3 for error in solution.true_error.values())


def test_a_system_agrees_with_scipy():
    from scipy.integrate import solve_ivp

    def rates(_, state):
        infections, recoveries = 0.5 * state[0] * state[1], 0.25 * state[1]
        return [-infections, infections - recoveries, recoveries]

    solver, times = pinncc.compile(example("epidemic")), np.linspace(0, 10, 21)
    solution = solver.train(
        LevenbergMarquardt(60), points=60, sampling="chebyshev", parameters={"beta": 0.5}
    )
    truth = solve_ivp(rates, (0, 10), [0.9, 0.1, 0], "DOP853", times, rtol=1e-12, atol=1e-12).y
    np.testing.assert_allclose(solution(times), truth, atol=1e-6)
    assert solution.parameters == {"beta": 0.5, "gamma": 0.25}


def test_lbfgs_goes_on_at_tiny_losses():
    tiny = Problem(1e-9 * (y(t).diff(t) + y(t)), domain={t: (0, 1)}, conditions={y(0): 1})
    solution = pinncc.compile(tiny).train(LBFGS(100), points=GRID)
    assert len(solution.history) == 100
    assert solution(1) == pytest.approx(np.exp(-1), abs=1e-4)


@pytest.mark.parametrize("points", [60, 700], ids=["fewer points than weights", "more"])
def test_levenberg_marquardt_reaches_many_digits(logistic, points):
    solution = logistic.train(LevenbergMarquardt(100), points=points, sampling="grid")
    assert solution.true_error["y"]["max"] < 1e-7
    assert (np.diff(solution.history) < 0).all()


def test_the_jacobian_kernels_give_the_gradient():
    from pinncc.runtime.optimisers.marquardt import LeastSquares

    conditions = [y(0) + y(1) ** 2 - 1, at(y(t), t, 0, 1) - y(0)]
    problem = Problem(
        y(t).diff(t, 2) - sp.sin(y(t)),
        domain={t: (0, 1)},
        conditions=conditions,
        network=Network((9, 5, 4)),
    )
    solver = pinncc.compile(problem)
    weights = solver.initial_weights(0) + 0.1
    loss, gradient = solver.loss_and_gradient(weights, GRID, penalty=3)
    squares = LeastSquares(solver.solver._latest.objective)
    residuals = squares.residuals(weights)
    assert residuals @ residuals == pytest.approx(loss, rel=1e-13)
    np.testing.assert_allclose(
        2 * residuals @ squares.jacobian(weights), gradient, rtol=1e-10, atol=1e-14
    )


def test_each_epoch_of_mini_batches_visits_every_point_once(logistic):
    history = logistic.train(Adam(10, lr=1e-30), points=GRID, batch=10).history
    whole = logistic.loss_and_gradient(logistic.initial_weights(0), GRID)[0]
    np.testing.assert_allclose(history.reshape(2, 5).mean(axis=1), whole, rtol=1e-12)
    assert set(history[:5]).isdisjoint(history[5:])


def test_mini_batches_are_ranked_by_the_whole_loss(logistic):
    solution = logistic.train(Adam(1000), points=GRID, batch=7)
    assert solution.loss == pytest.approx(
        logistic.loss_and_gradient(solution.weights, GRID)[0], rel=1e-12
    )
    assert solution.true_error["y"]["max"] < 1e-2


def test_start_goes_on_with_its_weights_and_parameters(logistic):
    first = logistic.train(Adam(50), points=GRID, parameters={sp.Symbol("r"): 2})
    second = logistic.train(Adam(50, lr=1e-3), points=GRID, start=first)
    assert second.history[0] == pytest.approx(first.loss, rel=1e-12)
    assert second.parameters == {"r": 2}
    assert second.loss < first.loss


def test_a_callback_sees_progress_and_can_stop(logistic):
    seen = []

    def watch(progress):
        seen.append((progress.step, progress.solution.loss <= progress.loss, progress.solution(0)))
        return progress.step == 260

    solution = logistic.train(Adam(250), LBFGS(100), Adam(100), callback=watch)
    assert seen == [(step, True, 0.67) for step in (100, 200, 250, 260)]
    assert len(solution.history) == 260


def test_stop_error_ends_the_run_at_the_target(logistic):
    solution = logistic.train(Adam(10_000), points=70, sampling="grid", stop_error=1e-3)
    assert len(solution.history) < 5000
    assert solution.true_error["y"]["max"] <= 1e-3


def test_xavier_weights_have_no_biases_and_the_stated_spread(logistic):
    weights = logistic.initial_weights(0, init="xavier")
    assert not weights[16:32].any()
    assert weights[32:544].std() == pytest.approx(np.sqrt(2 / 48), rel=0.1)
    assert logistic.train(Adam(0), init="xavier").weights.tolist() == weights.tolist()


def test_a_progress_bar_goes_to_stderr_only_when_wanted(logistic, capsys):
    logistic.train(Adam(10))
    assert capsys.readouterr() == ("", "")
    logistic.train(Adam(10), progress=True)
    out, err = capsys.readouterr()
    assert not out and "/10" in err


def test_a_grid_steps_off_a_singular_end():
    equation = y(x).diff(x, 2) + 2 / x * y(x).diff(x) + y(x)
    conditions = {y(0): 1, at(y(x), x, 0, 1): 0}
    solver = pinncc.compile(
        Problem(equation, domain={x: (0, 2)}, conditions=conditions, exact=sp.sin(x) / x)
    )
    solution = solver.train(LevenbergMarquardt(30), points=40, sampling="grid")
    assert solution.true_error["y"]["max"] < 1e-5
    with pytest.raises(NotConverged, match=r"the equation is undefined at x = 0$"):
        solver.train(points=[0, 1])


def test_a_loss_that_stops_being_finite_raises_with_the_best_attempt():
    problem = Problem(
        y(t).diff(t) + 9 + sp.sqrt(y(t)) * k,
        domain={t: (0, 1)},
        conditions={y(0): 1},
        parameters={k: 1},
    )
    with pytest.raises(NotConverged, match="stopped being finite at step") as failure:
        pinncc.compile(problem).train(threads=2)
    best = failure.value.solution
    assert best.loss == best.history[:-1].min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": 0}, "points must be a whole number"),
        ({"points": 10**12}, "to 50,000,000"),
        ({"points": np.ones((3, 2))}, "the shape (n, 1)"),
        ({"points": [0.5, 2]}, "t = 2 lies outside the domain"),
        ({"points": [np.nan]}, "t = nan lies outside"),
        ({"sampling": "random"}, "'uniform', 'grid', 'chebyshev', 'sobol'"),
        ({"dtype": "float16"}, "dtype must be one of"),
        ({"device": "tpu"}, "device must be one of"),
        ({"threads": 0}, "threads must be"),
        ({"batch": 2.5}, "batch must be"),
        ({"seed": -1}, "seed must be"),
        ({"penalty": -1}, "penalty must be positive"),
        ({"lipschitz": "much"}, "lipschitz"),
        ({"parameters": {"q": 1}}, "there is no parameter q; the parameters are: r"),
        ({"parameters": {"r": float("inf")}}, "must be a finite real number"),
        ({"start": 3}, "start must be a solution"),
        ({"callback": 3}, "callback must be a function"),
        ({"sampel": "grid"}, "there is no option sampel"),
    ],
)
def test_a_nonsensical_option_is_named(logistic, options, message):
    with pytest.raises(UsageError) as refusal:
        logistic.train(**options)
    assert message in str(refusal.value)


def test_other_misuse_is_named(logistic):
    other = pinncc.compile(decay(network=Network((4,))))
    for call, message in [
        (lambda: Adam(lr=0), "lr must be positive"),
        (lambda: Adam(steps=-1), "steps must be a whole number"),
        (lambda: logistic.train(1000), "a stage is Adam"),
        (lambda: other.train(start=logistic.train(Adam(0))), "start has layers"),
        (lambda: other.train(stop_error=0.1), "measured against `exact`"),
        (lambda: logistic.train(LevenbergMarquardt(), points=10**6), "would need a Jacobian"),
        (lambda: logistic.loss_and_gradient([1, 2], GRID), r"the shape \(609,\)"),
    ]:
        with pytest.raises(UsageError, match=message):
            call()


def test_loss_and_gradient_sees_points_that_were_changed_in_place(logistic):
    weights, points = logistic.initial_weights(0), GRID.copy()
    before = logistic.loss_and_gradient(weights, points)[0]
    points /= 2
    assert logistic.loss_and_gradient(weights, points)[0] != before


def test_python_threads_can_train_at_once(logistic):
    def history(seed):
        return logistic.train(Adam(300), points=200, seed=seed, threads=2).history

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            list(pool.map(history, range(4))), [history(s) for s in range(4)]
        )


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_can_use_threads(logistic):
    weights, points = logistic.initial_weights(0), np.linspace(0, 1, 5000)
    expected, context = (
        logistic.loss_and_gradient(weights, points, threads=2)[0],
        multiprocessing.get_context("fork"),
    )
    answers = context.Queue()
    child = context.Process(
        target=lambda: answers.put(logistic.loss_and_gradient(weights, points, threads=2)[0])
    )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    assert answers.get(timeout=120) == expected
    child.join()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize(
    ("points", "width"), [(70, 16), (3_000_000, 1024)], ids=["short steps", "one endless step"]
)
def test_ctrl_c_ends_a_run_that_would_take_very_long(points, width):
    code = f"""
import pinncc, signal, threading
from support.problems import decay
signal.signal(signal.SIGINT, signal.default_int_handler)
solver = pinncc.compile(decay(network=pinncc.Network(({width},) * 3)))
solver.train(pinncc.Adam(1), points=1)
threading.Timer(1, print, ["ready"], {{"flush": True}}).start()
try:
    solver.train(pinncc.Adam(10**8), points={points})
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, env=environment()
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            process.kill()


def test_mini_batches_stop_on_their_latest_weights(logistic):
    solution = logistic.train(pinncc.Adam(20_000), points=100_000, batch=100, stop_error=2e-3)
    assert len(solution.history) < 5000
    assert solution.true_error["y"]["max"] <= 2e-3 and solution.loss < 1e-3
