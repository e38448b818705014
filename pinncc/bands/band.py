"""A band: the functions on a cell that stay within a radius of a polynomial.

Each operation widens the radius by the terms that it drops and by its own rounding, and once more
by the rounding of the same operation on floats. So a band that follows a computation holds both
its exact result and the one that a user gets. NaN stands for no knowledge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pinncc.bands.basis import Basis
from pinncc.runtime.memory import Array

UNIT = 2.0**-53  # the relative error of one rounding
UP = 1 + 2.0**-36  # covers the rounding of a bound's own computation
UNDERFLOW = 1e-280
NEGLIGIBLE = UNIT / 16  # trailing terms below this part of the norm move into the radius


@dataclass(frozen=True, eq=False)
class Band:
    """An array of bands, which broadcasts like any other."""

    basis: Basis
    centre: Array  # [term, *shape]
    radius: Array  # [*shape]

    __array_ufunc__ = None

    @classmethod
    def constant(cls, basis: Basis, value: Any, radius: Any = 0.0) -> "Band":
        value, radius = np.broadcast_arrays(np.asarray(value, float), np.asarray(radius, float))
        return cls(basis, value[None], radius)

    def like(self, other: Any) -> "Band":
        return other if isinstance(other, Band) else Band.constant(self.basis, other)

    @cached_property
    def norm(self) -> Array:
        """Bounds the centre, since no Chebyshev polynomial exceeds 1."""
        return np.asarray(abs(self.centre).sum(axis=0) * UP)

    @cached_property
    def size(self) -> Array:
        """Bounds the absolute value."""
        return np.nan_to_num((self.norm + self.radius) * UP, nan=np.inf, posinf=np.inf)

    @property
    def upper(self) -> Array:
        spread = (abs(self.centre[1:]).sum(axis=0) + self.radius) * UP
        top = np.nextafter(self.centre[0] + spread, np.inf)
        return np.where(self.size < np.inf, top, np.inf)

    @property
    def lower(self) -> Array:
        return -(-self).upper

    def widened(self, extra: Any) -> "Band":
        radius = np.asarray((self.radius + extra) * UP + UNDERFLOW)
        return Band(self.basis, self._spread(radius.shape), radius)

    def _spread(self, shape: tuple[int, ...], terms: int = 0) -> Array:
        """The centre, broadcast to a shape and filled up to so many terms."""
        centre = self.centre
        if self.radius.shape != shape:
            aligned = centre[:, *[None] * (len(shape) - self.radius.ndim)]
            centre = np.broadcast_to(aligned, (len(centre), *shape))
        if terms > len(centre):
            return np.concatenate([centre, np.zeros((terms - len(centre), *shape))])
        return centre

    def __getitem__(self, index: Any) -> "Band":
        index = index if isinstance(index, tuple) else (index,)
        return Band(self.basis, self.centre[:, *index], np.asarray(self.radius[index]))

    def swapped(self) -> "Band":
        """With the first two axes exchanged."""
        return Band(self.basis, self.centre.swapaxes(1, 2), self.radius.swapaxes(0, 1))

    def at_end(self, end: int) -> "Band":
        """With one input: the value at -1 or 1."""
        value = np.tensordot(float(end) ** np.arange(len(self.centre)), self.centre, 1)
        rounding = len(self.centre) * UNIT * self.norm
        return Band.constant(self.basis, value, self.radius).widened(rounding)

    def __neg__(self) -> "Band":
        return Band(self.basis, -self.centre, self.radius)

    def __add__(self, other: Any) -> "Band":
        return total([self, self.like(other)])

    def __sub__(self, other: Any) -> "Band":
        return self + -self.like(other)

    def __mul__(self, other: Any) -> "Band":
        a, b = sorted([self, self.like(other)], key=lambda band: len(band.centre))
        shape = np.broadcast_shapes(a.radius.shape, b.radius.shape)
        left, right = a._spread(shape), b._spread(shape)
        radius = a.norm * b.radius + a.radius * b.size + 2 * UNIT * a.size * b.size
        if len(left) == 1:
            return Band(a.basis, left * right, np.asarray(radius)).widened(0)
        whole = a.basis.multiply(left.reshape(len(left), -1), right.reshape(len(right), -1))
        additions = 3**a.basis.inputs * np.arange(1, len(left) + 1)
        radius = radius + UNIT * np.tensordot(additions, abs(a.centre), 1) * b.norm
        return _trimmed(a.basis, whole.reshape(-1, *shape), radius)

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> "Band":
        if exponent <= 1:
            return self if exponent else self.like(1)
        rest = (self * self) ** (exponent // 2)
        return rest * self if exponent % 2 else rest

    def combined(self, matrix: Array, slack: Array | None = None) -> "Band":
        """matrix @ self, for bands [i][cell] and a matrix [o][i], or one [o][i][cell] per cell.

        Each entry of the matrix may be off by its `slack`.
        """

        def apply(factors: Array, rows: Array) -> Array:
            if factors.ndim == 2:
                return np.asarray(factors @ rows)
            return np.asarray(np.einsum("oic,...ic->...oc", factors, rows))

        rounding = 2 * (len(self.radius) + 1) * UNIT * self.size
        radius = apply(abs(matrix), self.radius + rounding)
        band = Band(self.basis, apply(matrix, self.centre), radius)
        return band.widened(0 if slack is None else apply(slack, self.size))

    def sum(self) -> "Band":
        """Over the first axis."""
        radius = (self.radius + len(self.radius) * UNIT * self.size).sum(axis=0)
        return Band(self.basis, self.centre.sum(axis=1), radius).widened(0)

    def __matmul__(self, other: "Band") -> "Band":
        """Of matrices [row][column][cell]."""
        return (self.swapped()[:, :, None] * other[:, None]).sum()


def _trimmed(basis: Basis, centre: Array, radius: Array) -> Band:
    sizes = abs(centre)
    matters = (sizes > NEGLIGIBLE * sizes.sum(axis=0)).reshape(len(centre), -1).any(axis=1)
    kept = 1 + int(np.flatnonzero(matters[: len(basis.exponents)]).max(initial=0))
    return Band(basis, centre[:kept], np.asarray(radius)).widened(sizes[kept:].sum(axis=0))


def _aligned(bands: Sequence[Band], *more: tuple[int, ...]) -> tuple[list[Array], list[Array]]:
    shape = np.broadcast_shapes(*(band.radius.shape for band in bands), *more)
    terms = max(len(band.centre) for band in bands)
    centres = [band._spread(shape, terms) for band in bands]
    return centres, [np.broadcast_to(band.radius, shape) for band in bands]


def total(bands: Sequence[Band]) -> Band:
    """The sum, in any order."""
    centres, radii = _aligned(bands)
    result = Band(bands[0].basis, *(sum(p[1:], p[0]) + np.zeros(()) for p in (centres, radii)))
    largest = result.size if len(bands) == 2 else sum(band.size for band in bands)
    return result.widened(2 * (len(bands) - 1) * UNIT * largest)


def stacked(bands: Sequence[Band], shape: tuple[int, ...] = ()) -> Band:
    """Along a new first axis, each broadcast to `shape` at least."""
    centres, radii = _aligned(bands, shape)
    return Band(bands[0].basis, np.stack(centres, axis=1), np.stack(radii))


def joined(bands: Sequence[Band]) -> Band:
    """Along their first axis."""
    terms = max(len(band.centre) for band in bands)
    centre = np.concatenate([band._spread(band.radius.shape, terms) for band in bands], axis=1)
    return Band(bands[0].basis, centre, np.concatenate([band.radius for band in bands]))


def chosen(mask: Array, first: Band, second: Band) -> Band:
    centres, radii = _aligned([first, second], mask.shape)
    return Band(first.basis, np.where(mask, *centres), np.where(mask, *radii))
