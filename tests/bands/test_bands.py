"""Bands hold the true function, by mpmath's values, and are tight."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support.problems import decay, heat, t, u, x

import pinncc
from pinncc.bands.cells import Cells, Setting, ceiling
from pinncc.bands.polynomials import Polynomials
from pinncc.symbolic.symbols import COORDINATES

a, b = COORDINATES[:2]
FUNCTIONS = [
    *(sp.exp, sp.sin, sp.cos, sp.tan, sp.tanh, sp.sinh, sp.cosh, sp.atan, sp.erf, sp.erfc),
    *(sp.asinh, sp.Abs, lambda s: s**3 - s / 3, lambda s: 1 / (s**2 + sp.Rational(1, 7))),
    lambda s: sp.log(1 + s**2),
    lambda s: sp.sqrt(2 + sp.sin(s)),
    lambda s: sp.acos(s / (1 + s**2)),
    lambda s: (1 + s**2) ** sp.cos(s),
    lambda s: sp.besselj(1, s),
    lambda s: sp.besseli(0, s),
]


@pytest.fixture(scope="module")
def setting():
    problems = {1: decay(), 2: heat({u(x, 0): 0, u(0, t): 0, u(1, t): 0})}
    return {
        inputs: Setting(p.statement, pinncc.compile(p).solver.model.domain, np.zeros(0), np.inf)
        for inputs, p in problems.items()
    }


def miss(band, cells, function):
    """The largest distance of a function from the centre, at the corners and some other points."""
    nodes = np.random.default_rng(0).uniform(-1.3, 1.3, (cells.basis.inputs, 30)).clip(-1, 1)
    with mpmath.workdps(50):
        worst = 0
        for node in nodes.T:
            point = [
                (mpmath.mpf(p) * (1 - mpmath.mpf(s)) + mpmath.mpf(q) * (1 + mpmath.mpf(s))) / 2
                for (p, q), s in zip(cells.boxes[0], node, strict=True)
            ]
            terms = zip(band.centre.ravel(), cells.basis.exponents.tolist(), strict=False)
            centre = sum(c * mpmath.fprod(map(mpmath.chebyt, e, node)) for c, e in terms)
            worst = max(worst, abs(function(*point) - centre))
        return worst


@settings(max_examples=120)
@given(
    st.sampled_from([1, 2]),
    st.lists(st.sampled_from(FUNCTIONS), min_size=3, max_size=3),
    st.lists(st.floats(-1, 1), min_size=2, max_size=2),
    st.integers(0, 12),
)
def test_a_band_holds_its_function(setting, inputs, functions, corner, halvings):
    f, g, h = functions
    other = a if inputs == 1 else b
    expression = f(g(a / 3 - other / 5) / 4 + a * other) * h(other) + sp.pi * a
    cells = Cells(setting[inputs], np.array([[(p, p + 0.5**halvings) for p in corner[:inputs]]]))
    with np.errstate(all="ignore"):
        [band] = cells.scope.all([expression])
    function = sp.lambdify(COORDINATES[:inputs], expression, "mpmath")
    assert not miss(band, cells, function) > band.radius[0]


@pytest.mark.parametrize("function", FUNCTIONS[:-1])
def test_a_band_on_a_small_cell_is_tight(setting, function):
    with np.errstate(all="ignore"):
        [band] = Cells(setting[1], np.array([[(0.5, 0.6)]])).scope.all([function(a)])
    assert band.radius[0] < 1e-13


def test_a_polynomials_derivatives_on_part_of_a_piece(setting):
    series = np.random.default_rng(0).normal(size=20) / 2 ** np.arange(20)
    pieces = Polynomials([np.array([0.1, 0.7])], series[None, :, None], np.zeros((1, 20, 1)))
    cells = Cells(setting[1], np.array([[(0.55, 0.2)]]))

    def value(place):
        s = (2 * place - 0.1 - 0.7) / (mpmath.mpf(0.7) - 0.1)
        return sum(c * mpmath.chebyt(k, s) for k, c in enumerate(series))

    for (order,), band in pieces.jets(cells, [(0,), (2,)]).items():
        gap = miss(band, cells, lambda place, order=order: mpmath.diff(value, place, order))
        assert gap <= band.radius[0, 0] < 1e-11 * band.norm[0, 0]


def test_a_supremum_finds_a_narrow_spike(setting):
    spike = sp.sin(a) + 5 * sp.exp(-((10**7 * (a - sp.Rational(3, 7))) ** 2))
    with np.errstate(all="ignore"):
        found = ceiling(lambda cells: cells.rows(cells.scope.all([spike])), setting[1].cells())
    assert 1 <= found.bound / (5 + np.sin(3 / 7)) < 1.2
