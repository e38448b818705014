"""The methods that a generated module offers."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from pinncc import limits
from pinncc.errors import NotConverged, ProblemError, UsageError
from pinncc.runtime import clock, options
from pinncc.runtime.collocation import (
    Weighting,
    collocate,
    given_points,
    interior_points,
    real_array,
)
from pinncc.runtime.layout import INITIALISATIONS
from pinncc.runtime.memory import FLOAT64, Array, DType
from pinncc.runtime.model import LossFunction, Model
from pinncc.runtime.monitor import Monitor, Progress
from pinncc.runtime.objective import Objective
from pinncc.runtime.optimisers.adam import Batches
from pinncc.runtime.sampling import SAMPLINGS
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Stage
from pinncc.runtime.tables import Scaling
from pinncc.runtime.trained import Trained
from pinncc.runtime.training import checked_stages, driver, error_below, run_stages
from pinncc.solving import requests
from pinncc.solving.strategy import solve_task
from pinncc.solving.task import Task


class Solver:
    def __init__(self, model: Model) -> None:
        self.model, self.verdict = model, model.verdict
        self._scaling = Scaling.of_box(model.domain.box)
        self._latest = threading.local()  # the objective of each thread's last `loss_and_gradient`

    def solve(
        self,
        tol: float | None = None,
        parameters: Mapping[Any, float] | None = None,
        guess: Any = None,
        seed: int = 0,
        time_limit: float = requests.TIME_LIMIT,
        **unknown: NoReturn,
    ) -> Solution:
        """A solution whose max error is at most `tol` times each unknown's largest value.

        Otherwise it raises `NotConverged`, with the place and the likely cause. `tol` is 1e-8 with
        one input and 1e-4 with more. `guess`, a function or a solution, selects among solutions.
        """
        options.refuse_unknown(unknown, self.solve)
        model, values = self.model, self.model.parameter_values(parameters)
        tol = requests.default_tolerance(model) if tol is None else options.positive(tol, "tol")
        if tol >= 1:
            raise UsageError(f"tol is relative, so it must be below 1, not {tol!r}")
        deadline = clock.now() + options.positive(time_limit, "time_limit")
        task = Task(
            model, values, tol, requests.as_guess(guess, model), options.seed_value(seed), deadline
        )
        outcome = solve_task(task)
        surface = outcome.surface
        solution = Solution(self, values, surface, errors=outcome.errors) if surface else None
        if solution is None or outcome.failure:
            best = (
                f" (the best was {outcome.relative_error:.0e})"
                if outcome.relative_error < 1
                else ""
            )
            raise NotConverged(
                f"no solution to a tolerance of {tol:g}{best}: {outcome.failure}", solution
            )
        return solution

    estimate_error = staticmethod(requests.estimate_error)

    def initial_weights(self, seed: int = 0, init: str = "uniform") -> Array:
        """The flat vector that `train` starts from: each layer's matrix [output][input] and its
        biases, then any trainable scalars."""
        init = options.one_of(init, "init", INITIALISATIONS)
        return self.model.layout.initial_weights(options.seed_value(seed), init)

    def loss_and_gradient(
        self,
        weights: Any,
        points: Any,
        *,
        parameters: Mapping[Any, float] | None = None,
        penalty: float = 1.0,
        lipschitz: Any = None,
        threads: int | None = None,
    ) -> tuple[float, Array]:
        """The loss on an (n, inputs) array of points, in float32 if the weights are."""
        model, size = self.model, self.model.layout.size
        dtype = np.dtype(np.float32) if getattr(weights, "dtype", None) == np.float32 else FLOAT64
        weights, points = real_array(weights, "weights"), real_array(points, "points")
        if weights.shape != (size,):
            raise UsageError(f"weights must have the shape ({size},), not {weights.shape}")
        values = model.parameter_values(parameters)
        weighting = Weighting.from_options(penalty, lipschitz)
        key = dtype, values.tobytes(), weighting, threads, points.shape, points.tobytes()
        if getattr(self._latest, "key", None) != key:
            loss, interior = self._loss(weighting), given_points(points, model)
            places = collocate(
                model, loss.terms, interior, weighting, "grid", np.random.default_rng(0)
            )
            objective = Objective(
                loss, model.layout, places, values, self._scaling, dtype, _threads(threads)
            )
            self._latest.key, self._latest.objective = key, objective
        result: tuple[float, Array] = self._latest.objective.loss_and_gradient(weights)
        return result

    def train(
        self,
        *stages: Stage,
        points: Any = 1000,
        sampling: str = "uniform",
        boundary_points: int | None = None,
        batch: int | None = None,
        seed: int = 0,
        init: str = "uniform",
        dtype: Any = "float64",
        device: str = "cpu",
        threads: int | None = None,
        parameters: Mapping[Any, float] | None = None,
        start: Solution | None = None,
        penalty: float = 1.0,
        lipschitz: Any = None,
        stop_error: float | None = None,
        callback: Callable[[Progress], Any] | None = None,
        progress: bool | None = None,
        **unknown: NoReturn,
    ) -> Solution:
        """Runs exactly the recipe given, and returns the weights with the lowest loss.

        It promises no accuracy. docs/python.md describes each option.
        """
        options.refuse_unknown(unknown, self.train)
        model, recipe = self.model, checked_stages(stages)
        if model.equations.fluxes:
            raise ProblemError(
                "the flux has a coefficient that jumps, so the solution has a kink, which one "
                "smooth network cannot represent; use solve"
            )
        options.one_of(device, "device", ["cpu"])
        sampling = options.one_of(sampling, "sampling", SAMPLINGS)
        weighting = Weighting.from_options(penalty, lipschitz)
        precision, threads = _precision(dtype), _threads(threads)
        weights, inherited = self.initial_weights(seed, init), None
        if start is not None:
            weights, inherited = self._starting_point(start)
        values = model.parameter_values(parameters, inherited)
        if not (callback is None or callable(callback)):
            raise UsageError(f"callback must be a function of one argument, not {callback!r}")
        listeners = [callback] if callback else []
        if stop_error is not None:
            listeners.append(error_below(options.positive(stop_error, "stop_error"), model, values))
        if boundary_points is not None:
            boundary_points = options.whole(boundary_points, "boundary_points", 1, limits.POINTS)

        generator = np.random.default_rng([options.seed_value(seed), 1])
        interior = interior_points(model, points, sampling, generator, values)
        if batch is not None:
            batch = options.whole(batch, "batch", 1, limits.POINTS)
            batch = batch if batch < interior.shape[1] else None
        loss = self._loss(weighting)
        places = collocate(
            model, loss.terms, interior, weighting, sampling, generator, boundary_points
        )
        objective = Objective(
            loss, model.layout, places, values, self._scaling, precision, threads, batch
        )
        batches = Batches(objective, batch, generator) if batch else None
        drivers = [driver(stage, objective, batches) for stage in recipe if stage.steps]

        def as_solution(best: Array, lowest: float, history: Array) -> Solution:
            return Solution(
                self, values, Trained(self._scaling, best), loss=lowest, history=history
            )

        first_loss, _ = objective.loss_and_gradient(weights)
        steps = sum(stage.steps for stage in recipe)
        monitor = Monitor(weights, first_loss, as_solution, listeners, steps, progress)
        return run_stages(model, drivers, objective, monitor)

    def _loss(self, weighting: Weighting) -> LossFunction:
        return self.model.regularised_loss if weighting.lipschitz else self.model.loss

    def _starting_point(self, start: Any) -> tuple[Array, Array | None]:
        """Its weights, and its parameter values if it has the same parameters."""
        if not isinstance(start, Solution):
            raise UsageError(f"start must be a solution, not {repr(start)[:60]}")
        if start.model.layout != self.model.layout:
            raise UsageError(
                f"start has layers {start.model.layout.layers}, but this network has "
                f"{self.model.layout.layers}"
            )
        return (
            start.weights,
            start.parameter_values if start.model.tree == self.model.tree else None,
        )


def _precision(dtype: Any) -> DType:
    name = (
        dtype
        if isinstance(dtype, str) or dtype not in (np.float32, np.float64, float)
        else np.dtype(dtype).name
    )
    return np.dtype(options.one_of(name, "dtype", ["float64", "float32"]))


def _threads(threads: Any) -> int | None:
    return None if threads is None else options.whole(threads, "threads", 1, limits.THREADS)
