"""Where Newton's method starts on a boundary-value problem."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.polynomial import legendre

from pinncc.runtime.memory import Array
from pinncc.solving.task import Function, Task


def guesses(task: Task) -> Iterator[Function]:
    """The user's; or the polynomial of lowest degree that meets the linear conditions, and that
    plus a constant, since many equations are singular at 0."""
    if task.guess is not None:
        yield task.guess
    elif task.model.equations.linear:
        yield lambda points: np.zeros((len(task.model.unknowns), points.shape[1]))
    else:
        series = _simplest_series(task)
        for offset in (0, 1):
            yield partial(_evaluated, task, series, offset)


def _evaluated(task: Task, series: Array, offset: float, points: Array) -> Array:
    [(low, high)] = task.model.domain.box
    return np.asarray(offset + legendre.legval((2 * points[0] - low - high) / (high - low), series))


def _simplest_series(task: Task) -> Array:
    """Legendre coefficients [degree][unknown], each degree a thousand times more costly."""
    equations, [(low, high)] = task.model.equations, task.model.domain.box
    linear = [condition for condition in equations.conditions if condition.linear]
    cheapness = 1e-3 ** np.arange(2 * max(equations.orders)[0] + 1)
    blocks = np.zeros((len(linear), len(equations.orders), len(cheapness)))
    side = np.zeros(len(linear))
    for row, condition in enumerate(linear):
        [side[row]], slopes = condition((), task.parameters, [0.0] * len(condition.jets))
        for (unknown, (order,), [(_, place)]), slope in zip(condition.jets, slopes, strict=True):
            series = legendre.legder(np.diag(cheapness), order, 2 / (high - low))
            blocks[row, unknown] += slope * _evaluated(task, series, 0, np.array([place]))
    matrix = blocks.reshape(len(linear), len(equations.orders) * len(cheapness))
    weights = 1 / (abs(matrix).max(axis=1, initial=0) + 1e-150)
    scaled = np.nan_to_num(matrix * weights[:, None]), np.nan_to_num(-side * weights)
    return np.asarray((np.linalg.lstsq(*scaled)[0].reshape(blocks.shape[1:]) * cheapness).T)
