"""Puts the user's own phi and lift into a solution with one input.

Windows find the function. Here its output weights are found again for u = lift + phi * N, on
pieces that are halved until they reproduce it; what they miss is added to the estimate.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebpts2
from scipy.linalg.blas import dtrsv

from pinncc import limits
from pinncc.runtime.features import Features
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.pieces import OutputLayer, Patch, Patches, Sample, Windows
from pinncc.runtime.tables import Scaling
from pinncc.solving.fitting import with_ridge
from pinncc.solving.task import EPSILON, Outcome, Task, worst_ratio
from pinncc.solving.window_space import taylor_basis, window_basis

FIT_POINTS = 40
NODES = (1 + np.append(chebpts1(FIT_POINTS), chebpts2(37))) / 2  # the later ones only check
RIDGE = 1e-15  # relative; keeps weights from growing until rounding swamps what they add
SHORTEST = 1e-9  # piece, as a part of the domain


class _Piece:
    """The least-squares problem on a box. It is kept, since sweeps and fits meet it again."""

    def __init__(
        self,
        model: Model,
        features: Features,
        ends: tuple[float, float],
        units: tuple[float, ...],
        parameters: tuple[float, ...],
    ) -> None:
        self.box, layer = np.sort([ends]), OutputLayer(model, features)
        self.points = (ends[0] * (1 - NODES) + ends[1] * NODES).clip(*self.box[0])[None]
        self.scaling, self._units = Scaling.of_box(self.box), np.array(units)[:, None]
        sample = Sample(layer, model.reading((0,)), np.array(parameters), self.scaling, self.points)
        self._matrix = np.array([sample.matrix([(k, (0,), 1)]) for k in range(len(units))])
        rows = self._matrix[:, :FIT_POINTS] * self._units[..., None]
        stacked, self._sizes = with_ridge(layer, list(np.nan_to_num(rows)), RIDGE)
        basis, triangle = np.linalg.qr(stacked)
        self._basis, self._triangle = basis[: -layer.size], np.asfortranarray(triangle)

    def fitted(self, values: Array) -> tuple[Patch, Array]:
        """For values less the lift. Also returns what each unknown misses them by."""
        side = (values[:, :FIT_POINTS] * self._units).ravel() @ self._basis
        weights = dtrsv(self._triangle, side) / self._sizes
        return Patch(self.box, self.scaling, weights), abs(self._matrix @ weights - values).max(
            axis=1
        )


_piece = lru_cache(maxsize=32)(_Piece)


@lru_cache(maxsize=32)
def _window_tables(
    model: Model, features: Features, first: float, last: float
) -> tuple[Array, Array]:
    """At the nodes between two fractions of a window: its Taylor terms, and each f^k * feature."""
    fractions, orders = first + (last - first) * NODES, [k for (k,) in model.equations.orders]
    jets = features.jets(model.reading((0,)), 2 * fractions[None] - 1)
    return taylor_basis(fractions, max(orders), 0).T, np.array(
        [window_basis(jets, fractions, k, 0) for k in orders]
    )


def with_own_trial(task: Task, outcome: Outcome, start: float | None) -> Outcome:
    """On the windows at `start`, or on all of them if there is none."""
    windows, model = outcome.surface, task.model
    assert isinstance(windows, Windows)
    [(low, high)], spare = (
        model.domain.box,
        max(task.tolerance - outcome.relative_error, 32 * EPSILON),
    )
    # Only trainable scalars couple the unknowns, and only their polynomials hold parameters.
    coupled = any(orders is None for *_, orders, _ in model.reading((0,)).entries)
    units = tuple(1 / np.maximum(outcome.sizes, 1e-150)) if coupled else (1.0,) * len(outcome.sizes)
    parameters = tuple(task.parameters) if coupled else model.defaults
    spans = enumerate(zip(windows.starts.tolist(), windows.ends.tolist(), strict=True))
    waiting = [(k, ends, (0.0, 1.0)) for k, ends in spans if start in (None, ends[0])]
    patches, missed = list[Patch](), np.zeros(len(units))
    while waiting:
        k, (a, b), (first, last) = waiting.pop()
        taylor, network = _window_tables(model, windows.features, first, last)
        values = windows.taylor[k] @ taylor + (network @ windows.weights[k, :, :, None])[..., 0]
        piece = _piece(model, windows.features, (a, b), units, parameters)
        patch, gaps = piece.fitted(values - task.lift(piece.points))
        room = (
            abs(b - a) > SHORTEST * (high - low)
            and len(patches) + len(waiting) < limits.LINKED_STATES
        )
        if not worst_ratio(1.5 * gaps, outcome.sizes) <= spare and room:
            middle, half = (a + b) / 2, (first + last) / 2
            halves = [(k, (a, middle), (first, half)), (k, (middle, b), (half, last))]
            waiting += halves if start is None else halves[:1]
        else:
            patches.append(patch)
            missed = np.maximum(missed, 1.5 * gaps)
    surface = Patches(windows.features, tuple(patches), None if start is None else windows)
    result = Outcome(surface, outcome.errors + missed, outcome.sizes)
    if result.relative_error <= task.tolerance:
        return result
    failure = "the given phi and lift cannot represent the solution so closely; leave them out"
    return replace(result, failure=failure)
