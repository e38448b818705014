"""scipy's L-BFGS-B on the compiled gradient."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from pinncc.runtime.memory import Array
from pinncc.runtime.monitor import Monitor
from pinncc.runtime.objective import Objective
from pinncc.runtime.stages import LBFGS

REPORT_STEPS = 10
MEMORY = 30  # pairs of vectors


def run_lbfgs(stage: LBFGS, objective: Objective, monitor: Monitor) -> None:
    """With no tolerances, scipy stops only when a line search fails. Then it starts afresh."""
    first = monitor.step

    def scaled(weights: Array, unit: float) -> tuple[float, Array]:
        loss, gradient = objective.loss_and_gradient(weights)
        if not (math.isfinite(loss) and np.isfinite(gradient).all()):
            return 2.0, np.zeros(len(weights))  # worse than the start, so the search backs off
        monitor.offer(weights, loss)
        return loss / unit, gradient.astype(float) / unit

    def after_step(intermediate_result: Any) -> None:
        monitor.record([intermediate_result.fun * start])
        if (monitor.step - first) % REPORT_STEPS == 0:
            monitor.report()
        if monitor.stopped:
            raise StopIteration

    start = math.inf
    # scipy's small products gain nothing from BLAS threads, whose spinning would take our cores.
    with threadpool_limits(1, "blas"):
        while (
            0 < monitor.loss < start
            and not monitor.stopped
            and (left := first + stage.steps - monitor.step)
        ):
            start = monitor.loss
            options = {
                "maxiter": left,
                "maxfun": 100 * left,
                "maxcor": MEMORY,
                "ftol": 0,
                "gtol": 0,
                "maxls": 50,
            }
            minimize(
                scaled,
                monitor.weights,
                (start,),
                "L-BFGS-B",
                True,
                callback=after_step,
                options=options,
            )
    if (monitor.step - first) % REPORT_STEPS:
        monitor.report()
