"""One call of `sweep`: its rows, and their results in order."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinncc import limits
from pinncc.errors import PinnccError, UsageError
from pinncc.names import position
from pinncc.runtime import options
from pinncc.runtime.collocation import real_array
from pinncc.runtime.model import Model
from pinncc.runtime.monitor import progress_bar
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Stage
from pinncc.sweeping.folder import Folder
from pinncc.sweeping.runs import Result, Row, Work
from pinncc.sweeping.spreading import spread
from pinncc.text import listed

if TYPE_CHECKING:
    from pinncc.solver import Solver


def _rows(model: Model, parameters: Any, seeds: Any) -> list[Row]:
    """A single value stands for a whole column."""
    if not isinstance(parameters, Mapping | None) or (not parameters and seeds is None):
        raise UsageError('a sweep needs parameters={"r": values}, or seeds, or both')
    columns = {
        model.parameters[position(key, model.parameters, "parameter")]: real_array(
            values, f"the values of {key}"
        )
        for key, values in (parameters or {}).items()
    }
    if not parameters and np.isscalar(seeds):
        raise UsageError(f"seeds lists the seeds; for so many runs, write seeds=range({seeds!r})")
    if isinstance(seeds, range):  # it may be too long to write out
        seeds = seeds[: limits.SWEEP_RUNS + 1]
    seeds = np.array(0 if seeds is None else seeds, object)
    shapes = {own.shape for own in (seeds, *columns.values())} - {()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        raise UsageError(
            "the parameters' values and the seeds must be lists of one length; for a grid, "
            "use numpy.meshgrid and ravel"
        )
    if shape[0] > limits.SWEEP_RUNS:
        raise UsageError(f"a sweep may have at most {limits.SWEEP_RUNS:,} runs")
    if spoilt := [name for name, values in columns.items() if not np.isfinite(values).all()]:
        raise UsageError(f"the values of {listed(spoilt)} must be finite")
    rows = zip(
        *(np.broadcast_to(own, shape).tolist() for own in (seeds, *columns.values())), strict=True
    )
    return [
        (dict(zip(columns, values, strict=True)), options.seed_value(seed))
        for seed, *values in rows
    ]


class Sweep:
    def __init__(
        self,
        solver: "Solver",
        stages: Sequence[Stage],
        parameters: Any,
        seeds: Any,
        settings: dict[str, Any],
    ) -> None:
        if "checkpoint" in settings:
            raise UsageError(
                "a sweep takes no checkpoint; with output=, a rerun skips what is done"
            )
        if not stages and "device" in settings and settings.pop("device") != "cpu":
            raise UsageError("solve runs on the CPU only; give stages, such as Adam(), for a GPU")
        # The number of threads decides the rounding, so it must not depend on the worker.
        alone = {"threads": settings.get("threads") or 1, "progress": False} if stages else {}
        seed = settings.pop("seed", None)
        self.rows = _rows(solver.model, parameters, seed if seeds is None else seeds)
        self.work, self.skipped = Work(solver, tuple(stages), settings | alone), 0

    def run(
        self,
        executor: Executor | None,
        output: str | os.PathLike[str] | None,
        progress: bool | None,
    ) -> list[Solution | PinnccError]:
        if not (executor is None or hasattr(executor, "submit")):
            raise UsageError(f"executor must be one of concurrent.futures, not {executor!r}")
        folder = None if output is None else Folder(Path(output), self.work, self.rows)
        results: list[Result | None] = [
            folder.finished(k) if folder else None for k in range(len(self.rows))
        ]
        waiting = {k: self.rows[k] for k, result in enumerate(results) if result is None}
        self.skipped, bar = len(results) - len(waiting), progress_bar(len(waiting), "run", progress)
        try:
            with closing(spread(self.work, waiting, executor)) as finished:
                for run, result in finished:
                    if folder:
                        folder.add(run, result)
                    results[run] = result
                    if bar is not None:
                        bar.update()
        finally:
            if bar is not None:
                bar.close()
            if folder and any(results):
                folder.summarise(results)
        return [result for result in results if result is not None]
