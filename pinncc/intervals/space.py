"""The set that a statement is proved on, and the cells that it is cut into."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import TypeAlias

import sympy as sp
from flint import arb

from pinncc.intervals.balls import Balls, ball, precise, sign, tight_ball
from pinncc.symbolic.symbols import COORDINATES, Box, restricted

Point: TypeAlias = dict[int, sp.Expr]  # exact coordinates, by axis
Cell: TypeAlias = dict[int, tuple[Fraction, Fraction]]  # by axis, as fractions of the box

DRAWS = 4000  # random points tried before a region counts as empty


class Undecided(Exception):
    """Neither a proof nor a witness was found."""

    def __init__(self, reason: str, point: Point | None = None) -> None:
        super().__init__(reason)
        self.reason, self.point = reason, point or {}


@dataclass(frozen=True)
class Space:
    """The closed part of a box where no level is negative."""

    box: Box
    levels: tuple[sp.Expr, ...] = ()
    parameters: Mapping[sp.Symbol, float] = field(default_factory=dict)  # only witnesses use them

    def narrowed(self, axis: int, low: sp.Expr, high: sp.Expr) -> "Space":
        return replace(self, box=(*self.box[:axis], (low, high), *self.box[axis + 1 :]))

    def face(self, axis: int, location: sp.Expr) -> "Space":
        levels = tuple(restricted(level, {axis: location}) for level in self.levels)
        return replace(self.narrowed(axis, location, location), levels=levels)

    @cached_property
    def _ends(self) -> list[tuple[arb, arb]]:
        return [(ball(low), ball(high - low)) for low, high in self.box]

    def balls(self, cell: Cell) -> dict[sp.Symbol, arb]:
        with precise():
            return {
                COORDINATES[axis]: self._ball(axis, low).union(self._ball(axis, high))
                for axis, (low, high) in cell.items()
            }

    def _ball(self, axis: int, fraction: Fraction) -> arb:
        start, length = self._ends[axis]
        return start + length * fraction.numerator / fraction.denominator

    def exact(self, axis: int, fraction: Fraction) -> sp.Expr:
        low, high = self.box[axis]
        return low + (high - low) * sp.Rational(fraction)

    def middle(self, cell: Cell) -> Point:
        """A rounded location, to show to the user."""
        return {
            axis: sp.Float(float(b.mid()))
            for axis, b in zip(cell, self.balls(cell).values(), strict=True)
        }

    def side(self, balls: Balls) -> int:
        """1 if the balls lie strictly inside every level, -1 if outside one, else 0."""
        return min((sign(tight_ball(level, balls)) for level in self.levels), default=1)

    def draws(self) -> Iterator[Cell]:
        """Reproducible random points of the box, as cells of no width."""
        generator = random.Random(0)
        for _ in range(DRAWS):
            fractions = (Fraction(generator.randrange(1, 10_000), 10_000) for _ in self.box)
            yield {axis: (fraction, fraction) for axis, fraction in enumerate(fractions)}

    def points(self, count: int) -> Iterator[Point]:
        """Up to `count` points that are proved to lie inside."""
        inside = (cell for cell in self.draws() if self.side(self.balls(cell)) > 0)
        for cell in islice(inside, count):
            yield {axis: self.exact(axis, low) for axis, (low, _) in cell.items()}


def whole(axes: list[int]) -> Cell:
    return dict.fromkeys(axes, (Fraction(0), Fraction(1)))


def width(cell: Cell) -> Fraction:
    return max((high - low for low, high in cell.values()), default=Fraction(0))


def halves(cell: Cell) -> tuple[Cell, Cell]:
    axis = max(cell, key=lambda axis: cell[axis][1] - cell[axis][0])
    low, high = cell[axis]
    return cell | {axis: (low, (low + high) / 2)}, cell | {axis: ((low + high) / 2, high)}
