"""Gaussian elimination for matrices too small to be worth a call to LAPACK.

A matrix is stored [column][row]. Zeros are skipped, which makes banded and block-triangular
systems cheap, and keeps an unknown that is exactly zero so.
"""

import numpy as np

from pinncc.runtime.compiled import compiled, helper
from pinncc.runtime.memory import Array


@helper
def _subtract(target: Array, factor: float, source: Array, start: int, stop: int) -> None:
    for k in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it vectorises
        target[k] -= factor * source[k]


@helper
def factorise(matrix: Array, pivots: Array) -> bool:
    """In place, with row pivoting. False if the matrix is singular."""
    size = len(matrix)
    for k in range(size):
        column, pivot, stop = matrix[k], k, k + 1
        for row in range(k + 1, size):
            if column[row] != 0:
                stop = row + 1
                if abs(column[row]) > abs(column[pivot]):
                    pivot = row
        if not 0 < abs(column[pivot]) < np.inf:
            return False
        pivots[k], column[k], column[pivot] = pivot, column[pivot], column[k]
        inverse = 1 / column[k]
        for row in range(k + 1, stop):
            column[row] *= inverse
        for j in range(k + 1, size):
            matrix[j, k], matrix[j, pivot] = matrix[j, pivot], matrix[j, k]
            if matrix[j, k] != 0:
                _subtract(matrix[j], matrix[j, k], column, k + 1, stop)
    return True


@helper
def substitute(matrix: Array, pivots: Array, side: Array) -> None:
    """Replaces a right-hand side by the solution."""
    size = len(matrix)
    for k in range(size):
        side[k], side[pivots[k]] = side[pivots[k]], side[k]
        _subtract(side, side[k], matrix[k], k + 1, size)
    for k in range(size - 1, -1, -1):
        side[k] /= matrix[k, k]
        _subtract(side, side[k], matrix[k], 0, k)


@compiled
def solve_in_place(matrix: Array, sides: Array) -> bool:
    pivots = np.empty(len(matrix), np.int64)
    if not factorise(matrix, pivots):
        return False
    for k in range(len(sides)):
        substitute(matrix, pivots, sides[k])
    return True
