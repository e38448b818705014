"""A sweep's results on disk: a solution file for each run, and a table of them all."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from pinncc.errors import FileError, UsageError
from pinncc.files import digest, write_atomically
from pinncc.runtime import storage
from pinncc.runtime.solution import Solution
from pinncc.sweeping.runs import Result, Row, Work
from pinncc.tables import as_csv

SUMMARY = "summary.csv"
NO_EFFECT = ("time_limit", "progress")  # on a result that was reached


def _plain(value: Any) -> Any:
    if isinstance(value, Solution):
        return storage.record_of(value).arrays
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    raise UsageError(
        f"with output, results are known by their options, and {repr(value)[:40]} cannot name one; "
        "pass numbers, arrays or solutions"
    )


class Folder:
    """A file is named after all that decides its content, so no other run is mistaken for it."""

    def __init__(self, path: Path, work: Work, rows: Sequence[Row]) -> None:
        self.path, self.work, self.rows, model = path, work, rows, work.solver.model
        settings = {k: v for k, v in work.settings.items() if k not in NO_EFFECT and v is not None}
        stages = [[type(stage).__name__, *astuple(stage)] for stage in work.stages]
        recipe = digest(json.dumps([model.tree, stages, settings], sort_keys=True, default=_plain))
        self.names = [
            f"run_{digest(json.dumps([recipe, *row], sort_keys=True))}.npz" for row in rows
        ]
        try:
            path.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError), open(path / SUMMARY, "rb") as table:
                if not table.readline().startswith(b"run,seed,status,"):
                    raise FileError(
                        f"{path / SUMMARY} exists and is not a sweep's; choose another folder"
                    )
        except OSError as error:
            raise FileError(f"cannot use the folder {path}: {error.strerror}") from None

    def finished(self, run: int) -> Solution | None:
        """None for a file that is missing or damaged."""
        with suppress(FileError), storage.opened(self.path / self.names[run]) as record:
            return storage.solution_of(record, self.work.solver)
        return None

    def add(self, run: int, result: Result) -> None:
        if isinstance(result, Solution):  # a rerun renews a file that a power cut has spoilt
            storage.write(storage.record_of(result), self.path / self.names[run], durable=False)

    def summarise(self, results: Sequence[Result | None]) -> None:
        model = self.work.solver.model
        figures = (
            ["loss"] if self.work.stages else [f"error estimate of {u}" for u in model.unknowns]
        )
        table: list[list[object]] = [
            ["run", "seed", "status", *model.parameters, *figures, "file", "message"]
        ]
        for run, ((values, seed), result) in enumerate(zip(self.rows, results, strict=True)):
            if isinstance(result, Solution):
                own = [result.loss] if self.work.stages else result.error_estimate.values()
                status, rest = "done", [*own, self.names[run], ""]
            else:
                status, rest = (
                    "failed" if result else "not run",
                    [*[""] * len(figures), "", str(result or "")],
                )
            attempt = result.solution if isinstance(result, Exception) else result
            used = attempt.parameter_values if attempt else model.parameter_values(values)
            table.append([run, seed, status, *used.tolist(), *rest])
        write_atomically(self.path / SUMMARY, as_csv(table))
