"""The interpreter that evaluates a block in Arb's ball arithmetic.

A finite ball contains every value that the expression takes. Anything else is NaN, which compares
false both ways, so it can prove nothing.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any, TypeAlias

import sympy as sp
from flint import acb, arb, ctx

from pinncc.symbolic.block import Block
from pinncc.symbolic.floats import ULPS, Rounded
from pinncc.symbolic.functions import ELEMENTARY, Where, lowered

Balls: TypeAlias = Mapping[sp.Symbol, arb]

PRECISION = 192
NAN = arb("nan")


def precise() -> Any:
    return ctx.workprec(PRECISION)


def sign(ball: arb) -> int:
    """1 or -1 where that is certain, else 0."""
    return int(ball > 0) - int(ball < 0) if ball.is_finite() else 0


def _whole_power(base: arb, exponent: int) -> arb:
    if exponent < 0:
        return 1 / _whole_power(base, -exponent)
    if not base.is_finite():
        return NAN
    # Arb's own power widens a ball. The function is monotone in the base or in its size.
    low, high = (
        (base.lower(), base.upper()) if exponent % 2 else (base.abs_lower(), base.abs_upper())
    )
    return (low**exponent).union(high**exponent)


def _power(base: arb, exponent: arb) -> arb:
    # Smoothness proofs show first that a base is not negative; rounding still widens it past 0.
    if exponent > 0 and base.is_finite() and base.contains(0):
        return arb(0).union(base.upper() ** exponent)
    return base**exponent if base > 0 else NAN


def _where(test: arb, chosen: arb, otherwise: arb) -> arb:
    if not test.is_finite():
        return NAN
    return chosen if test > 0 else otherwise if test <= 0 else chosen.union(otherwise)


def _polygamma(order: arb, x: arb) -> arb:
    return acb(x).polygamma(acb(order)).real if x > 0 else NAN


_FUNCTIONS: dict[type, Callable[..., arb]] = {
    **{function: getattr(arb, function.__name__) for function in (*ELEMENTARY, sp.gamma)},
    sp.Add: lambda *terms: reduce(operator.add, terms),
    sp.Mul: lambda *factors: reduce(operator.mul, factors),
    sp.Pow: _power,
    sp.polygamma: _polygamma,
    sp.besselj: lambda order, x: x.bessel_j(order),
    sp.bessely: lambda order, x: x.bessel_y(order),
    sp.besseli: lambda order, x: x.bessel_i(order),
    sp.besselk: lambda order, x: x.bessel_k(order),
    Where: _where,
    Rounded: lambda number: number * arb(1, ULPS * math.ulp(1.0)),
}
_CONSTANTS: dict[sp.Basic, Callable[[], arb]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}


def _interpreter(expression: sp.Basic) -> Callable[[Balls], arb]:
    if expression.is_Symbol:
        return operator.itemgetter(expression)
    if not expression.args:
        constant = _CONSTANTS[expression]() if expression in _CONSTANTS else NAN
        if expression.is_Rational:
            constant = arb(expression.p) / expression.q
        return lambda _: constant
    parts = [_interpreter(argument) for argument in expression.args]
    if expression.is_Pow and expression.exp.is_Integer:
        exponent = int(expression.exp)
        return lambda balls: _whole_power(parts[0](balls), exponent)
    if (function := _FUNCTIONS.get(type(expression))) is None:
        return lambda _: NAN
    return lambda balls: function(*(part(balls) for part in parts))


@lru_cache(maxsize=512)
def enclosure(*expressions: sp.Expr) -> Callable[[Balls], list[arb]]:
    """A function from a ball for each symbol to a ball for each expression."""
    block = Block.computing(expressions)
    with precise():
        steps = [(symbol, _interpreter(value)) for symbol, value in block.assignments]
        results = [_interpreter(result) for result in block.results]

    def enclose(balls: Balls) -> list[arb]:
        known = dict(balls)
        with precise():
            for symbol, step in steps:
                known[symbol] = step(known)
            return [result(known) for result in results]

    return enclose


def ball(expression: sp.Expr, balls: Balls | None = None) -> arb:
    return enclosure(expression)(balls or {})[0]


def tight_ball(expression: sp.Expr, balls: Balls) -> arb:
    """Over a wide cell, the mean-value form overestimates by the square of the width only."""
    plain = ball(expression, balls)
    if sign(plain) or not plain.is_finite():
        return plain
    wide = [symbol for symbol in balls if expression.has(symbol)]
    middle = {symbol: value.mid() for symbol, value in balls.items()}
    slopes = enclosure(*_gradient(expression, *wide))(balls)
    with precise():
        steps = (slope * (balls[x] - middle[x]) for slope, x in zip(slopes, wide, strict=True))
        centred = sum(steps, ball(expression, middle))
    return centred if sign(centred) else plain


@lru_cache(maxsize=512)
def _gradient(expression: sp.Expr, *symbols: sp.Symbol) -> tuple[sp.Expr, ...]:
    return tuple(lowered(expression).diff(symbol) for symbol in symbols)
