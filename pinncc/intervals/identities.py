"""Is an expression zero everywhere? Algebra can prove it, and one ball can refute it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from flint import arb

from pinncc.intervals.balls import ball, sign
from pinncc.intervals.space import Point, Space
from pinncc.symbolic.floats import Rounded
from pinncc.symbolic.functions import lowered
from pinncc.symbolic.symbols import COORDINATES, axes_in

SAMPLES = 12


@dataclass(frozen=True)
class Nonzero:
    """A witness: the expression has this value at this point."""

    point: Point
    value: float


def _samples(expression: sp.Expr, space: Space) -> Iterator[tuple[Point, dict[sp.Symbol, arb]]]:
    generator = random.Random(0)
    others = sorted(expression.free_symbols - set(COORDINATES), key=str)
    for attempt, inside in enumerate(space.points(SAMPLES) if expression.free_symbols else [{}]):
        point = {axis: inside[axis] for axis in axes_in(expression)}
        balls = {COORDINATES[axis]: ball(at) for axis, at in point.items()}
        for symbol in others:  # parameters at their defaults first, then elsewhere
            default = space.parameters.get(symbol, 1.0)
            balls[symbol] = arb(
                (default or 1.0) * generator.uniform(0.5, 1) if attempt else default
            )
        yield point, balls


def counterexample(expression: sp.Expr, space: Space) -> Nonzero | None:
    if expression == 0:
        return None
    for point, balls in _samples(expression, space):
        if sign(value := ball(expression, balls)):
            return Nonzero(point, float(value))
    return None


def is_zero(expression: sp.Expr, space: Space) -> bool:
    """True only with a symbolic proof."""
    if expression == 0:
        return True
    if counterexample(expression, space) or expression.has(sp.nan, sp.zoo):
        return False
    forms = (sp.expand, sp.simplify, lambda e: sp.simplify(sp.expand(e.rewrite(sp.exp))))
    return any(form(expression) == 0 for form in forms)


def is_rounding_error(expression: sp.Expr) -> bool:
    """True if every coefficient of a `blurred` expression is 0 for some rounding of its floats."""
    if not expression.has(Rounded):
        return False
    symbols = expression.free_symbols
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand(lowered(expression)) if symbols else expression):
        constant, shape = (
            term.as_independent(*symbols, as_Add=False) if symbols else (term, sp.S.One)
        )
        shape = shape.replace(Rounded, lambda number: number)
        coefficients[shape] = coefficients.get(shape, 0) + constant
    return all((b := ball(c)).is_finite() and b.contains(0) for c in coefficients.values())
