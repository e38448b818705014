"""The loss of a problem in 100-digit arithmetic, sharing no derivative with the compiler.

The network is written out plainly, and every derivative is a difference quotient, which at this
precision is exact to far more than 16 digits.
"""

import math
from itertools import pairwise, product

import mpmath as mp
import numpy as np
import sympy as sp

from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import lowered
from pinncc.symbolic.symbols import COORDINATES, NETWORK, PREACTIVATION, SCALAR, jets_in, parameter
from pinncc.trial.trial import build_trial

DIGITS = 100
STEP = "1e-10"


def _function(arguments, expression):
    extra = {"Where": lambda test, chosen, otherwise: chosen if test > 0 else otherwise}
    plain = {symbol: sp.Symbol(f"a{k}") for k, symbol in enumerate(arguments)}
    body = lowered(exactly(expression)).xreplace(plain)
    return sp.lambdify(list(plain.values()), body, [extra, "mpmath"])


def difference(function, point, orders):
    """A central difference, with an error of STEP squared."""
    total, step = 0, mp.mpf(STEP)
    for picks in product(*(range(order + 1) for order in orders)):
        weight = math.prod((-1) ** j * math.comb(n, j) for n, j in zip(orders, picks, strict=True))
        shifts = (step * (n - 2 * j) / 2 for n, j in zip(orders, picks, strict=True))
        total += weight * function(tuple(p + s for p, s in zip(point, shifts, strict=True)))
    return total / step ** sum(orders)


class Oracle:
    def __init__(self, problem):
        self.statement = statement = problem.statement
        self.trial = build_trial(statement)
        self.layers = (statement.inputs, *statement.hidden, self.trial.count(NETWORK))
        self.activation = _function([PREACTIVATION], statement.activation)
        self.known = [
            *COORDINATES[: statement.inputs],
            *map(parameter, range(len(statement.defaults))),
        ]
        self.unknowns = [self._compiled(expression) for expression in self.trial.expressions]

    def _compiled(self, expression):
        jets = jets_in(expression)
        return jets, _function([*self.known, *jets], expression)

    def _network(self, weights, point):
        box = [[mp.mpf(sp.N(end, DIGITS)) for end in ends] for ends in self.statement.box]
        values = inputs = [(2 * p - a - b) / (b - a) for p, (a, b) in zip(point, box, strict=True)]
        start = 0
        for layer, (n, m) in enumerate(pairwise(self.layers), start=1):
            rows = (weights[start + j * n : start + (j + 1) * n] for j in range(m))
            values = [
                mp.fdot(row, values) + weights[start + m * n + j] for j, row in enumerate(rows)
            ]
            start += (n + 1) * m
            if layer < len(self.layers) - 1:
                skip = sum(inputs) if self.statement.input_skip and layer == 1 else 0
                values = [self.activation(value) + skip for value in values]
        return values, weights[start:]

    @staticmethod
    def _moved(point, site):
        return tuple(
            mp.mpf(sp.N(dict(site)[a], DIGITS)) if a in dict(site) else p
            for a, p in enumerate(point)
        )

    def unknown(self, weights, index, point):
        jets, function = self.unknowns[index]
        passes = [self._network(weights, self._moved(point, jet.site)) for jet in jets]
        values = [
            both[jet.family == SCALAR][jet.index] for jet, both in zip(jets, passes, strict=True)
        ]
        return function(*point, *map(mp.mpf, self.statement.defaults), *values)

    def residual(self, relation):
        """A function of the weights and a point."""
        jets, function = self._compiled(relation.residual)

        def evaluate(weights, point):
            values = [
                difference(
                    lambda p, jet=jet: self.unknown(weights, jet.index, p),
                    self._moved(point, jet.site),
                    jet.orders,
                )
                for jet in jets
            ]
            return function(*point, *map(mp.mpf, self.statement.defaults), *values)

        return evaluate

    def mean_square(self, relations, points):
        residuals = [self.residual(relation) for relation in relations]
        exact_points = [tuple(map(mp.mpf, point)) for point in np.asarray(points).tolist()]
        return lambda w: sum(r(w, p) ** 2 for r in residuals for p in exact_points) / len(points)


def value_and_slope(function, weights, direction):
    """The value at the weights, and the derivative along the direction."""
    with mp.workdps(DIGITS):
        step = mp.mpf(STEP)
        ahead, behind = (
            function(
                [
                    mp.mpf(w) + s * mp.mpf(d)
                    for w, d in zip(weights.tolist(), direction.tolist(), strict=True)
                ]
            )
            for s in (step, -step)
        )
        return float((ahead + behind) / 2), float((ahead - behind) / (2 * step))


def assert_matches(loss, gradient, reference, weights, tolerance=1e-10):
    direction = np.random.default_rng(1).normal(size=len(weights))
    value, slope = value_and_slope(reference, weights.astype(float), direction)
    assert abs(loss - value) <= tolerance * value
    assert abs(gradient @ direction - slope) <= tolerance * np.linalg.norm(gradient)
