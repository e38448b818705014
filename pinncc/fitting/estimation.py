"""Least squares over the parameters. Each residual is a `solve`, and so is each derivative."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import least_squares

from pinncc.errors import NotConverged, UsageError
from pinncc.fitting.data import Data, chosen_parameters, read_bounds, read_data
from pinncc.runtime import clock, options
from pinncc.runtime.extensions import sensitivity_module
from pinncc.runtime.memory import Array
from pinncc.runtime.solution import Observations, Solution
from pinncc.solving import requests
from pinncc.solving.initial_values import initial_place
from pinncc.solving.strategy import solve_task
from pinncc.solving.task import Task
from pinncc.text import counted

if TYPE_CHECKING:
    from pinncc.solver import Solver

MOST_SOLVES = 150  # in one search
HORIZONS = (0.125, 0.25, 0.5)  # parts of the data that are fitted first, on a second search
PATIENCE = 100  # a trial may take this many times as long as the start did, and a second more
REWEIGHTINGS = 3


@dataclass(frozen=True, eq=False)
class _Search:
    """The variables are the estimated parameters, in units of their starting values."""

    solver: "Solver"
    sensitivity: "Solver"
    data: Data
    sigma: Array  # NaN for what is left out
    start: Array  # of all parameters
    chosen: list[int]
    bounds: Array
    tolerance: float
    guess: Any
    deadline: float
    trial_seconds: float

    @property
    def units(self) -> Array:
        return np.where(self.start == 0, 1.0, abs(self.start))[self.chosen]

    @property
    def used(self) -> Array:
        return np.asarray(~np.isnan(self.data.values + self.sigma))

    def parameters(self, variables: Array) -> Array:
        values = self.start.copy()
        values[self.chosen] = (variables * self.units).clip(*self.bounds)
        return values

    def _values(self, solver: "Solver", parameters: Array, guess: Any) -> Array | None:
        """[unknown][row]. A sensitivity that is 0 but for rounding can meet no relative tolerance,
        so its error is judged against the unknown itself."""
        if clock.now() > self.deadline:
            raise NotConverged("the time limit was reached before the fit converged")
        deadline = min(self.deadline, clock.now() + self.trial_seconds)
        outcome = solve_task(Task(solver.model, parameters, self.tolerance, guess, 0, deadline))
        sizes = np.maximum(
            outcome.sizes, np.resize(outcome.sizes[: len(self.sigma)], len(outcome.sizes))
        )
        if outcome.surface is None or not (outcome.errors <= 100 * self.tolerance * sizes).all():
            return None
        plain = (0,) * len(self.data.points)
        return outcome.surface.derivative(solver.model, parameters, plain, self.data.points)

    def residuals(self, variables: Array) -> Array:
        values = self._values(self.solver, self.parameters(variables), self.guess)
        gaps = self.data.values + np.inf if values is None else values - self.data.values
        return np.asarray((gaps / self.sigma)[self.used])

    def jacobian(self, variables: Array) -> Array:
        parameters, columns = self.parameters(variables), []
        guess = self.guess and (lambda points: np.vstack([(own := self.guess(points)), 0 * own]))
        steps = np.maximum(abs(variables), 1e-3)
        for direction, step in zip(np.diag(steps * self.units), steps, strict=True):
            values = self._values(self.sensitivity, np.append(parameters, direction), guess)
            if values is None:
                raise NotConverged("the solution's derivative by the parameters could not be found")
            columns.append((values[len(self.sigma) :] / self.sigma)[self.used] / step)
        return np.transpose(columns)

    def minimum(self, variables: Array, solves: int = MOST_SOLVES) -> Any:
        with np.errstate(all="ignore"):
            return least_squares(
                self.residuals,
                variables,
                self.jacobian,
                self.bounds / self.units,
                xtol=self.tolerance,
                ftol=self.tolerance,
                gtol=1e-15,
                max_nfev=solves,
            )

    def nearer_data_first(self, variables: Array, origin: float) -> Any:
        """Over many cycles the misfit has false minima; over a part of one it has few."""
        distances = abs(self.data.points[0] - origin)
        for share in HORIZONS:
            near = replace(
                self, sigma=np.where(distances <= np.quantile(distances, share), self.sigma, np.nan)
            )
            if near.used.sum() > len(variables):
                variables = near.minimum(variables, solves=8).x
        return self.minimum(variables)


def _spread(gaps: Array) -> Array:
    """The root mean square of each unknown's observations, as a column."""
    counts = (~np.isnan(gaps)).sum(axis=1, keepdims=True)
    return np.asarray(np.sqrt(np.nansum(gaps**2, axis=1, keepdims=True) / counts.clip(1)))


