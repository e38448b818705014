"""Runs the stages of a recipe, and explains a loss that is not finite."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pinncc.errors import NotConverged, UsageError
from pinncc.runtime.domain import spelled
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.monitor import Diverged, Monitor, Progress
from pinncc.runtime.objective import Objective
from pinncc.runtime.optimisers.adam import Batches, run_adam
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import LBFGS, Adam, LevenbergMarquardt, Stage
from pinncc.runtime.tables import run_on_table
from pinncc.runtime.true_error import Reference


def checked_stages(stages: Sequence[object]) -> list[Stage]:
    for stage in stages:
        if not isinstance(stage, Adam | LBFGS | LevenbergMarquardt):
            raise UsageError(
                f"a stage is Adam(...), LBFGS(...) or LevenbergMarquardt(...), not {stage!r}"
            )
    return [stage for stage in stages if isinstance(stage, Stage)] or [Adam()]


def driver(
    stage: Stage, objective: Objective, batches: Batches | None
) -> Callable[[Monitor], None]:
    """Refuses now a stage that cannot run, so that no earlier stage is trained in vain."""
    if isinstance(stage, Adam):
        return partial(run_adam, stage, objective, batches=batches)
    # These import scipy, which is slow to load.
    if isinstance(stage, LBFGS):
        from pinncc.runtime.optimisers.lbfgs import run_lbfgs

        return partial(run_lbfgs, stage, objective)
    from pinncc.runtime.optimisers.marquardt import LeastSquares, run_marquardt

    assert isinstance(stage, LevenbergMarquardt)
    return partial(run_marquardt, stage, LeastSquares(objective))


def error_below(target: float, model: Model, parameters: Array) -> Callable[[Progress], bool]:
    if not model.exact_unknowns:
        raise UsageError("stop_error is measured against `exact`, which this problem does not give")
    reference = Reference(model, parameters)
    return lambda progress: bool(abs(reference.errors(progress.solution.surface)).max() <= target)


def run_stages(
    model: Model,
    drivers: Sequence[Callable[[Monitor], None]],
    objective: Objective,
    monitor: Monitor,
) -> Solution:
    try:
        if not math.isfinite(monitor.loss):
            cause = _undefined_place(model, objective, monitor.weights)
            raise NotConverged(
                f"the loss is not finite for the starting weights: {cause}", monitor.solution()
            )
        for run in drivers:
            if not monitor.stopped:
                run(monitor)
    except Diverged:
        raise NotConverged(
            f"the loss stopped being finite at step {monitor.step:,}. The solution may "
            "have left the "
            "range where the equation is defined; try a lower lr",
            monitor.solution(),
        ) from None
    finally:
        monitor.close()
    return monitor.solution()


def _undefined_place(model: Model, objective: Objective, weights: Array) -> str:
    for place, table in zip(objective.places, objective.tables, strict=True):
        residuals = run_on_table(
            place.term.evaluator, place.term, table, weights.astype(objective.dtype)
        )
        finite = np.isfinite(residuals).all(axis=0).ravel()
        if not finite.all():
            what = "the equation" if place.term.is_interior else "a condition"
            return (
                f"{what} is undefined at "
                f"{spelled(place.points[:, finite.argmin()], model.variables)}"
            )
    return f"the squared residuals overflow {objective.dtype}"
