"""Block-sparse least squares, for columns that are nearly dependent.

Features are far too ill-conditioned for normal equations. But once each cell's columns are made
orthonormal, only the mild coupling between cells is left, and block Cholesky can take that.
"""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dtrsm

from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer
from pinncc.solving.fitting import triangular_factor, with_ridge
from pinncc.solving.rows import Rows
from pinncc.solving.task import Task

Elimination = tuple[int, Array, dict[int, Array]]  # a cell, its factor, and its row

RIDGE = 1e-14
SHIFT = 1e-13  # keeps the normal matrix positive where the problem is singular


class BlockLeastSquares:
    def __init__(self, layer: OutputLayer, groups: Sequence[Rows], cells: int, task: Task) -> None:
        self.groups, self.size = groups, layer.size
        self.bases: list[dict[int, Array]] = [{} for _ in groups]  # [group][cell], rows of Q
        self.ridges, self.triangles, self.sizes, grams = [], [], [], []
        for cell in range(cells):
            task.require_time()
            own = [number for number, group in enumerate(groups) if cell in group.matrices]
            parts = [groups[number].matrices.pop(cell) for number in own]
            stacked, sizes = with_ridge(layer, parts, RIDGE)
            triangle = triangular_factor(stacked)
            # Q = A / R is far cheaper than Householder's Q, and orthogonal enough.
            basis = dtrsm(1.0, triangle, stacked, side=1, overwrite_b=True)
            *blocks, ridge = np.split(basis, np.cumsum([len(part) for part in parts]))
            for number, block in zip(own, blocks, strict=True):
                self.bases[number][cell] = block
            self.ridges.append(ridge)
            self.triangles.append(triangle)
            self.sizes.append(sizes)
            grams.append(basis.T @ basis + SHIFT * np.eye(self.size))
        self._eliminations = self._factorise(grams, task)

    def _factorise(self, grams: list[Array], task: Task) -> list[Elimination]:
        """Eliminates the cell with the fewest neighbours first."""
        links: dict[int, dict[int, Array]] = {cell: {} for cell in range(len(grams))}

        def add(i: int, j: int, block: Array) -> None:
            if i == j:
                grams[i] += block
            elif j in links[i]:
                links[i][j] += block  # links[j][i] is a view of it
            else:
                links[i][j], links[j][i] = block, block.T

        for bases in self.bases:
            for i, j in combinations(bases, 2):
                add(i, j, bases[i].T @ bases[j])
        eliminations = []
        while links:
            task.require_time()
            cell = min(links, key=lambda cell: len(links[cell]))
            factor = cholesky(grams[cell], lower=True, check_finite=False)
            row = {other: _divided(factor, block) for other, block in links.pop(cell).items()}
            for other in row:
                del links[other][cell]
            for i, j in combinations_with_replacement(row, 2):
                add(i, j, -(row[i].T @ row[j]))
            eliminations.append((cell, factor, row))
        return eliminations

    def _solve_normal(self, sides: Array) -> Array:
        sides = sides.copy()
        for cell, factor, row in self._eliminations:
            sides[cell] = _divided(factor, sides[cell])
            for other, block in row.items():
                sides[other] -= sides[cell] @ block
        for cell, factor, row in reversed(self._eliminations):
            for other, block in row.items():
                sides[cell] -= block @ sides[other]
            sides[cell] = _divided(factor, sides[cell], "T")
        return sides

    def _as_weights(self, coordinates: Array) -> Array:
        pairs = zip(self.triangles, coordinates, strict=True)
        return np.array([solve_triangular(r, y, check_finite=False) for r, y in pairs]) / self.sizes

    def step(self, weights: Array) -> Array:
        """The change that minimises the linearised rows, and keeps the weights moderate."""
        coordinates = np.zeros_like(weights)
        for _ in range(2):  # the second round recovers what squaring lost
            pulls = RIDGE * weights * self.sizes
            sides = -np.array(
                [
                    (pull + q @ y) @ q
                    for pull, q, y in zip(pulls, self.ridges, coordinates, strict=True)
                ]
            )
            for group, bases in zip(self.groups, self.bases, strict=True):
                left = group.residuals * group.weights + sum(
                    q @ coordinates[cell] for cell, q in bases.items()
                )
                for cell, q in bases.items():
                    sides[cell] -= left @ q
            coordinates += self._solve_normal(sides)
        return self._as_weights(coordinates)

    def weakest(self, functional: Array) -> Array:
        """The weights that give most of a linear functional for rows of length 1."""
        pairs = zip(self.triangles, functional / self.sizes, strict=True)
        sides = np.array([solve_triangular(r, f, trans="T", check_finite=False) for r, f in pairs])
        coordinates = self._solve_normal(sides)
        return self._as_weights(coordinates / np.sqrt(abs(np.vdot(coordinates, sides))))


def _divided(factor: Array, block: Array, transpose: str = "N") -> Array:
    return np.asarray(
        solve_triangular(factor, block, trans=transpose, lower=True, check_finite=False)
    )
