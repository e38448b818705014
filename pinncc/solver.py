"""The methods that a generated module offers."""

import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NoReturn

import numpy as np

from pinncc.errors import NotConverged, PinnccError, UsageError
from pinncc.runtime import clock, options, training
from pinncc.runtime.collocation import real_array
from pinncc.runtime.extensions import carried_solver
from pinncc.runtime.job import Job
from pinncc.runtime.layout import INITIALISATIONS
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.objective import CpuObjective
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Stage
from pinncc.solving import requests
from pinncc.solving.strategy import solve_task
from pinncc.solving.task import Task


class Solver:
    def __init__(self, model: Model) -> None:
        self.model, self.verdict = model, model.verdict
        self._latest = threading.local()  # the objective of each thread's last `loss_and_gradient`

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process needs only pinncc: it compiles the problem itself, once."""
        return carried_solver, (self.model.tree, self.verdict)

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
        size, is_single = self.model.layout.size, getattr(weights, "dtype", None) == np.float32
        weights, points = real_array(weights, "weights"), real_array(points, "points")
        if weights.shape != (size,):
            raise UsageError(f"weights must have the shape ({size},), not {weights.shape}")
        given = {"penalty": penalty, "lipschitz": lipschitz, "threads": threads, "sampling": "grid"}
        given["dtype"] = "float32" if is_single else "float64"
        key = (
            repr(given),
            self.model.parameter_values(parameters).tobytes(),
            points.shape,
            points.tobytes(),
        )
        if getattr(self._latest, "key", None) != key:
            job = Job(self, (), given | {"points": points, "parameters": parameters})
            self._latest.key, self._latest.objective = key, CpuObjective(job, job.threads)
        result: tuple[float, Array] = self._latest.objective.loss_and_gradient(weights)
        return result

    def train(self, *stages: Stage, **settings: Any) -> Solution:
        """Runs exactly the recipe given, and returns the weights with the lowest loss.

        It promises no accuracy. The keywords are points, sampling, boundary_points, batch, seed,
        init, dtype, device, threads, parameters, start, penalty, lipschitz, stop_error,
        checkpoint, callback and progress; docs/python.md describes them.
        """
        return training.train(Job(self, stages, settings))

    def fit(
        self,
        data: Any,
        estimate: Any = None,
        sigma: Any = None,
        bounds: Mapping[Any, Any] | None = None,
        *,
        parameters: Mapping[Any, float] | None = None,
        tol: float | None = None,
        guess: Any = None,
        time_limit: float = requests.TIME_LIMIT,
        **unknown: NoReturn,
    ) -> Solution:
        """Estimates parameters, by default all, by least squares from their default values.

        `data` is a table's path or a mapping of columns, named after the variables and the observed
        unknowns. `sigma` is the noise's standard deviation; if left out, it is estimated.
        """
        from pinncc.fitting.estimation import fit  # scipy is slow to import

        options.refuse_unknown(unknown, self.fit)
        start = self.model.parameter_values(parameters)
        return fit(self, data, estimate, sigma, bounds, start, tol, guess, time_limit)

    def sweep(
        self,
        *stages: Stage,
        parameters: Mapping[Any, Any] | None = None,
        seeds: Sequence[int] | None = None,
        executor: Executor | None = None,
        output: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
        **settings: Any,
    ) -> list[Solution | PinnccError]:
        """One run for each row of the columns: `solve`, or `train` if there are stages.

        A failed run leaves its error in its place. With a folder as `output`, results are saved as
        they finish, and a rerun skips those that are there.
        """
        from pinncc.sweeping.sweep import Sweep

        return Sweep(self, stages, parameters, seeds, settings).run(executor, output, progress)