def _looks_like_noise(search: _Search, found: Any) -> bool:
    """In a false minimum, neighbouring residuals are alike."""
    gaps = np.full(search.sigma.shape, np.nan)
    gaps[search.used] = found.fun
    rows = [row[~np.isnan(row)] for row in gaps[:, search.data.points[0].argsort()]]
    return bool(
        found.success and sum(row[1:] @ row[:-1] for row in rows) < 0.4 * (found.fun @ found.fun)
    )


def _standard_errors(search: _Search, found: Any) -> Array:
    """Infinite along any direction that changes the observations by no more than solving does."""
    sizes, noise = np.maximum(abs(found.x), 1e-3), max(1e-7, 10 * search.tolerance)
    lengths = np.linalg.norm(found.jac, axis=0)
    signal = np.linalg.norm((search.data.values / search.sigma)[search.used])
    felt = lengths * sizes > noise * signal / 100
    columns = np.vstack(
        [found.jac * felt / np.where(felt, lengths, 1), np.zeros((len(sizes),) * 2)]
    )
    _, strengths, directions = np.linalg.svd(columns, full_matrices=False)
    firm = strengths > noise
    errors = np.linalg.norm(directions[firm] / strengths[firm, None], axis=0) / np.where(
        felt, lengths, 1
    )
    if search.data.sigma is None:
        freedom = len(found.fun) - firm.sum()
        errors *= np.sqrt(found.fun @ found.fun / freedom)
    return np.where(np.linalg.norm(directions[~firm], axis=0) > 1e-3, np.inf, errors * search.units)


def _best_fit(search: _Search) -> tuple[_Search, Any]:
    model, first = search.solver.model, search.start[search.chosen] / search.units
    found, origin = (
        search.minimum(first),
        initial_place(model.equations) if len(model.variables) == 1 else None,
    )
    if origin is not None and not _looks_like_noise(search, found):
        with suppress(NotConverged):
            found = min(found, search.nearer_data_first(first, origin), key=lambda own: own.cost)
    # With no sigma, each unknown has a noise level of its own, which the residuals show.
    for _ in range(
        REWEIGHTINGS if search.data.sigma is None and search.used.any(axis=1).sum() > 1 else 0
    ):
        gaps = np.full(search.sigma.shape, np.nan)
        gaps[search.used] = found.fun * search.sigma[search.used]
        floor = 100 * search.tolerance * _spread(search.data.values) + 1e-300
        plenty = search.used.sum(axis=1, keepdims=True) > len(
            first
        )  # else they may be fitted exactly
        level = np.where(
            plenty,
            np.maximum(_spread(gaps), floor),
            search.sigma * np.sqrt(np.mean(found.fun**2)) + floor,
        )
        search = replace(search, sigma=level + 0 * search.sigma)
        found = search.minimum(found.x)
    return search, found


def fit(
    solver: "Solver",
    given: Any,
    estimate: Any,
    sigma: Any,
    bounds: Any,
    start: Array,
    tol: float | None,
    guess: Any,
    time_limit: float,
) -> Solution:
    model = solver.model
    data, chosen = read_data(given, sigma, model), chosen_parameters(estimate, model)
    limits, count = read_bounds(bounds, start, chosen, model), int((~np.isnan(data.values)).sum())
    if data.sigma is None and count <= len(chosen):
        raise UsageError(
            f"{counted(count, 'observation')} cannot give {counted(len(chosen), 'parameter')} and "
            "the size of the noise too; add data, or give sigma"
        )
    tol = requests.default_tolerance(model) / 10 if tol is None else tol
    sensitivity, started = sensitivity_module(model.tree, chosen).solver, clock.now()

    def solved(values: Array) -> Solution:
        return solver.solve(
            tol, dict(zip(model.parameters, values, strict=True)), guess, 0, time_limit
        )

    try:
        solved(start)
    except NotConverged as refusal:
        raise NotConverged(f"at the starting values there is {refusal}", refusal.solution) from None
    spread = np.where(_spread(data.values) > 0, _spread(data.values), 1) + np.zeros(
        data.values.shape
    )
    search, found = _best_fit(
        _Search(
            solver,
            sensitivity,
            data,
            spread if data.sigma is None else data.sigma,
            start,
            chosen,
            limits,
            tol,
            requests.as_guess(guess, model),
            deadline=started + options.positive(time_limit, "time_limit"),
            trial_seconds=1 + PATIENCE * (clock.now() - started),
        )
    )
    solution, errors = solved(search.parameters(found.x)), np.full(len(start), np.nan)
    errors[chosen] = _standard_errors(search, found)
    solution.observations = Observations(data.points, data.values, errors)
    if not (found.success or solution.undetermined):
        raise NotConverged(
            f"the fit did not settle in {MOST_SOLVES} steps; try other starting values, or bounds",
            solution,
        )
    return solution
