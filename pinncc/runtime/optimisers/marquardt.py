"""Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from pinncc import limits
from pinncc.errors import UsageError
from pinncc.runtime.memory import Array
from pinncc.runtime.monitor import Monitor
from pinncc.runtime.objective import Objective
from pinncc.runtime.stages import Stage
from pinncc.runtime.tables import run_on_table

PROBE = 0.1  # the fraction of a step at which the residuals' curvature is read
LARGEST_BEND = 0.75  # a step whose acceleration is larger than this part of it is too long
TRIES = 40  # of more damping, before no step counts as possible
BLOCK_NUMBERS = 2**17  # of the Jacobian, computed and transposed while in cache


class LeastSquares:
    """The loss as the squared length of one vector."""

    def __init__(self, objective: Objective) -> None:
        self.dtype, self.size = objective.job.dtype, objective.job.model.layout.size
        self.parts = list(zip(objective.job.places, objective.tables, strict=True))
        if any(place.term.is_peak for place in objective.job.places):
            raise UsageError(
                "LevenbergMarquardt needs a sum of squares, so it cannot be used with lipschitz"
            )
        self.rows = sum(
            place.term.residuals * table.columns[:, 0].size for place, table in self.parts
        )
        if (
            self.rows * self.size > limits.JACOBIAN_ENTRIES
            or min(self.rows, self.size) > limits.DENSE_SYSTEM
        ):
            raise UsageError(
                f"LevenbergMarquardt would need a Jacobian of {self.rows:,} x "
                f"{self.size:,}; the limit is "
                f"{limits.JACOBIAN_ENTRIES:,} entries, with one side at most "
                f"{limits.DENSE_SYSTEM:,}. "
                "Use fewer points or a smaller network"
            )
        self._kernels = [place.term.jacobian(self.size) for place in objective.job.places]

    def residuals(self, weights: Array) -> Array:
        weights = weights.astype(self.dtype)
        parts = (
            run_on_table(place.term.evaluator, place.term, table, weights)[:, :, 0]
            * np.sqrt(table.columns[:, 0])
            for place, table in self.parts
        )
        return np.concatenate([part.transpose(1, 0, 2).ravel() for part in parts], dtype=float)

    def jacobian(self, weights: Array) -> Array:
        weights, matrix, row = weights.astype(self.dtype), np.empty((self.rows, self.size)), 0
        for kernel, (place, table) in zip(self._kernels, self.parts, strict=True):
            lanes = table.columns.shape[2]
            tiles = max(1, BLOCK_NUMBERS // (self.size * lanes * place.term.residuals))
            for first in range(0, table.tiles, tiles):
                block = replace(table, columns=table.columns[first : first + tiles])
                rows = run_on_table(kernel, place.term, block, weights, self.size).transpose(
                    1, 0, 3, 2
                )
                out = matrix[row : row + rows.size // self.size].reshape(rows.shape)
                np.multiply(rows, np.sqrt(block.columns[:, None, 0, :, None]), out=out)
                row += rows.size // self.size
        return matrix


def _damped_inverse(jacobian: Array, gram: Array, damping: float) -> Callable[[Array], Array]:
    """r -> argmin |J v + r|^2 + damping |v|^2, through the smaller of J^T J and J J^T."""
    damped = gram.copy()
    damped.flat[:: len(gram) + 1] += damping
    factor = cho_factor(damped.T, overwrite_a=True, check_finite=False)
    if len(gram) == jacobian.shape[1]:
        return lambda r: -cho_solve(factor, jacobian.T @ r, check_finite=False)
    return lambda r: -jacobian.T @ cho_solve(factor, r, check_finite=False)


def run_marquardt(stage: Stage, problem: LeastSquares, monitor: Monitor) -> None:
    saved: dict[str, Any] = monitor.state or {"weights": monitor.weights, "damping": 0, "done": 0}
    weights, damping = saved["weights"], float(saved["damping"])
    residuals = problem.residuals(weights)
    for step in range(int(saved["done"]), stage.steps):
        jacobian = problem.jacobian(weights)
        gram = jacobian.T @ jacobian if problem.rows >= problem.size else jacobian @ jacobian.T
        damping = damping or 1e-2 * gram.diagonal().max()
        for _ in range(TRIES):
            with np.errstate(all="ignore"):
                trial = _accelerated_step(problem, weights, residuals, jacobian, gram, damping)
                if (
                    trial is not None
                    and (after := problem.residuals(trial)) @ after < residuals @ residuals
                ):
                    break
            damping *= 2
        else:
            return
        assert trial is not None
        weights, residuals, damping = trial, after, damping / 3
        loss = float(residuals @ residuals)
        monitor.offer(weights, loss)
        monitor.record([loss])
        monitor.pause({"weights": weights, "damping": damping, "done": step + 1}, reporting=True)
        if monitor.stopped:
            return


def _accelerated_step(
    problem: LeastSquares,
    weights: Array,
    residuals: Array,
    jacobian: Array,
    gram: Array,
    damping: float,
) -> Array | None:
    try:
        solve = _damped_inverse(jacobian, gram, damping)
    except LinAlgError:
        return None
    velocity = solve(residuals)
    ahead = problem.residuals(weights + PROBE * velocity)
    acceleration = solve(2 / PROBE * ((ahead - residuals) / PROBE - jacobian @ velocity))
    gentle = np.linalg.norm(acceleration) <= LARGEST_BEND * np.linalg.norm(velocity)
    return weights + velocity + acceleration / 2 if gentle else None
