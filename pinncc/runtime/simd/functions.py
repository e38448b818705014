"""Elementary functions of a tile.

numba has no vector tanh, exp, log, sin or cos, so they are built here, each to a few units in the
last place. Rarer functions, and rare arguments, go to the C library one lane at a time.
"""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from llvmlite import binding
from numba.extending import intrinsic

from pinncc.runtime import array
from pinncc.runtime.simd.lanes import Lanes
from pinncc.runtime.simd.tile import elementwise

LOG_2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680")
PI = Fraction("3.141592653589793238462643383279502884197169399375105820974945")


@dataclass(frozen=True)
class Format:
    fraction_bits: int
    exponent_bias: int
    # tanh r = r odd(r^2) / even(r^2) for |r| <= log(2) / 4, interpolated at Chebyshev nodes.
    even: tuple[float, ...]
    odd: tuple[float, ...]
    # Terms of each Taylor series that leave the remainder below rounding.
    exp_terms: int
    sin_terms: int
    log_terms: int

    @property
    def rounder(self) -> float:
        """Adding this rounds to a whole number, and leaves that number in the lowest bits."""
        return 1.5 * 2.0**self.fraction_bits


FORMATS = {
    32: Format(23, 127, (2.500514652030049, 1), (2.500514652030049, 0.1664957852155693), 8, 7, 5),
    64: Format(
        52,
        1023,
        (63.01896913022623, 28.00767788831305, 1),
        (63.01896913022623, 7.001354844904727, 0.06663658779835603),
        14,
        11,
        11,
    ),
}


