"""Evaluating a solution."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from support.oracle import DIGITS, Oracle, difference
from support.problems import example, t

import pinncc
from pinncc import Adam, UsageError


@pytest.fixture(scope="module")
def heat():
    return pinncc.compile(example("heat")).train(Adam(20), points=50)


@pytest.fixture(scope="module")
def epidemic():
    return pinncc.compile(example("epidemic")).train(Adam(20), points=50)


@pytest.mark.parametrize("by", [(), ("x",), ("x", 2), (t,), ("x", "t"), (("x", 3), "t")], ids=str)
def test_values_and_derivatives_match_the_oracle(heat, by):
    field, oracle = heat.diff(*by) if by else heat["u"], Oracle(example("heat"))
    with mp.workdps(DIGITS):
        weights = list(map(mp.mpf, heat.weights))
        expected = difference(
            lambda p: oracle.unknown(weights, 0, p), (mp.mpf(0.3), mp.mpf(0.8)), field.orders
        )
    assert field(0.3, 0.8) == pytest.approx(float(expected), rel=1e-11)


def test_the_residual_is_left_minus_right(heat):
    xs, ts = np.linspace(0, 1, 5), 0.4
    expected = heat.diff("t")(xs, ts) - heat.diff("x").diff("x")(xs, ts)
    np.testing.assert_allclose(heat.residual(xs, ts), expected, atol=1e-12)


def test_arguments_broadcast(heat):
    xs, ts = np.linspace(0, 1, 300), np.linspace(0, 1, 200)
    table = heat(xs[:, None], ts)
    assert table.shape == (300, 200)
    assert table[299, 100] == heat(1, ts[100]) and table[150, 7] == heat(xs[150], ts[7])
    assert np.shape(heat(0.5, 0.5)) == ()
    assert heat([], 0.5).shape == (0,)


def test_unknowns_stack_on_a_first_axis(epidemic):
    times = np.linspace(0, 10, 6).reshape(2, 3)
    assert epidemic.unknowns == ["S", "I", "R"]
    assert epidemic(times).shape == epidemic.residual(times).shape == (3, 2, 3)
    assert epidemic(0).tolist() == [0.9, 0.1, 0]
    infected = sp.Function("I")
    for key in ("I", infected, infected(t)):
        np.testing.assert_array_equal(epidemic[key](times), epidemic(times)[1])
    np.testing.assert_array_equal(epidemic["I"].diff()(times), epidemic.diff(t)["I"](times))


def test_true_errors_are_the_usual_norms(logistic):
    from scipy.integrate import quad

    solution = logistic.train(Adam(5))

    def error(time, order=0):
        truth = 67 / (67 + 33 * sp.exp(-1.27 * t))
        return solution.diff("t", order)(time) - float(truth.diff(t, order).subs(t, time))

    squares = [quad(lambda s, j=j: error(s, j) ** 2, 0, 1)[0] for j in (0, 1)]
    largest = max(abs(error(s)) for s in np.linspace(0, 1, 101))
    expected = {"max": largest, "l2": np.sqrt(squares[0]), "h1": np.sqrt(sum(squares))}
    assert solution.true_error["y"] == pytest.approx(expected, rel=1e-3)
    assert solution.solver is logistic


def test_misuse_is_named(heat):
    disc = pinncc.compile(example("membrane")).train(Adam(0))
    for call, message in [
        (lambda: heat(1.001, 0), "x = 1.001, t = 0 lies outside the domain"),
        (lambda: disc(0.9, 0.9), "outside the domain"),
        (lambda: heat(0.5), "takes 2 arguments"),
        (lambda: heat("a", 0), "must be real numbers"),
        (lambda: heat(1j, 0), "must be real numbers"),
        (lambda: heat([0, 1], [0, 0.5, 1]), "do not broadcast"),
        (lambda: heat["v"], "there is no unknown v"),
        (lambda: heat.diff("z"), "there is no variable z"),
        (lambda: heat.diff(), "say which variable"),
        (lambda: heat.diff("x", 9), "the order of a derivative"),
    ]:
        with pytest.raises(UsageError, match=message):
            call()
