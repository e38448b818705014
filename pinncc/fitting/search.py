"""Least squares over the parameters. Each residual is a `solve`, and so is each derivative."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from pinncc.errors import NotConverged
from pinncc.fitting.data import Data
from pinncc.runtime import clock
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.solving.strategy import solve_task
from pinncc.solving.task import Function, Task

MOST_STEPS = 150  # in one descent
NEAR_ZERO = 1e-3  # of a starting value; below this a parameter has no scale of its own
HORIZONS = (0.125, 0.25, 0.5)  # parts of the data that are fitted first
MAGNITUDES = 10.0 ** np.array([-6, -4, -3, -2, -1, 1, 2, 3, 4, 6])


@dataclass(frozen=True, eq=False)
class Minimum:
    values: Array  # of the estimated parameters
    residuals: Array
    jacobian: Array
    settled: bool

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)


@dataclass(frozen=True, eq=False)
class Search:
    model: Model
    sensitivity: Model
    data: Data
    sigma: Array  # [unknown][row]; NaN for what is left out
    start: Array  # of all parameters
    chosen: list[int]
    bounds: Array
    tolerance: float
    guess: Function | None
    deadline: float
    trial_seconds: float

    @property
    def used(self) -> Array:
        return np.asarray(~np.isnan(self.data.values + self.sigma))

    def sizes(self, values: Array) -> Array:
        return np.asarray(np.maximum(abs(values), NEAR_ZERO * _units(self.start[self.chosen])))

    def parameters(self, values: Array) -> Array:
        parameters = self.start.copy()
        parameters[self.chosen] = values.clip(*self.bounds)
        return parameters

    def _solved(self, model: Model, parameters: Array, guess: Function | None) -> Array | None:
        """[unknown][row]. A sensitivity that is 0 but for rounding can meet no relative tolerance,
        so its error is judged against the unknown itself."""
        if clock.now() > self.deadline:
            raise NotConverged("the time limit was reached before the fit converged")
        deadline = min(self.deadline, clock.now() + self.trial_seconds)
        outcome = solve_task(Task(model, parameters, self.tolerance, guess, 0, deadline))
        sizes = np.maximum(
            outcome.sizes, np.resize(outcome.sizes[: len(self.sigma)], len(outcome.sizes))
        )
        if outcome.surface is None or not (outcome.errors <= 100 * self.tolerance * sizes).all():
            return None
        plain = (0,) * len(self.data.points)
        return outcome.surface.derivative(model, parameters, plain, self.data.points)

    def residuals(self, values: Array) -> Array:
        found = self._solved(self.model, self.parameters(values), self.guess)
        gaps = self.data.values + np.inf if found is None else found - self.data.values
        return np.asarray((gaps / self.sigma)[self.used])

    def jacobian(self, values: Array) -> Array:
        def padded(points: Array) -> Array:
            assert self.guess is not None
            return np.pad(self.guess(points), ((0, len(self.sigma)), (0, 0)))

        columns, sizes = [], self.sizes(values)
        for direction in np.diag(sizes):
            parameters = np.append(self.parameters(values), direction)
            found = self._solved(self.sensitivity, parameters, padded if self.guess else None)
            if found is None:
                raise NotConverged("the solution's derivative by the parameters could not be found")
            columns.append((found[len(self.sigma) :] / self.sigma)[self.used])
        return np.asarray(np.transpose(columns) / sizes)

    def descent(self, values: Array, steps: int = MOST_STEPS, by_ratios: bool = False) -> Minimum:
        """From these values, and in their units. `by_ratios` suits a long way to go, and asinh
        still lets a sign change."""
        units = np.where(values == 0, _units(self.start[self.chosen]), abs(values))
        units, forward, back, slope = (
            (NEAR_ZERO * units, np.arcsinh, np.sinh, np.cosh)
            if by_ratios
            else (units, np.asarray, np.asarray, np.ones_like)
        )
        origin = forward(values.clip(*self.bounds) / units)

        def at(step: Array) -> Array:
            return np.asarray(units * back(origin + step))

        limits = 1 + (forward(self.bounds / units) - origin)
        found: Any = least_squares(
            lambda x: self.residuals(at(x - 1)),
            np.ones(len(values)),  # scipy's first step is as long as its start
            lambda x: self.jacobian(at(x - 1)) * units * slope(origin + x - 1),
            limits,
            xtol=self.tolerance,
            ftol=self.tolerance,
            gtol=1e-15,
            max_nfev=steps,
        )
        jacobian = found.jac / (units * slope(origin + found.x - 1))
        return Minimum(at(found.x - 1).clip(*self.bounds), found.fun, jacobian, found.success)

    def nearer_data_first(self, values: Array, origin: float) -> Minimum:
        """Over many cycles the misfit has false minima; over a part of one it has few."""
        distances = abs(self.data.points[0] - origin)
        for share in HORIZONS:
            sigma = np.where(distances <= np.quantile(distances, share), self.sigma, np.nan)
            if (near := replace(self, sigma=sigma)).used.sum() > len(values):
                values = near.descent(values, steps=8).values
        return self.descent(values)

    def at_other_magnitudes(self, values: Array) -> Minimum:
        """A start that is off by powers of ten may lie where the misfit is flat."""

        def cost(trial: Array) -> float:
            return float(np.nan_to_num(np.linalg.norm(self.residuals(trial)), nan=np.inf))

        for own in np.eye(len(values), dtype=bool):
            trials = (np.where(own, values * factor, values) for factor in (1, *MAGNITUDES))
            values = min((trial.clip(*self.bounds) for trial in trials), key=cost)
        return self.descent(self.descent(values, by_ratios=True).values)


def _units(values: Array) -> Array:
    return np.where(values == 0, 1.0, abs(values))
