"""Piecewise polynomials, and their bands on any part of a piece."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

from pinncc.bands.band import UNIT, UP, Band, stacked
from pinncc.bands.cells import Cells
from pinncc.runtime.equations import Orders
from pinncc.runtime.memory import Array


@dataclass(frozen=True, eq=False)
class Polynomials:
    """Chebyshev series on pieces of the first input. A second input has one piece."""

    edges: list[Array]  # for each input
    coefficients: Array  # [function][degree][piece], or [degree][degree] with two inputs
    slack: Array  # by which each coefficient may be off

    def pieces(self, places: Array) -> Array:
        return np.searchsorted(self.edges[0][1:-1], places)

    def jets(self, cells: Cells, wanted: list[Orders]) -> dict[Orders, Band]:
        """Bands [function][cell]. No cell may cross an edge."""
        piece, tables, units = self.pieces(cells.middles[0]), [], []
        for axis, edges in enumerate(self.edges):
            own = piece if axis == 0 else 0 * piece
            unit = 2 / (edges[own + 1] - edges[own])
            units.append(Band.constant(cells.basis, unit, 3 * UNIT * unit))
            tables.append(
                _chebyshev(cells.offset(axis, edges[own]) * units[-1] - 1, self._terms, len(cells))
            )
        found = {}
        for orders in wanted:
            series = self._differentiated(orders)
            if len(orders) == 1:
                band = tables[0].combined(series.coefficients[..., piece], series.slack[..., piece])
            else:
                band = (tables[0] * tables[1].combined(series.coefficients, series.slack)).sum()[
                    None
                ]
            for unit, order in zip(units, orders, strict=True):
                band = band * unit**order if order else band
            found[orders] = band
        return found

    @property
    def _terms(self) -> int:
        return int(self.coefficients.shape[1])

    def _differentiated(self, orders: Orders) -> "Polynomials":
        """By the pieces' own variables."""
        matrix = np.pad(chebyshev.chebder(np.eye(self._terms)), ((0, 1), (0, 0))).round()
        values, slack = self.coefficients, self.slack
        for axis, order in zip((1,) if len(orders) == 1 else (0, 1), orders, strict=True):
            for _ in range(order):
                values, slack = (
                    np.moveaxis(np.tensordot(matrix, part, (1, axis)), 0, axis)
                    for part in (values, (slack + self._terms * UNIT * abs(values)) * UP)
                )
        return replace(self, coefficients=values, slack=slack)


def _chebyshev(s: Band, count: int, cells: int) -> Band:
    """T_k(s) for each k. With the three-term recurrence, radii would grow exponentially."""
    found = [s.like(1), s]
    for k in range(2, count):
        found.append(2 * found[k // 2] * found[k - k // 2] - found[k % 2])
    return stacked(found[:count], (cells,))
