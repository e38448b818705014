"""Proves that a continuous function has no zero but the expected ones, or finds one.

The box is cut into cells until the function's ball excludes 0 on each. On a cell that touches a
pin of order k, the k-th derivative takes the function's place: by Taylor's theorem, a function
with a zero of order k there has no other while that derivative keeps its sign.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import pairwise, product

import sympy as sp
from flint import arb

from pinncc import limits
from pinncc.intervals.balls import Balls, ball, enclosure, sign, tight_ball
from pinncc.intervals.identities import is_zero
from pinncc.intervals.space import Cell, Point, Space, Undecided, halves, whole, width
from pinncc.symbolic.symbols import COORDINATES, axes_in, derivative, restricted

SMALL = Fraction(1, 2**32)  # cells this narrow are searched for a zero at a simple number
TINY = Fraction(1, 2**80)  # and here the search gives up
MOST_TINY_CELLS = 8


@dataclass(frozen=True)
class Pin:
    """The plane x[axis] = location, on which a function vanishes to `order`."""

    axis: int
    location: sp.Expr
    order: int


@dataclass(frozen=True)
class Zero:
    """A witness. An inexact `point` is rounded, and the zero lies within `balls`."""

    point: Point
    balls: Balls
    exact: bool
    on_pin: bool = False  # the zero is of a higher order than expected


def find_zero(function: sp.Expr, space: Space, pins: Sequence[Pin] = ()) -> Zero | None:
    """None is a proof. The caller has shown that the function vanishes on the pins."""
    parts = _separated(function, space, pins)
    with suppress(Undecided):
        if len(parts) > 1 and not any(_Search(f, own).run(part) for f, part, own in parts):
            return None
    return _Search(function, pins).run(space)


def _separated(
    function: sp.Expr, space: Space, pins: Sequence[Pin]
) -> list[tuple[sp.Expr, Space, list[Pin]]]:
    """Factors that share no input, which take far fewer cells one by one than together."""
    factors, groups = sp.Mul.make_args(function), list[set[int]]()
    for axes in [*(set(axes_in(e)) for e in (*factors, *space.levels)), *({p.axis} for p in pins)]:
        joined = axes.union(*(group for group in groups if group & axes))
        groups = [*(group for group in groups if not group & axes), joined]
    return [
        (
            sp.Mul(*(f for f in factors if group & set(axes_in(f)) or not (group or axes_in(f)))),
            replace(space, levels=tuple(e for e in space.levels if group & set(axes_in(e)))),
            [pin for pin in pins if pin.axis in group],
        )
        for group in groups
    ]


def sign_between_zeros(function: sp.Expr, space: Space, pins: Sequence[Pin] = ()) -> int | Zero:
    """The one sign that the function has off the pins, or a zero."""
    search = _Search(function, pins)
    if zero := search.run(space):
        return zero
    if len(search.signs) > 1:
        raise Undecided("a switch or root has no one sign on the region")
    return next(iter(search.signs), 1)


def _between_pins(space: Space, pins: Sequence[Pin]) -> Iterator[Space]:
    cuts = [
        sorted({*ends, *(pin.location for pin in pins if pin.axis == axis)}, key=float)
        for axis, ends in enumerate(space.box)
    ]
    for box in product(*(list(pairwise(cut)) or [(cut[0], cut[0])] for cut in cuts)):
        yield Space(box, space.levels, space.parameters)


class _Search:
    def __init__(self, function: sp.Expr, pins: Sequence[Pin]) -> None:
        # Products of powers have tight balls, and show the sign changes of double zeros.
        small_polynomial = function.is_polynomial() and sp.count_ops(function) < 200
        self.function = sp.factor(function) if small_polynomial and function.is_Add else function
        self.pins = pins
        self.factors = _vanishing_factors(self.function)
        self.deciding = cache(self._deciding)
        self.signs: set[int] = set()

    def run(self, space: Space) -> Zero | None:
        axes = sorted(
            {*axes_in(sp.Tuple(self.function, *space.levels)), *(p.axis for p in self.pins)}
        )
        stack = [(block, whole(axes)) for block in _between_pins(space, self.pins)]
        doubts: list[Point] = []
        for _ in range(limits.PROOF_CELLS):
            if not stack or len(doubts) == MOST_TINY_CELLS:
                break
            block, cell = stack.pop()
            if self._is_clear(block, cell):
                continue
            if zero := self._crossing(block, cell) or self._touching(block, cell):
                return zero
            if width(cell) <= TINY:
                doubts.append(block.middle(cell))
            else:
                stack += [(block, half) for half in halves(cell)]
        if doubts:
            raise Undecided("it comes too close to 0 to tell", doubts[0])
        if stack:
            block, cell = stack[-1]
            raise Undecided(f"{limits.PROOF_CELLS:,} cells were not enough", block.middle(cell))
        return None

    def _deciding(self, pins: tuple[Pin, ...]) -> sp.Expr:
        orders = {pin.axis: pin.order for pin in pins}
        return derivative(self.function, tuple(orders.get(k, 0) for k in range(len(COORDINATES))))

    def _is_clear(self, block: Space, cell: Cell) -> bool:
        balls = block.balls(cell)
        if block.side(balls) < 0:
            return True
        touched = {
            pin: (-1 if end else 1) ** pin.order
            for pin in self.pins
            for end in (0, 1)
            if cell[pin.axis][end] == end and block.box[pin.axis][end] == pin.location
        }
        if len({pin.axis for pin in touched}) < len(touched):
            return False
        if found := sign(tight_ball(self.deciding(tuple(touched)), balls)):
            self.signs.add(found * math.prod(touched.values()))
        return bool(found)

    def _crossing(self, block: Space, cell: Cell) -> Zero | None:
        """A sign change along an axis, through the middle of the cell and a little beyond."""
        middle = {axis: (low + high) / 2 for axis, (low, high) in cell.items()}
        for axis, (low, high) in cell.items():
            margin = (high - low) / 9
            ends = (low - margin if low else margin, high + margin if high < 1 else 1 - margin)
            line = {k: (at, at) for k, at in middle.items()}
            if block.side(block.balls(line | {axis: ends})) <= 0:
                continue
            start, stop = (
                enclosure(*self.factors)(block.balls(line | {axis: (e, e)})) for e in ends
            )
            for factor, before, after in zip(self.factors, start, stop, strict=True):
                if sign(before) * sign(after) < 0:
                    bracket = bisected(factor, block, line | {axis: ends}, sign(before))
                    found = self._simple_zero(block, bracket)
                    return found or Zero(block.middle(bracket), block.balls(bracket), exact=False)
        return None

    def _touching(self, block: Space, cell: Cell) -> Zero | None:
        return self._simple_zero(block, cell) if width(cell) <= SMALL else None

    def _simple_zero(self, block: Space, cell: Cell) -> Zero | None:
        """An exact zero at a simple number in the cell."""
        for values in product(*(_simple_numbers(block, cell, axis) for axis in cell)):
            point = dict(zip(cell, values, strict=True))
            balls = {COORDINATES[axis]: ball(at) for axis, at in point.items()}
            on = tuple(pin for pin in self.pins if point[pin.axis] == pin.location)
            inside = all(ball(restricted(level, point)) >= 0 for level in block.levels)
            function = self.deciding(on)
            if (
                inside
                and not sign(ball(function, balls))
                and is_zero(restricted(function, point), block)
            ):
                return Zero(point, balls, exact=True, on_pin=bool(on))
        return None


def bisected(function: sp.Expr, space: Space, line: Cell, first_sign: int) -> Cell:
    """Narrows a segment over which the function changes sign."""
    axis = max(line, key=lambda axis: line[axis][1] - line[axis][0])
    low, high = line[axis]
    while high - low > TINY:
        # A cut may fall on the zero itself; the next one then misses it.
        cuts = (low + (high - low) * share for share in (Fraction(1, 2), Fraction(3, 8)))
        signs = ((at, sign(ball(function, space.balls(line | {axis: (at, at)})))) for at in cuts)
        cut, found = next(((at, found) for at, found in signs if found), (low, 0))
        if not found:
            break
        low, high = (cut, high) if found == first_sign else (low, cut)
    return line | {axis: (low, high)}


def _vanishing_factors(function: sp.Expr) -> tuple[sp.Expr, ...]:
    """Functions whose zeros are zeros of the given one."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(function))
    bases = [base for base, exponent in powers if exponent.is_Integer and exponent > 0]
    return (function, *(base for base in bases if base != function and base.free_symbols))


def _simple_numbers(space: Space, cell: Cell, axis: int) -> Iterable[sp.Expr]:
    """Simple fractions of the box, of 1 and of pi that lie in the cell."""
    low, high = cell[axis]
    if low == high:
        return [space.exact(axis, low)]
    span: arb = space.balls({axis: cell[axis]})[COORDINATES[axis]]
    middle = float(span.mid())
    guesses = [
        space.exact(axis, ((low + high) / 2).limit_denominator(1000)),
        sp.Rational(f"{middle:.9g}"),
        sp.Rational(Fraction(middle).limit_denominator(10_000)),
        sp.Rational(Fraction(middle / math.pi).limit_denominator(1000)) * sp.pi,
    ]
    start, stop = space.box[axis]
    return [
        guess
        for guess in dict.fromkeys(guesses)
        if span.overlaps(ball(guess)) and ball(guess - start) >= 0 and ball(stop - guess) >= 0
    ]
