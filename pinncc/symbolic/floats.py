"""What a float in a problem stands for."""

import math
from fractions import Fraction

import sympy as sp

ULPS = 4  # the rounding that a few operations leave in a number that a user typed
SHORT_DIGITS = 12
SIMPLE_DENOMINATOR = 360


class Rounded(sp.Function):
    """A constant known only to within `ULPS` units in the last place of a float."""

    nargs = 1
    is_number = False  # keeps sympy from trying to evaluate it


def nearly_equal(a: float, b: float) -> bool:
    return abs(a - b) <= ULPS * math.ulp(max(abs(a), abs(b)))


def intended(number: float) -> sp.Expr:
    """The short decimal, simple fraction or simple multiple of pi that rounds to about `number`."""
    for unit in (sp.S.One, sp.pi):
        fraction = Fraction(number / float(unit)).limit_denominator(SIMPLE_DENOMINATOR)
        if abs(fraction.numerator) < 10_000 and nearly_equal(fraction * float(unit), number):
            return sp.Rational(fraction) * unit
    short = f"{number:.{SHORT_DIGITS - 1}e}"
    return sp.Rational(short if nearly_equal(float(short), number) else repr(number))


def exactly(expression: sp.Basic) -> sp.Basic:
    """The expression with each float replaced by the exact number that it stands for."""
    return expression.xreplace({f: intended(float(f)) for f in expression.atoms(sp.Float)})


def blurred(expression: sp.Basic) -> sp.Basic:
    """Like `exactly`, but ball arithmetic will allow each float its rounding error."""
    if isinstance(expression, sp.Float):
        return Rounded(exactly(expression))
    if not expression.has(sp.Float):
        return expression
    if isinstance(expression, sp.Pow) and isinstance(expression.exp, sp.Float):
        return blurred(expression.base) ** exactly(expression.exp)
    return expression.func(*map(blurred, expression.args))


def blurred_location(location: sp.Expr) -> sp.Expr:
    """Locations are stored exactly; one with many digits came from a rounded float."""
    return Rounded(location) if location.is_Rational and location.q > 10**SHORT_DIGITS else location