def _reduced(x: Lanes, multiple: Lanes, period: Fraction, parts: int) -> Lanes:
    """x - multiple * period. All parts of the period but the last are short enough for their
    products to be exact (Cody and Waite)."""
    for _ in range(parts - 1):
        unit = Fraction(2) ** (math.frexp(period)[1] - FORMATS[x.bits].fraction_bits // 2)
        head = round(period / unit) * unit
        x, period = multiple * -float(head) + x, period - head
    return multiple * -float(period) + x


def _split_power_of_two(x: Lanes, step: float) -> tuple[Lanes, Lanes]:
    """The whole number n nearest to x / step, and 2^n."""
    form = FORMATS[x.bits]
    offset = form.rounder + form.exponent_bias
    rounded = x * (1 / step) + offset
    return rounded - offset, rounded.as_integers().map(
        x.builder.shl, form.fraction_bits
    ).as_floats()


def _tanh(x: Lanes) -> Lanes:
    # With x = n log(2) / 2 + r and tanh r = O / E: exp(2x) = 2^n (E + O) / (E - O).
    form = FORMATS[x.bits]
    saturated = (form.fraction_bits + 4) * math.log(2) / 2
    x = x.clipped(-saturated, saturated)
    n, scale = _split_power_of_two(x, math.log(2) / 2)
    r = _reduced(x, n, LOG_2 / 2, parts=1)  # its error grows only where tanh is flat
    even, odd = (r * r).polynomial(form.even), (r * r).polynomial(form.odd) * r
    # Unfused sums keep the multipliers free. The numerator does not cancel near x = 0.
    plus, minus, twice = (
        even.map(x.builder.fadd, odd),
        even.map(x.builder.fsub, odd),
        odd.map(x.builder.fadd, odd),
    )
    return ((scale - 1) * plus + twice) / (scale * plus + minus)


def _exp(x: Lanes) -> Lanes:
    form = FORMATS[x.bits]
    n, scale = _split_power_of_two(x, math.log(2))
    series = [1 / math.factorial(k) for k in range(form.exp_terms)]
    value = _reduced(x, n, LOG_2, parts=2).polynomial(series) * scale
    normal = (form.exponent_bias - 2) * math.log(2)
    return value.unless(x.llvm("fabs") > normal, lambda: x.libm("exp"))


def _log(x: Lanes) -> Lanes:
    # x = 2^n m with m within sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)).
    form, builder = FORMATS[x.bits], x.builder
    excess = x.as_integers().map(builder.sub, x.like(math.sqrt(0.5)).as_integers())
    whole = excess.map(builder.ashr, form.fraction_bits)
    m = x.as_integers().map(builder.sub, whole.map(builder.shl, form.fraction_bits)).as_floats()
    n = whole.map(builder.add, x.like(form.rounder).as_integers()).as_floats() - form.rounder
    s = (m - 1) / (m + 1)
    value = (s * s).polynomial([2 / (2 * k + 1) for k in range(form.log_terms)]) * s + n * math.log(
        2
    )
    normal = 2.0 ** (form.exponent_bias - 1)
    rare = x.clipped(1 / normal, normal).map(lambda a, b: builder.fcmp_unordered("!=", a, b), x)
    return value.unless(rare, lambda: x.libm("log"))


def _sine(x: Lanes, name: str, phase: float) -> Lanes:
    # sin(x + phase pi) = (-1)^n sin r, where x + phase pi = n pi + r.
    form, builder = FORMATS[x.bits], x.builder
    rounded = x * (1 / math.pi) + phase + form.rounder
    r = _reduced(x, rounded - form.rounder - phase, PI, parts=3)
    series = [(-1) ** k / math.factorial(2 * k + 1) for k in range(form.sin_terms)]
    sign = rounded.as_integers().map(builder.shl, x.bits - 1)
    value = ((r * r).polynomial(series) * r).as_integers().map(builder.xor, sign).as_floats()
    return value.unless(x.llvm("fabs") > 2.0 ** (form.fraction_bits // 2), lambda: x.libm(name))


def _unary(name: str, formula: Callable[[Lanes], Lanes]) -> Any:
    def define(_: Any, x: Any) -> Any:
        return elementwise(formula, [x])

    define.__name__ = name
    return intrinsic(define)


def _binary(name: str, formula: Callable[[Lanes, Lanes], Lanes]) -> Any:
    def define(_: Any, x: Any, y: Any) -> Any:
        return elementwise(formula, [x, y])

    define.__name__ = name
    return intrinsic(define)


def _from_libm(name: str) -> Any:
    return _unary(name, lambda x: x.libm(name))


nan, inf = math.nan, math.inf
tanh = _unary("tanh", _tanh)
exp = _unary("exp", _exp)
log = _unary("log", _log)
sin = _unary("sin", lambda x: _sine(x, "sin", phase=0))
cos = _unary("cos", lambda x: _sine(x, "cos", phase=0.5))
sqrt = _unary("sqrt", lambda x: x.llvm("sqrt"))
sinh, cosh, asinh, acosh, atanh = map(_from_libm, ["sinh", "cosh", "asinh", "acosh", "atanh"])
asin, acos, atan, erf, erfc = map(_from_libm, ["asin", "acos", "atan", "erf", "erfc"])


def _from_scipy(name: str, arity: int) -> Any:
    """Calls back into Python for each lane. Only `solve` does this, for a few nodes at a time."""
    callback = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + arity))(
        lambda *x: float(getattr(array, name)(*x))
    )
    binding.add_symbol(f"pinncc_{name}", ctypes.cast(callback, ctypes.c_void_p).value)

    def formula(first: Lanes, *others: Lanes, _alive: Any = callback) -> Lanes:
        return first.libm(f"pinncc_{name}", *others)

    return _unary(name, formula) if arity == 1 else _binary(name, formula)


gamma, polygamma = _from_scipy("gamma", 1), _from_scipy("polygamma", 2)
besselj, bessely, besseli, besselk = (_from_scipy(f"bessel{kind}", 2) for kind in "jyik")
power = _binary("power", lambda base, exponent: base.libm("pow", exponent))


@intrinsic
def where_positive(_: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    return elementwise(lambda g, a, b: (g > 0).select(a, b), [test, chosen, otherwise])
