"""Runs the stages of a job, and explains a loss that is not finite."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pinncc.errors import NotConverged, UsageError
from pinncc.runtime.checkpoint import Checkpoint
from pinncc.runtime.domain import spelled
from pinncc.runtime.job import Job
from pinncc.runtime.monitor import Diverged, Monitor
from pinncc.runtime.objective import CpuObjective, Objective
from pinncc.runtime.optimisers.adam import Batches, run_adam
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import LBFGS, Adam, Stage
from pinncc.runtime.tables import run_on_table


def _objective(job: Job, threads: int | None) -> Objective:
    if job.device == "cpu":
        return CpuObjective(job, threads)
    from pinncc.runtime.cuda.objective import CudaObjective

    return CudaObjective(job)


def _driver(
    stage: Stage, objective: Objective, batches: Batches | None
) -> Callable[[Monitor], None]:
    """Refuses now a stage that cannot run, so that no earlier stage is trained in vain."""
    if isinstance(stage, Adam):
        return partial(run_adam, stage, objective, batches=batches)
    # These import scipy, which is slow to load.
    if isinstance(stage, LBFGS):
        from pinncc.runtime.optimisers.lbfgs import run_lbfgs

        return partial(run_lbfgs, stage, objective)
    if objective.job.device != "cpu":
        raise UsageError("LevenbergMarquardt runs on the CPU only; go on there with start=")
    from pinncc.runtime.optimisers.marquardt import LeastSquares, run_marquardt

    return partial(run_marquardt, stage, LeastSquares(objective))


def train(job: Job) -> Solution:
    checkpoint = Checkpoint(job)
    objective = _objective(job, checkpoint.threads)
    batches = Batches(objective, job.batch) if job.batch else None
    drivers = [_driver(stage, objective, batches) for stage in job.stages]
    monitor = Monitor(job.weights, job.solution, job.listeners, job.steps, job.settings.progress)
    monitor.loss = objective.loss_and_gradient(job.weights)[0]
    try:
        if not math.isfinite(monitor.loss):
            raise NotConverged(
                f"the loss is not finite for the starting weights: {_undefined_place(job)}",
                monitor.solution(),
            )
        with checkpoint.following(monitor, objective.threads):
            while monitor.stage < len(drivers) and not monitor.stopped:
                drivers[monitor.stage](monitor)
                monitor.finish_stage()
        if monitor.stopped and batches:
            monitor.loss = objective.loss_and_gradient(monitor.weights)[0]
    except Diverged:
        raise divergence(monitor.solution()) from None
    finally:
        monitor.close()
    return monitor.solution()


def divergence(best: Solution) -> NotConverged:
    return NotConverged(
        f"the loss stopped being finite at step {len(best.history):,}. The solution may have left "
        "the range where the equation is defined; try a lower lr",
        best,
    )


def _undefined_place(job: Job) -> str:
    for place, table in zip(job.places, job.tables(), strict=True):
        term = place.term
        residuals = run_on_table(term.evaluator, term, table, job.weights.astype(job.dtype))
        finite = np.isfinite(residuals).all(axis=0).ravel()
        if not finite.all():
            where = spelled(place.points[:, finite.argmin()], job.model.variables)
            return (
                f"{'the equation' if term.is_interior else 'a condition'} is undefined at {where}"
            )
    return f"the squared residuals overflow {job.dtype}"
