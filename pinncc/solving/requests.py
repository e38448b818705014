"""`solve` as users call it, and the error estimate of a trained solution."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pinncc.errors import UsageError
from pinncc.runtime import clock
from pinncc.runtime.collocation import real_array
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.solution import Solution
from pinncc.runtime.true_error import measuring_grid
from pinncc.solving.strategy import solve_task
from pinncc.solving.task import Task, worst_ratio

TIME_LIMIT = 120.0


def default_tolerance(model: Model) -> float:
    return 1e-8 if len(model.variables) == 1 else 1e-4


def as_guess(guess: Any, model: Model) -> Callable[[Array], Array] | None:
    """The user's function, on points [axis][point] and with a row for each unknown."""
    if guess is None:
        return None
    if not callable(guess):
        raise UsageError(f"guess must be a solution or a function of the variables, not {guess!r}")

    def values(points: Array) -> Array:
        found, unknowns = guess(*points), len(model.unknowns)
        several = unknowns > 1 or (isinstance(found, tuple | list) and len(found) == 1)
        try:
            rows = [
                np.broadcast_to(real_array(row, "guess"), points.shape[1:])
                for row in (found if several else [found])
            ]
        except (TypeError, ValueError):
            rows = []
        if len(rows) != unknowns or not np.isfinite(rows).all():
            raise UsageError(
                f"guess must give finite values of {', '.join(model.unknowns)} on the whole domain"
            )
        return np.array(rows)

    return values


def estimate_error(solution: Solution) -> Array:
    """Gauss-Newton goes on from the solution until it is far more accurate. The distance covered
    is the error: its first step is the linearised equation with the residual as its source."""
    model, parameters = solution.model, solution.parameter_values
    points, plain = measuring_grid(model.domain)[0], (0,) * len(model.variables)
    own = solution.surface.derivative(model, parameters, plain, points)
    estimate, tolerance = np.full(len(own), np.inf), default_tolerance(model) ** 0.75
    deadline = clock.now() + TIME_LIMIT
    while tolerance > 1e-14:
        outcome = solve_task(
            Task(model, parameters, tolerance, as_guess(solution, model), 0, deadline)
        )
        if outcome.surface is None or not np.isfinite(outcome.errors).all():
            break
        distance = abs(own - outcome.surface.derivative(model, parameters, plain, points)).max(
            axis=1
        )
        estimate = np.minimum(estimate, distance + outcome.errors)
        if outcome.failure or worst_ratio(outcome.errors, distance) < 0.3:
            break
        tolerance = min(tolerance, outcome.relative_error) / 30
    return estimate
