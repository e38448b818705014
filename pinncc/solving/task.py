"""One call of `solve`: what is asked for, and what a strategy gives back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pinncc.runtime import clock
from pinncc.runtime.domain import spelled
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.pieces import Surface

Function = Callable[[Array], Array]  # from points [axis][point] to [unknown][point]

LAYER_STIFFNESS = 12  # decay lengths that the piece at a layer may span
BEYOND_FLOAT64 = "that is more than float64 can give for this problem"
EPSILON = float(np.finfo(float).eps)
SCAN_POINTS = 4097  # at which landmarks are searched for a change of sign
NOT_UNIQUE = (
    "the problem has no unique solution: its linearisation is singular, as with Neumann conditions "
    "that leave a constant free, or at a resonance"
)


class Refusal(Exception):
    """Ends a strategy early, with the cause. If `located`, the worst place is worth adding."""

    def __init__(self, cause: str, located: bool = False) -> None:
        self.cause, self.located = cause, located


@dataclass(frozen=True, eq=False)
class Task:
    model: Model
    parameters: Array
    tolerance: float
    guess: Function | None
    seed: int
    deadline: float

    @property
    def out_of_time(self) -> bool:
        return clock.now() > self.deadline

    def require_time(self) -> None:
        if self.out_of_time:
            raise Refusal("the time limit was reached", located=True)

    def lift(self, points: Array) -> Array:
        """[unknown][point]."""
        offsets = self.model.reading((0,) * len(points)).trial(points, self.parameters)
        return np.array([own + 0 * points[0] for own in offsets[: len(self.model.unknowns)]])

    def place(self, point: Array | float) -> str:
        return spelled(np.atleast_1d(point), self.model.variables, digits=6)

    @cached_property
    def edges(self) -> list[Array]:
        """For each axis: its ends, the planes of conditions, and the roots of the landmarks."""
        model = self.model
        found = [set(ends) for ends in model.domain.box]
        for site in (site for condition in model.equations.conditions for site in condition.sites):
            for axis, location in site:
                found[axis].add(location)
        for axis in set(model.equations.landmark_axes):
            for root in self._roots(axis):
                if all(
                    abs(root - other) > 64 * EPSILON * max(abs(root), abs(other), 1e-290)
                    for other in found[axis]
                ):
                    found[axis].add(root)
        return [np.array(sorted(edges)) for edges in found]

    def _roots(self, axis: int) -> list[float]:
        model, (low, high) = self.model, self.model.domain.box[axis]
        chosen = [k for k, own in enumerate(model.equations.landmark_axes) if own == axis]

        def positive(places: Array) -> Array:
            with np.errstate(all="ignore"):
                values = model.equations.landmarks(
                    np.array([places] * len(model.variables)), self.parameters
                )
            return np.array([values[k] > 0 for k in chosen])

        line = np.linspace(low, high, SCAN_POINTS)
        line[[0, -1]] += np.array([1, -1]) * max(
            EPSILON * (high - low), 64 * EPSILON * max(abs(low), abs(high))
        )
        signs = positive(line)
        marks, cells = np.nonzero(signs[:, 1:] != signs[:, :-1])
        before, after, each = line[cells], line[cells + 1], np.arange(len(cells))
        while (
            len(cells)
            and (after - before > EPSILON * np.maximum(abs(after), 1e-9 * (high - low))).any()
        ):
            lines = np.linspace(before, after, 129, axis=1)
            crossed = (positive(lines)[marks, each] != signs[marks, cells][:, None]).argmax(axis=1)
            before, after = lines[each, crossed - 1], lines[each, crossed]
        return [float(root) for root in after]


@dataclass(frozen=True, eq=False)
class Outcome:
    surface: Surface | None
    errors: Array  # the estimated max absolute error of each unknown
    sizes: Array  # its max absolute value
    failure: str | None = None

    @property
    def relative_error(self) -> float:
        return worst_ratio(self.errors, self.sizes)


def worst_ratio(errors: Array, sizes: Array) -> float:
    """An unknown that is exactly 0 with no error is exact."""
    worst = 0.0
    for error, size in zip(errors.tolist(), sizes.tolist(), strict=True):
        if error:
            worst = max(worst, error / size if size > 0 and error == error else np.inf)
    return worst


def gentle_slope(degree: float, weakest: float) -> float:
    """Features of this slope hold polynomials of this degree with about that singular value."""
    return float(4 * weakest ** (1 / degree))


def layer_edges(end: float, inner: float, stiffness: float) -> list[float]:
    """Edges that close in on a possible layer at `end`, in a piece of so many decay lengths.

    Until a layer is resolved, its error spreads over all pieces and gives no hint of where to cut.
    """
    if not stiffness > 8 * LAYER_STIFFNESS:
        return []
    levels = min(25, math.ceil(math.log(stiffness / LAYER_STIFFNESS, 3)))
    return [end + (inner - end) / 3**level for level in range(1, levels + 1)]


def failed(task: Task, reason: str) -> Outcome:
    unknown = np.full(len(task.model.unknowns), np.inf)
    return Outcome(None, unknown, np.ones(len(unknown)), reason)
