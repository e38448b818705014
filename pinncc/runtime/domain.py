"""A domain at run time: a box, and the levels that cut a region from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pinncc.errors import UsageError
from pinncc.runtime.memory import Array
from pinncc.text import printable

LEVEL_TOLERANCE = 1e-10  # levels are scaled to a height of about 1
END_TOLERANCE = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Domain:
    """Points are arrays [axis][point]."""

    box: tuple[tuple[float, float], ...]
    levels: Callable[[Array, Any], list[Any]]

    @cached_property
    def low(self) -> Array:
        return np.array(self.box)[:, :1]

    @cached_property
    def high(self) -> Array:
        return np.array(self.box)[:, 1:]

    @cached_property
    def is_region(self) -> bool:
        with np.errstate(all="ignore"):
            return bool(self.levels(self.low, ()))

    def from_unit(self, fractions: Array) -> Array:
        """Exact at both ends."""
        return np.asarray(self.low * (1 - fractions) + self.high * fractions)

    def in_region(self, points: Array, tolerance: float = LEVEL_TOLERANCE) -> Array:
        inside = np.ones(points.shape[1], bool)
        with np.errstate(all="ignore"):
            for level in self.levels(points, ()):
                inside &= level >= -tolerance
        return inside

    def holds(self, points: Array) -> Array:
        """With no tolerance."""
        in_box = ((points >= self.low) & (points <= self.high)).all(axis=0)
        return np.asarray(in_box & self.in_region(points, tolerance=0))

    def crossings(self, inner: Array, outer: Array) -> Array:
        """The last point of the domain on each segment that leaves it, by bisection."""
        for _ in range(np.finfo(float).nmant):
            middle = (inner + outer) / 2
            within = self.holds(middle)
            inner, outer = np.where(within, middle, inner), np.where(within, outer, middle)
        return inner

    @cached_property
    def _reach(self) -> tuple[Array, Array]:
        slack = END_TOLERANCE * np.maximum(abs(self.low), abs(self.high))
        return self.low - slack, self.high + slack

    def require_inside(self, points: Array, variables: Sequence[str]) -> None:
        low, high = self._reach
        inside = ((points >= low) & (points <= high)).all(axis=0)
        if self.is_region:
            inside &= self.in_region(points)
        if not inside.all():
            ranges = ", ".join(
                f"{printable(v)} in [{a:.12g}, {b:.12g}]"
                for v, (a, b) in zip(variables, self.box, strict=True)
            )
            place = spelled(points[:, inside.argmin()], variables)
            raise UsageError(
                f"{place} lies outside the domain "
                f"({'a region within ' if self.is_region else ''}{ranges})"
            )


def spelled(point: Array, variables: Sequence[str], digits: int = 12) -> str:
    return ", ".join(
        f"{printable(name)} = {value:.{digits}g}"
        for name, value in zip(variables, point, strict=True)
    )
