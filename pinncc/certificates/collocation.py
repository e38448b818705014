"""Polynomials that nearly solve a linear problem, by least squares. Nothing here is trusted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.polynomial import chebyshev
from scipy.linalg import solve_triangular

from pinncc.bands.band import UNIT
from pinncc.bands.basis import DEGREES, exponents
from pinncc.bands.cells import Setting
from pinncc.bands.polynomials import Polynomials
from pinncc.runtime import array
from pinncc.runtime.memory import Array
from pinncc.runtime.sampling import sample_boundary
from pinncc.solving.cells import lattice, points_in
from pinncc.solving.fitting import triangular_factor
from pinncc.symbolic.symbols import COORDINATES, Orders, Site, parameter

RIDGE = 1e-17
# Hermite's cubics as Chebyshev series: for the value and slope at -1, then at 1.
_CUBICS = np.array([[8, -9, 0, 1], [2, -1, -2, 1], [8, 9, 0, -1], [-2, -1, 2, 1]]) / 16


def sampled(setting: Setting, expression: sp.Expr, points: Array) -> Array:
    symbols = [*COORDINATES[: len(points)], *map(parameter, range(len(setting.parameters)))]
    function = sp.lambdify(symbols, expression, [{"Where": array.where_positive}, "scipy", "numpy"])
    return np.asarray(function(*points, *setting.parameters) + np.zeros(points.shape[1]), float)


def _derivatives(places: Array, low: Any, high: Any, terms: int, order: int) -> Array:
    """[point][term], of Chebyshev's polynomials on [low, high]."""
    series = chebyshev.chebder(np.eye(terms), order)
    table = chebyshev.chebvander((2 * places - low - high) / (high - low), len(series) - 1)
    return np.asarray(table @ series * np.reshape(2 / (high - low), (-1, 1)) ** order)


@dataclass(frozen=True, eq=False)
class Splines:
    """With one input: neighbours share a value and a slope, so they join exactly."""

    edges: Array

    @cached_property
    def _local(self) -> Array:
        """[function][term], exactly: the cubics, with (1 - s^2)^2 T_k between their two pairs."""
        terms = DEGREES[1] + 1
        bubbles = [chebyshev.chebmul([3 / 8, 0, -1 / 2, 0, 1 / 8], t) for t in np.eye(terms - 4)]
        rows = [*_CUBICS[:2], *bubbles, *_CUBICS[2:]]
        return np.array([np.pad(row, (0, terms - len(row))) for row in rows])

    @cached_property
    def _columns(self) -> tuple[Array, Array]:
        """[piece][function]: its column, and the factor that makes a slope the piece's own."""
        count, lengths = len(self._local), np.diff(self.edges)
        factors = np.ones((len(lengths), count))
        factors[:, [1, -1]] = lengths[:, None] / 2
        return (count - 2) * np.arange(len(lengths))[:, None] + np.arange(count), factors

    def points(self, setting: Setting) -> Array:
        nodes = (1 + chebyshev.chebpts1(len(self._local) + 4)) / 2
        return (self.edges[:-1, None] + np.diff(self.edges)[:, None] * nodes).reshape(1, -1)

    def matrix(self, orders: Orders, points: Array) -> Array:
        (columns, factors), [x] = self._columns, points
        own = np.searchsorted(self.edges[1:-1], x)
        table = _derivatives(x, self.edges[own], self.edges[own + 1], len(self._local), orders[0])
        matrix = np.zeros((len(x), columns.max() + 1))
        np.put_along_axis(matrix, columns[own], table @ self._local.T * factors[own], axis=1)
        return matrix

    def polynomials(self, weights: Array) -> Polynomials:
        own = weights[self._columns[0]] * self._columns[1]
        additions = np.count_nonzero(self._local, axis=0).max()
        slack = (additions + 4) * UNIT * abs(own) @ abs(self._local)
        return Polynomials([self.edges], (own @ self._local).T[None], slack.T[None])


@dataclass(frozen=True, eq=False)
class Sheets:
    """With two inputs: one polynomial of a total degree."""

    box: Array
    degree: int

    @cached_property
    def _exponents(self) -> Array:
        return np.transpose(exponents(2, self.degree))

    def points(self, setting: Setting) -> Array:
        count = (1.3 * self.degree + 4) ** 2 * (4 if setting.domain.is_region else 1)
        inner = points_in(setting.domain, self.box, count)
        if not setting.domain.is_region:
            return inner
        return np.hstack([inner, boundary_points(setting, (), 8 * self.degree)])

    def matrix(self, orders: Orders, points: Array) -> Array:
        first, second = (
            _derivatives(x, ends[0], ends[1], self.degree + 1, order)[:, own]
            for x, ends, order, own in zip(points, self.box, orders, self._exponents, strict=True)
        )
        return np.asarray(first * second)

    def polynomials(self, weights: Array) -> Polynomials:
        table = np.zeros((self.degree + 1,) * 2)
        table[tuple(self._exponents)] = weights
        return Polynomials(list(self.box), table, 0 * table)


Family = Splines | Sheets


def boundary_points(setting: Setting, site: Site, count: int) -> Array:
    if not site:
        return sample_boundary(setting.domain, (0, 1), 4 * count, np.random.default_rng(0))
    face, [(axis, at)] = np.array(setting.domain.box), site
    face[axis] = float(at)
    return lattice(face, count, closed=True)


def least_squares(
    setting: Setting,
    family: Family,
    coefficients: Mapping[Orders, sp.Expr],
    source: sp.Expr,
    data: Mapping[Site, sp.Expr],
    boundary_weight: float,
) -> tuple[Array, float]:
    """The weights, and the largest residual of the equation at its points."""
    points = family.points(setting)
    points = points[
        :, np.isfinite(sampled(setting, sp.Add(source, *coefficients.values()), points))
    ]
    parts = {orders: sampled(setting, c, points)[:, None] for orders, c in coefficients.items()}
    equation = np.column_stack(
        [
            sum(c * family.matrix(orders, points) for orders, c in parts.items()),
            sampled(setting, source, points),
        ]
    )
    units = 2 / np.ptp(setting.domain.box, axis=1)
    rows = [
        equation / np.median(sum(abs(c) * np.prod(units**orders) for orders, c in parts.items()))
    ]
    for site, value in data.items():
        face = boundary_points(setting, site, 100)
        row = np.column_stack(
            [family.matrix((0,) * len(face), face), sampled(setting, value, face)]
        )
        rows.append(boundary_weight * row)
    matrix = np.nan_to_num(np.vstack(rows))
    sizes = np.append(np.linalg.norm(matrix[:, :-1], axis=0) + 1e-150, 1)
    triangle = triangular_factor(np.vstack([matrix / sizes, RIDGE * np.eye(len(sizes))]))[:-1]
    weights = solve_triangular(triangle[:, :-1], triangle[:, -1]) / sizes[:-1]
    return weights, float(abs(equation @ np.append(weights, -1)).max())
