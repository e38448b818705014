"""Problems in several inputs: the trial solution with N piecewise, on cells.

The error is estimated by going on with more features and on other points: the first step of that
is the linearised equation with the residual as its source. The corrected solution is returned.
"""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from pinncc.runtime.features import Features, RememberedFeatures
from pinncc.runtime.pieces import OutputLayer, Patches
from pinncc.solving.mosaic import Fit, Mosaic, Undefined, gauss_newton
from pinncc.solving.slabs import Covering
from pinncc.solving.task import (
    BEYOND_FLOAT64,
    EPSILON,
    Outcome,
    Refusal,
    Task,
    failed,
    gentle_slope,
)

# The polynomial degree that a cell's features match: this much, plus so much for each digit.
DEGREES = {2: (10.5, 1.2), 3: (6, 1.25), 4: (5, 0.8)}
MOST_FEATURES = 900
CHECK_FEATURES = 1.5  # times as many, for the error estimate
WEAKEST = 1e-12
FIRST_TARGET, TIGHTEST_TARGET = 0.05, 1e-13  # for the local errors; the first is a part of tol
ORDINARY_AMPLIFICATION = 100  # with this, the size of the rows is about that of the error


def _layer(task: Task, wider: float) -> OutputLayer:
    model, inputs = task.model, len(task.model.variables)
    base, per_digit = DEGREES[inputs]
    degree = base + per_digit * min(12, max(3, -math.log10(task.tolerance)))
    width = min(MOST_FEATURES, math.comb(round(degree) + inputs, inputs))
    hidden = model.equations.hidden or (width,)
    hidden = (*hidden[:-1], math.ceil(wider * hidden[-1]))
    degree = (hidden[-1] * math.factorial(inputs)) ** (1 / inputs) - (inputs - 1) / 2
    slope = gentle_slope(max(2, degree), WEAKEST)
    features = RememberedFeatures.gentle(
        inputs, hidden, model.equations.input_skip, slope, task.seed
    )
    return OutputLayer(model, features)


def _unchecked(slabs: list[Fit]) -> Outcome:
    features = slabs[0].mosaic.layer.features
    patches = tuple(patch for fit in slabs for patch in fit.mosaic.patches)
    sizes = np.max([fit.mosaic.sizes for fit in slabs], axis=0)
    surface = Patches(Features(features.layers, features.input_skip), patches)
    return Outcome(surface, np.full(len(sizes), np.inf), sizes)


def _corrected(covering: Covering, layer: OutputLayer) -> Outcome:
    """Each wider slab goes on from the wider one before, so errors are carried along."""
    task, slabs, errors = covering.task, list[Fit](), np.zeros(len(covering.sizes))
    for coarse in covering.slabs:
        behind, cells = slabs[-1].mosaic if slabs else None, coarse.mosaic.cells
        start = Mosaic.fitted(task, layer, cells, behind, coarse.mosaic, ridge=1e-11)
        fine = gauss_newton(start, coarse.scales, covering.target / 10)
        places = [(k, fine.mosaic.spread(k, 4)) for k in range(len(cells))]
        gaps = [abs(fine.mosaic.values(*at) - coarse.mosaic.values(*at)) for at in places]
        # If the rows fell only by a ratio q, then q / (1 - q) of the correction is still to come.
        ratio = min(0.9, fine.local.max() / (coarse.local.max() + 1e-300))
        correction = np.hstack(gaps).max(axis=1) * max(1, ratio / (1 - ratio))
        unexplained = fine.local.max() * max(1, fine.amplification / ORDINARY_AMPLIFICATION)
        errors = np.maximum(errors, correction + (unexplained + 100 * EPSILON) * fine.scales)
        slabs.append(fine)
    outcome = _unchecked(slabs)
    return replace(outcome, errors=errors if outcome.sizes.any() or unexplained else 0 * errors)


def _passes(task: Task) -> Outcome:
    layer, wider = _layer(task, 1), _layer(task, CHECK_FEATURES)
    covering = Covering(
        task,
        layer,
        max(TIGHTEST_TARGET, FIRST_TARGET * task.tolerance),
        np.zeros(len(task.model.unknowns)),
    )
    best, earlier, stalls = None, None, 0
    try:
        while True:
            covering.cover(earlier)
            outcome = _corrected(covering, wider)
            if outcome.relative_error <= task.tolerance:
                return outcome
            stalls += best is not None and outcome.relative_error > best.relative_error / 2
            best = min(best or outcome, outcome, key=lambda attempt: attempt.relative_error)
            reached = max(fit.local.max() for fit in covering.slabs)
            if covering.singular_place:
                raise Refusal(
                    f"the solution jumps or is singular near {covering.singular_place}, as where "
                    "conditions disagree at a corner; if so, smooth the data there"
                )
            if stalls > 2 or covering.target == TIGHTEST_TARGET:
                raise Refusal(
                    "the error no longer falls: the problem amplifies it, or float64 limits it"
                )
            target = reached * np.clip(0.3 * task.tolerance / outcome.relative_error, 1e-3, 0.5)
            earlier = covering.slabs[0].mosaic
            covering = Covering(task, layer, max(target, TIGHTEST_TARGET), outcome.sizes)
    except Refusal as refusal:
        failure = refusal.cause
        if refusal.located and covering.slabs:
            failure += f", with the largest error arising near {covering.worst_place}"
    except (Undefined, np.linalg.LinAlgError):
        failure = "the equations are undefined or singular for the current solution; pass a guess"
    best = best or (_unchecked(covering.slabs) if covering.slabs else None)
    return replace(best, failure=failure) if best else failed(task, failure)


def solve_patchwork(task: Task) -> Outcome:
    # The blocks are too small for BLAS threads, which would only fight over the cores.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        if task.tolerance < TIGHTEST_TARGET:
            outcome = _passes(replace(task, tolerance=1e-10))
            return replace(outcome, failure=outcome.failure or BEYOND_FLOAT64)
        return _passes(task)
