"""Facts about the boundary of a region."""

import math
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from pinncc.intervals.balls import ball, sign
from pinncc.intervals.identities import Nonzero, is_zero
from pinncc.intervals.smoothness import is_smooth, resolved
from pinncc.intervals.space import Space, Undecided
from pinncc.intervals.zeros import Zero, find_zero
from pinncc.symbolic.functions import Where
from pinncc.symbolic.symbols import COORDINATES, axes_in, restricted

LINES = 6  # searched for a point of the boundary


def unit_level(level: sp.Expr, space: Space) -> sp.Expr:
    """The level over the power of two nearest to its height, so that units do not matter."""
    height = max(float(ball(restricted(level, point))) for point in space.points(30))
    return level / sp.Integer(2) ** round(math.log2(height))


def face_bounds_region(space: Space, axis: int, end: sp.Expr) -> bool:
    """Does the region reach this face of its box in more than a point or an edge?"""
    face = space.face(axis, end)
    if any(sp.factor(level).is_nonpositive for level in face.levels):
        return False
    inside = sp.S.One
    for level in face.levels:
        inside = Where(level, inside, 0)
    if resolved(inside, replace(face, levels=())) == 0:
        return False
    if next(face.points(1), None) is None:
        raise Undecided("it is unclear whether the region reaches a face of its box", {axis: end})
    return True


def quotient(function: sp.Expr, level: sp.Expr, space: Space) -> sp.Expr | None:
    """A continuous q with function = level * q, if algebra finds one."""
    for form in (lambda e: e, sp.factor):
        candidate = form(function / level)
        if not any(
            p.exp.is_negative and _same_zeros(p.base, level) for p in candidate.atoms(sp.Pow)
        ):
            return candidate if is_smooth(candidate, space, 0) else None
    return None


def _same_zeros(base: sp.Expr, level: sp.Expr) -> bool:
    return base == level or bool(sp.gcd(base, level).free_symbols)


def vanishes_on_level(function: sp.Expr, level: sp.Expr, space: Space) -> bool:
    """True only with a symbolic proof that the function is 0 wherever the level is."""
    if function == 0 or quotient(function, level, space) is not None:
        return True
    for power in (COORDINATES[axis] ** k for axis in axes_in(level) for k in (1, 2)):
        rest, term = sp.expand(level).as_independent(*power.free_symbols, as_Add=True)
        if (term / power).is_number and term != 0:
            return is_zero(function.subs(power, -rest * power / term), space)
    return False


def value_on_level(function: sp.Expr, level: sp.Expr, space: Space) -> Nonzero | None:
    """A point of the boundary where the function is not 0."""
    for zero in _points_on_level(level, space):
        balls = {symbol: ball(sp.Rational(v)) for symbol, v in space.parameters.items()}
        if sign(value := ball(function, {**balls, **zero.balls})):
            return Nonzero(zero.point, float(value))
    return None


def _points_on_level(level: sp.Expr, space: Space) -> Iterator[Zero]:
    others = replace(space, levels=tuple(other for other in space.levels if other != level))
    for point in space.points(LINES):
        for axis in axes_in(level):
            fixed, line = {k: at for k, at in point.items() if k != axis}, others
            for k, at in fixed.items():
                line = line.face(k, at)
            try:
                zero = find_zero(restricted(level, fixed), line)
            except Undecided:
                continue
            if zero:
                balls = {COORDINATES[k]: ball(at) for k, at in fixed.items()} | dict(zero.balls)
                yield Zero(dict(sorted((fixed | zero.point).items())), balls, zero.exact)
