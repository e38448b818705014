"""Generated factors phi: sound ones are accepted, and a planted fault never is."""

import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support.problems import decay, t
from support.strategies import decimals, nonzero, spans

import pinncc

# Each has one simple zero, at 0, for |s| <= 3.
CROSSINGS = [
    lambda s: s,
    sp.tanh,
    sp.sinh,
    sp.atan,
    sp.erf,
    sp.sin,
    lambda s: 1 - sp.exp(-s),
    lambda s: sp.log(1 + s / 4),
    lambda s: sp.sqrt(1 + s / 4) - 1,
    lambda s: sp.tan(s / 2),
    lambda s: s + s**3,
    lambda s: 1 / (1 + sp.exp(-s)) - 0.5,
]
POSITIVE = [
    lambda c: 1,
    lambda c: 2 + sp.sin(5 * c * t),
    lambda c: sp.exp(c * t),
    lambda c: 1 / (1 + (t - c) ** 2),
    lambda c: (t - c) ** 2 + 1e-6,
    lambda c: sp.Abs(t - 20),
]


@st.composite
def sound_cases(draw):
    span, start = draw(spans())
    order = draw(st.integers(1, 3))
    crossing = draw(st.sampled_from(CROSSINGS))(t - start)
    rest = draw(nonzero) * draw(st.sampled_from(POSITIVE))(draw(nonzero))
    return {"span": span, "start": start, "order": order}, crossing, crossing**order * rest


def elsewhere(case):
    """A point of the closed interval other than the start."""
    low, high = case["span"]
    places = decimals(0, 1, places=3).map(lambda share: round(low + share * (high - low), 6))
    return places.filter(lambda place: abs(place - case["start"]) > 1e-3)


def verdict(case, phi):
    return pinncc.check(decay(**case, phi=phi)).verdict


@settings(max_examples=100)
@given(sound_cases())
def test_sound_factors_are_accepted(drawn):
    case, _, phi = drawn
    report = pinncc.check(decay(**case, phi=phi))
    assert report.verdict == "admissible", report


@settings(max_examples=60)
@given(sound_cases(), st.data(), st.sampled_from(CROSSINGS), st.integers(1, 2))
def test_a_planted_zero_is_never_accepted(drawn, data, shape, multiplicity):
    case, _, phi = drawn
    assert (
        verdict(case, phi * shape(t - data.draw(elsewhere(case))) ** multiplicity) != "admissible"
    )


@settings(max_examples=40)
@given(sound_cases(), st.data(), st.sampled_from([1, 2, 0.5]), st.sampled_from([1, 1e-12]))
def test_a_planted_pole_is_never_accepted(drawn, data, power, strength):
    case, _, phi = drawn
    pole = strength / sp.Abs(t - data.draw(elsewhere(case))) ** power
    assert verdict(case, phi * (1 + pole)) != "admissible"


@settings(max_examples=40)
@given(sound_cases(), st.sampled_from([1, -1e-3, 1e-7]))
def test_a_planted_offset_is_refuted(drawn, offset):
    case, _, phi = drawn
    assert verdict(case, phi + offset) == "inadmissible"


@settings(max_examples=40)
@given(sound_cases())
def test_a_flat_start_is_refuted(drawn):
    case, crossing, phi = drawn
    assert verdict(case, phi * crossing) == "inadmissible"


@settings(max_examples=30)
@given(sound_cases(), decimals(0.05, 0.95))
def test_a_planted_kink_is_never_accepted(drawn, share):
    case, _, phi = drawn
    low, high = case["span"]
    place = round(low + share * (high - low), 6) + 1e-3
    assert verdict(case, phi * (1 + sp.Abs(t - place))) != "admissible"
