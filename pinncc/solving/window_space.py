"""The functions that a window can hold, tabulated once for the compiled code."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import Legendre, chebyshev, legendre

from pinncc.runtime.equations import NODES, Orders
from pinncc.runtime.features import Features
from pinncc.runtime.memory import FLOAT64, Array, aligned_zeros
from pinncc.runtime.model import Model
from pinncc.runtime.pieces import Windows
from pinncc.solving.kernels.window import EXTRA_NODES, Grid, System
from pinncc.solving.task import gentle_slope

WIDTH = 24  # of the network that `solve` chooses
RANK = 14  # the directions of its output layer that are used; later ones drown in rounding
CHECK_NODES = NODES - EXTRA_NODES
WEAKEST = 1e-14  # singular value, relative, of a direction that is used
TRUNCATION_MARGIN, ROUNDING_MARGIN = 1.5, 3.0  # by which the estimates are raised
SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], 1009)  # of the stand-ins for rounding
NEAR = 1e-7  # how close to an edge the residual is checked, as a part of the window


def radau_nodes(count: int) -> Array:
    """On [-1, 1], with the last at 1. Newer numpy gives even real roots as complex numbers."""
    return np.sort((Legendre.basis(count) - Legendre.basis(count - 1)).roots().real)


def window_basis(
    features: Mapping[Orders, Array], fraction: Array, order: int, derivative: int
) -> Array:
    """A derivative of f^order * feature(2 f - 1) by f, from Leibniz's rule; [point][feature]."""
    terms = (
        (
            math.comb(derivative, j)
            * math.perm(order, j)
            * 2.0 ** (derivative - j)
            * fraction ** (order - j)
        )[:, None]
        * features[(derivative - j,)]
        for j in range(min(order, derivative) + 1)
    )
    return np.asarray(sum(terms))


def taylor_basis(fraction: Array, terms: int, derivative: int) -> Array:
    """A derivative of 1, f, f^2, ...; [point][term]."""
    powers = np.arange(terms)
    return np.array([math.perm(k, derivative) for k in powers]) * fraction[:, None] ** (
        powers - derivative
    ).clip(0)


@dataclass(frozen=True, eq=False)
class WindowSpace:
    model: Model
    features: Features
    # The output weights of each coefficient: first the bias alone, then orthogonal combinations.
    directions: Array

    @cached_property
    def orders(self) -> Array:
        return np.array(self.model.equations.orders)[:, 0].copy()

    @cached_property
    def terms(self) -> int:
        return int(self.orders.max())

    @cached_property
    def size(self) -> int:
        return self.terms + self.directions.shape[1]

    @cached_property
    def bulk(self) -> Array:
        return np.asarray(np.linalg.norm(self.directions, axis=0))

    @cached_property
    def jets(self) -> Array:
        return np.array([(k, orders[0]) for k, orders, _ in self.model.equations.interior.jets])

    @cached_property
    def _partials(self) -> Array:
        return np.array(
            [(row, *self.jets[jet]) for row, jet in self.model.equations.interior.partials]
        )

    @cached_property
    def radau(self) -> tuple[Grid, Grid]:
        """A node at the window's end damps stiff modes."""
        return self._grids(radau_nodes)

    @cached_property
    def gauss(self) -> tuple[Grid, Grid]:
        """Symmetric nodes treat modes that decay from either end alike."""
        return self._grids(lambda count: legendre.leggauss(count)[0])

    def _grids(self, roots: Callable[[int], Array]) -> tuple[Grid, Grid]:
        """The nodes that are trained on, and those of the error estimate."""
        own, other = (
            np.append(np.round((1 + roots(count)) / 2, 15), [NEAR, 1 - NEAR, 0, 1])
            for count in (self.directions.shape[1], CHECK_NODES)
        )
        table = self._network_table(own)
        return Grid(own, table, table), Grid(
            other, self._network_table(other), self._polynomial_table(other)
        )

    @cached_property
    def fitting(self) -> Array:
        """[unknown][node][coefficient]: from values at the checking nodes to a function."""
        return np.linalg.pinv(self.gauss[1].seen[:, 0], rcond=1e-11)

    def system(self, parameters: Array) -> System:
        equations = self.model.equations
        assert equations.on_nodes is not None
        rows = aligned_zeros(
            (1 + len(self.jets) + len(self.orders) + len(self._partials), NODES), FLOAT64
        )
        return System(
            equations.on_nodes.address(FLOAT64),
            parameters,
            rows,
            self.orders,
            self.jets,
            self._partials,
        )

    def windows(self, starts: Array, ends: Array, functions: Array) -> Windows:
        weights = functions[:, :, self.terms :] @ self.directions.T
        return Windows(self.features, starts, ends, functions[:, :, : self.terms], weights)

    def _network_table(self, nodes: Array) -> Array:
        features = self.features.jets(self.model.reading((self.terms,)), 2 * nodes[None] - 1)
        combined = {channel: jets @ self.directions for channel, jets in features.items()}
        return self._table(nodes, lambda order, j: window_basis(combined, nodes, order, j))

    def _polynomial_table(self, nodes: Array) -> Array:
        """Legendre's polynomials, integrated as often as the unknown's order."""

        def part(order: int, j: int) -> Array:
            series = legendre.legint(np.eye(CHECK_NODES), order - j, lbnd=-1, scl=0.5)
            return np.asarray(legendre.legvander(2 * nodes - 1, len(series) - 1) @ series)

        return self._table(nodes, part)

    def _table(self, nodes: Array, part: Callable[[int, int], Array]) -> Array:
        by_order = {}
        for order in set(self.orders.tolist()):
            used = np.arange(self.terms) < order
            rows = [
                np.hstack([taylor_basis(nodes, self.terms, j) * used, part(order, j)]).T
                for j in range(order + 1)
            ]
            by_order[order] = rows + [0 * rows[0]] * (self.terms - order)
        return np.array([by_order[order] for order in self.orders])


@cache
def window_space(model: Model, seed: int, hidden: tuple[int, ...] | None) -> WindowSpace:
    """Takes the gentlest features that still have RANK usable directions."""
    hidden, reading = hidden or (WIDTH,), model.readings[0]
    wanted, places = min(RANK - 1, hidden[-1]), chebyshev.chebpts1(48)[None]
    for slope in gentle_slope(wanted + 1, WEAKEST) * 1.15 ** np.arange(20):
        features = Features.gentle(1, hidden, model.equations.input_skip, slope, seed)
        values = features.jets(reading, places)[(0,)][:, 1:]
        mean = values.mean(axis=0)
        _, strengths, rotation = np.linalg.svd((values - mean) / 48**0.5, full_matrices=False)
        usable = strengths > WEAKEST * np.linalg.norm(values, 2) / 48**0.5
        rank = min(wanted, int(usable.sum()))
        if rank == wanted:
            break
    directions = np.zeros((features.count, rank + 1))
    directions[1:, 1:] = rotation[:rank].T / strengths[:rank]
    directions[0] = [1, *(-mean @ directions[1:, 1:])]
    return WindowSpace(model, features, directions)
