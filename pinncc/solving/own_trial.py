"""Puts the user's own phi and lift into a solution with one input.

Windows find the function. Here its output weights are found again for u = lift + phi * N, on
pieces that are halved until they reproduce it; what they miss is added to the estimate.
"""

from dataclasses import replace

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebpts2

from pinncc import limits
from pinncc.runtime.pieces import OutputLayer, Patch, Patches, Sample, Windows
from pinncc.solving.fitting import fitted_patch
from pinncc.solving.task import EPSILON, Outcome, Task, worst_ratio

FIT_POINTS, CHECK_POINTS = 40, 57
SHORTEST = 1e-9  # piece, as a part of the domain


def with_own_trial(task: Task, outcome: Outcome, start: float | None) -> Outcome:
    """On the windows at `start`, or on all of them if there is none."""
    windows, model = outcome.surface, task.model
    assert isinstance(windows, Windows)
    layer, unknowns = OutputLayer(model, windows.features), range(len(model.unknowns))
    spare = max(task.tolerance - outcome.relative_error, 32 * EPSILON)
    waiting = [box for [box] in windows.boxes if start is None or start in box]
    patches, missed = list[Patch](), np.zeros(len(unknowns))
    while waiting:
        low, high = box = waiting.pop()
        fit, check = (
            ((low + high + (high - low) * s) / 2).clip(low, high)[None]
            for s in (chebpts1(FIT_POINTS), chebpts2(CHECK_POINTS))
        )
        wanted, truth = (windows.derivative(model, task.parameters, (0,), x) for x in (fit, check))
        patch = fitted_patch(task, layer, box[None], fit, wanted)
        sample = Sample(layer, model.readings[0], task.parameters, patch.scaling, check)
        gaps = 1.5 * abs(sample.values(patch.weights) - truth).max(axis=1)
        room = (
            high - low > SHORTEST * np.ptp(windows.edges)
            and len(patches) + len(waiting) < limits.LINKED_STATES
        )
        if not worst_ratio(gaps, outcome.sizes) <= spare and room:
            halves = [np.array([low, (low + high) / 2]), np.array([(low + high) / 2, high])]
            waiting += [half for half in halves if start is None or start in half]
        else:
            patches.append(patch)
            missed = np.maximum(missed, gaps)
    surface = Patches(windows.features, tuple(patches), None if start is None else windows)
    result = replace(outcome, surface=surface, errors=outcome.errors + missed)
    if result.relative_error <= task.tolerance:
        return result
    return replace(
        result,
        failure="the given phi and lift cannot represent the solution so closely; leave them out",
    )
