"""One call of `train`: its options, checked and turned into points, weights and stages."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pinncc import limits
from pinncc.errors import ProblemError, UsageError
from pinncc.runtime import options
from pinncc.runtime.collocation import Collocation, Weighting, collocate, interior_points
from pinncc.runtime.layout import INITIALISATIONS
from pinncc.runtime.memory import Array, DType
from pinncc.runtime.model import LossFunction
from pinncc.runtime.monitor import Progress
from pinncc.runtime.sampling import SAMPLINGS
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import LBFGS, Adam, LevenbergMarquardt, Stage
from pinncc.runtime.tables import Scaling, Table, build_table
from pinncc.runtime.trained import Trained, closest_weights
from pinncc.runtime.true_error import Reference

if TYPE_CHECKING:
    from pinncc.solver import Solver


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """The keywords of `train`, as they were given. docs/python.md describes them."""

    points: Any = 1000
    sampling: str = "uniform"
    boundary_points: int | None = None
    batch: int | None = None
    seed: int = 0
    init: str = "uniform"
    dtype: Any = "float64"
    device: str = "cpu"
    threads: int | None = None
    parameters: Mapping[Any, float] | None = None
    start: Solution | None = None
    penalty: float = 1.0
    lipschitz: Any = None
    stop_error: float | None = None
    checkpoint: str | os.PathLike[str] | None = None
    callback: Callable[[Progress], Any] | None = None
    progress: bool | None = None


class Job:
    def __init__(
        self, solver: "Solver", stages: Sequence[object], given: Mapping[str, Any]
    ) -> None:
        options.refuse_unknown(given, Settings)
        self.solver, self.model, self.settings = solver, solver.model, Settings(**given)
        model, settings = self.model, self.settings
        if model.equations.fluxes:
            raise ProblemError(
                "the flux has a coefficient that jumps, so the solution has a kink, which one "
                "smooth network cannot represent; use solve"
            )
        self.stages, self.dtype = _checked_stages(stages), _precision(settings.dtype)
        self.device = options.one_of(settings.device, "device", ["cpu", "cuda"])
        self.threads = _count(settings.threads, "threads", limits.THREADS)
        self.scaling = Scaling.of_box(model.domain.box)
        seed, init = (
            options.seed_value(settings.seed),
            options.one_of(settings.init, "init", INITIALISATIONS),
        )
        self.weights, inherited = self._start(model.layout.initial_weights(seed, init))
        self.parameters = model.parameter_values(settings.parameters, inherited)
        self.listeners = self._listeners()

        sampling = options.one_of(settings.sampling, "sampling", SAMPLINGS)
        weighting = Weighting.from_options(settings.penalty, settings.lipschitz)
        on_faces = _count(settings.boundary_points, "boundary_points", limits.POINTS)
        batch = _count(settings.batch, "batch", limits.POINTS)
        self.generator = np.random.default_rng([seed, 1])
        interior = interior_points(
            model, settings.points, sampling, self.generator, self.parameters
        )
        self.batch = batch if batch and batch < interior.shape[1] else None
        self.loss: LossFunction = model.regularised_loss if weighting.lipschitz else model.loss
        self.places: list[Collocation] = collocate(
            model, self.loss.terms, interior, weighting, sampling, self.generator, on_faces
        )

    def _start(self, fresh: Array) -> tuple[Array, Array | None]:
        """The weights, and the parameter values of a start that solves the same problem."""
        start, model = self.settings.start, self.model
        if start is None:
            return fresh, None
        if not isinstance(start, Solution):
            raise UsageError(f"start must be a solution, not {repr(start)[:60]}")
        inherited = start.parameter_values if start.model.tree == model.tree else None
        if not isinstance(start.surface, Trained):
            if (len(start.unknowns), start.model.domain.box) != (
                len(model.unknowns),
                model.domain.box,
            ):
                raise UsageError("start has other unknowns, or another domain, than this problem")
            values = model.parameter_values(self.settings.parameters, inherited)
            return closest_weights(model, values, fresh, start), inherited
        if start.model.layout != model.layout:
            raise UsageError(
                f"start has layers {start.model.layout.layers}, but this network has "
                f"{model.layout.layers}"
            )
        return start.weights, inherited

    def _listeners(self) -> list[Callable[[Progress], Any]]:
        callback, target = self.settings.callback, self.settings.stop_error
        if not (callback is None or callable(callback)):
            raise UsageError(f"callback must be a function of one argument, not {callback!r}")
        listeners = [callback] if callback else []
        if target is not None:
            target = options.positive(target, "stop_error")
            if not self.model.exact_unknowns:
                raise UsageError(
                    "stop_error is measured against `exact`, which this problem does not give"
                )
            errors = Reference(self.model, self.parameters).errors
            listeners.append(
                lambda progress: abs(errors(progress.solution.surface)).max() <= target
            )
        return listeners

    def tables(self, lanes: int | None = None) -> list[Table]:
        return [
            build_table(
                p.term, p.points, self.parameters, self.scaling, self.dtype, p.weight, lanes
            )
            for p in self.places
        ]

    def flops(self, batch: int | None) -> float:
        """Of a step. Each weight is multiplied and added three times for each channel and point."""
        counts = (batch if batch and p.term.is_interior else p.points.shape[1] for p in self.places)
        work = sum(p.term.channels * n for p, n in zip(self.places, counts, strict=True))
        return 6.0 * self.model.layout.size * work

    @cached_property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    def solution(self, weights: Array, loss: float, history: Array) -> Solution:
        surface = Trained(self.scaling, weights)
        return Solution(self.solver, self.parameters, surface, loss=loss, history=history)


def _checked_stages(stages: Sequence[object]) -> list[Stage]:
    for stage in stages:
        if not isinstance(stage, Adam | LBFGS | LevenbergMarquardt):
            raise UsageError(
                f"a stage is Adam(...), LBFGS(...) or LevenbergMarquardt(...), not {stage!r}"
            )
    return [stage for stage in stages or [Adam()] if isinstance(stage, Stage) and stage.steps]


def _precision(dtype: Any) -> DType:
    is_type = not isinstance(dtype, str) and dtype in (np.float32, np.float64, float)
    name = np.dtype(dtype).name if is_type else dtype
    return np.dtype(options.one_of(name, "dtype", ["float64", "float32"]))


def _count(value: Any, name: str, most: int) -> int | None:
    return None if value is None else options.whole(value, name, 1, most)
