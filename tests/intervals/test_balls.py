"""A ball contains every value, and the search for zeros agrees with polynomial algebra."""

import sympy as sp
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from pinncc.intervals.balls import ball, tight_ball
from pinncc.intervals.space import Space
from pinncc.intervals.zeros import find_zero
from pinncc.symbolic.symbols import COORDINATES

x = COORDINATES[0]
SHAPES = [
    sp.sin,
    sp.tanh,
    sp.atan,
    sp.Abs,
    lambda e: e**2,
    lambda e: e**3 - e,
    lambda e: 1 / (e - 3),
    lambda e: sp.sqrt(1 + e**2),
]
expressions = st.recursive(
    st.sampled_from([x, x - 1, 2 * x + sp.Rational(1, 3)]),
    lambda inner: st.one_of(
        st.builds(lambda shape, e: shape(e), st.sampled_from(SHAPES), inner),
        st.builds(sp.Add, inner, inner),
        st.builds(sp.Mul, inner, inner),
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(expressions, st.integers(-16, 16), st.integers(0, 8), st.integers(-4, 4))
def test_a_finite_ball_contains_the_values(expression, middle, halvings, quarter):
    centre, radius = sp.Rational(middle, 8), sp.Rational(1, 2**halvings)
    enclosure = tight_ball(expression, {x: arb(float(centre), float(radius))})
    if enclosure.is_finite():
        value = expression.subs(x, centre + radius * quarter / 4).evalf(40)
        assert enclosure.overlaps(arb(str(value), 1e-30))


@settings(max_examples=80)
@given(st.lists(st.integers(-6, 6), min_size=2, max_size=7).filter(lambda c: c[0]))
def test_zeros_agree_with_sturm_sequences(coefficients):
    polynomial = sp.Poly(coefficients, x)
    zero = find_zero(polynomial.as_expr(), Space(((sp.Integer(-1), sp.Rational(3, 2)),)))
    assert (zero is not None) == (polynomial.count_roots(-1, sp.Rational(3, 2)) > 0)
    assert zero is None or ball(polynomial.as_expr(), zero.balls).contains(0)
