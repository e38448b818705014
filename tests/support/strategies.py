"""Random networks, equations and conditions."""

import sympy as sp
from hypothesis import strategies as st

from pinncc import Network
from support.problems import at, t

ACTIVATIONS = [
    sp.tanh,
    sp.sin,
    lambda s: 1 / (1 + sp.exp(-s)),
    lambda s: s / (1 + sp.exp(-s)),
    lambda s: sp.log(1 + sp.exp(s)),
    lambda s: sp.exp(-(s**2)),
    lambda s: s * (1 + sp.erf(s / sp.sqrt(2))) / 2,
    lambda s: s / sp.sqrt(1 + s**2),
    sp.atan,
]


def decimals(low, high, places=2):
    """Floats as users type them."""
    unit = 10**places
    return st.integers(round(low * unit), round(high * unit)).map(lambda n: n / unit)


nonzero = st.one_of(decimals(0.1, 3), decimals(-3, -0.1))

networks = st.builds(
    Network,
    hidden=st.lists(st.integers(1, 19), min_size=1, max_size=3),
    activation=st.sampled_from(ACTIVATIONS),
    input_skip=st.booleans(),
)


@st.composite
def spans(draw):
    """An interval, and a point at either end of it or inside."""
    low, length = draw(decimals(-3, 3)), draw(decimals(0.5, 3))
    start = round(low + length * draw(st.sampled_from([0, 1, 0.25, 0.6])), 6)
    return (low, round(low + length, 6)), start


@st.composite
def right_sides(draw, values):
    """A smooth, nonlinear function of t and of the given values."""
    shapes = [
        lambda a, b: a * b,
        lambda a, b: sp.sin(a + t) * b,
        lambda a, b: sp.exp(-(a**2)) + sp.cos(3 * t) * b,
        lambda a, b: a / (2 + b**2),
        lambda a, b: sp.sqrt(1 + a**2) * sp.tanh(b),
        lambda a, b: sp.log(2 + sp.cos(a)) + sp.besselj(0, t) * b,
        lambda a, b: a * sp.Abs(b - 0.123) + sp.Piecewise((1, t < 0.3), (t, True)),
        lambda a, b: (1 + a**2) ** 0.3 + sp.atan(b) * sp.sinh(t),
    ]
    picks = st.tuples(
        nonzero, st.sampled_from(shapes), st.sampled_from(values), st.sampled_from(values)
    )
    return sum(c * shape(a, b) for c, shape, a, b in draw(st.lists(picks, min_size=1, max_size=2)))


@st.composite
def linear_conditions(draw, function, variable, span, truth):
    """Two independent conditions along one variable, with data taken from `truth`."""
    low, high = span
    middle = (low + high) / 2

    def robin(end):
        a, b = draw(st.sampled_from([(1, 0), (0, 1), (2, 1), (-1, 3)]))
        return lambda f: a * at(f, variable, end) + b * at(f, variable, end, 1)

    operators = draw(
        st.sampled_from(
            [
                [robin(low), robin(high)],
                [robin(high), robin(low)],
                [lambda f, j=j: at(f, variable, low, j) for j in (0, 1)],
                [lambda f, j=j: at(f, variable, low, j) - at(f, variable, high, j) for j in (0, 1)],
                [robin(low), lambda f: at(f, variable, high) - 2 * at(f, variable, middle)],
            ]
        )
    )
    return [sp.Eq(operator(function), operator(truth)) for operator in operators]
