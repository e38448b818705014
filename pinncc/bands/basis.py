"""Products of Chebyshev polynomials on [-1, 1]^inputs, up to a total degree, lowest first."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from pinncc.runtime.compiled import compiled
from pinncc.runtime.memory import Array

DEGREES = {1: 24, 2: 16}  # by the number of inputs
LANES = 32  # elements multiplied at once


def exponents(inputs: int, degree: int) -> list[tuple[int, ...]]:
    return sorted(
        (e for e in product(range(degree + 1), repeat=inputs) if sum(e) <= degree), key=sum
    )


@dataclass(frozen=True)
class Basis:
    inputs: int

    @cached_property
    def exponents(self) -> Array:
        return np.array(exponents(self.inputs, DEGREES[self.inputs]))

    def linear_term(self, axis: int) -> int:
        return 1 + int(self.exponents[1:, axis].astype(bool).argmax())

    def values(self, points: Array) -> Array:
        """[point][term], for points [axis][point]."""
        return np.asarray(np.cos(np.arccos(points.T)[:, None] * self.exponents).prod(axis=2))

    @cached_property
    def _targets(self) -> Array:
        """T_i T_j is the mean of the T_|i ± j|. These are their terms, however high."""
        index = np.zeros([2 * DEGREES[self.inputs] + 1] * self.inputs, np.int64)
        for term, exponent in enumerate(exponents(self.inputs, 2 * DEGREES[self.inputs])):
            index[exponent] = term
        signs = np.array(list(product((1, -1), repeat=self.inputs)))
        sums = abs(self.exponents[:, None, None] + self.exponents[:, None] * signs)
        return np.ascontiguousarray(index[tuple(np.moveaxis(sums, -1, 0))])

    def multiply(self, a: Array, b: Array) -> Array:
        """The whole product of coefficients [term][element].

        Term i of `a` is followed by at most 3^inputs (i + 1) additions to any result.
        """
        out = np.empty((self._targets[: len(a), : len(b)].max() + 1, a.shape[1]))
        _multiply(np.array(a, order="C"), np.array(b, order="C"), self._targets, out)
        return out


basis_for = cache(Basis)


@compiled
def _multiply(a: Array, b: Array, targets: Array, out: Array) -> None:
    left, right = np.zeros(LANES), np.zeros((len(b), LANES))
    total, used = np.empty((len(out), LANES)), np.empty(len(b), np.bool_)
    for first in range(0, a.shape[1], LANES):
        count = min(LANES, a.shape[1] - first)
        total.fill(0)
        for j in range(len(b)):
            used[j] = False
            for lane in range(count):
                right[j, lane] = b[j, first + lane]
                used[j] |= right[j, lane] != 0
        for i in range(len(a) - 1, -1, -1):  # the small terms first, so they round least
            needed = False
            for lane in range(count):
                left[lane] = a[i, first + lane] / targets.shape[2]
                needed |= left[lane] != 0
            for j in range(len(b) if needed else 0):
                for turn in range(targets.shape[2] if used[j] else 0):
                    target = np.uint64(targets[i, j, turn])
                    for lane in range(LANES):
                        total[target, lane] += left[lane] * right[j, lane]
        for k in range(len(out)):
            for lane in range(count):
                out[k, first + lane] = total[k, lane]
