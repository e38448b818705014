"""A checkpoint is the best solution so far, saved with what its stage needs to go on."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

import numpy as np

from pinncc import limits
from pinncc.errors import FileError
from pinncc.files import as_path
from pinncc.runtime import storage
from pinncc.runtime.collocation import Weighting
from pinncc.runtime.job import Job
from pinncc.runtime.monitor import Monitor, Snapshot
from pinncc.runtime.options import whole

SECONDS = 1.0  # between writes; more if writing would take over a twentieth of the time
STATE = "state."  # the prefix of the stage's own arrays


def _recipe(job: Job) -> dict[str, Any]:
    """What decides the course of a run."""
    settings = job.settings

    def checksum(values: Any) -> str:
        return hashlib.sha256(np.ascontiguousarray(values, "<f8").tobytes()).hexdigest()

    recipe = {
        "stages": [[type(stage).__name__, *astuple(stage)] for stage in job.stages],
        "parameters": job.parameters.tolist(),
        "points": checksum(settings.points),
        "boundary_points": settings.boundary_points and int(settings.boundary_points),
        "sampling": settings.sampling,
        "batch": job.batch,
        "seed": int(settings.seed),
        "init": settings.init,
        "dtype": job.dtype.name,
        "start": settings.start and checksum(job.weights),
        "penalty or lipschitz": astuple(
            Weighting.from_options(settings.penalty, settings.lipschitz)
        ),
    }
    return dict(json.loads(json.dumps(recipe)))


class Checkpoint:
    def __init__(self, job: Job) -> None:
        self._job, self.threads, given = job, job.threads, job.settings.checkpoint
        self._path = None if given is None else as_path(given, "checkpoint")
        self._latest: Snapshot | None = None
        self._written, self._due = self._latest, 0.0
        if self._path and self._path.exists():
            with storage.opened(self._path) as record:
                self._latest = self._written = self._restored(record)

    def _restored(self, record: storage.Record) -> Snapshot:
        job, saved = self._job, record.header.get("checkpoint")
        if saved is None:
            raise FileError(f"{self._path} holds a finished solution, not a checkpoint")
        changed = [name for name, value in _recipe(job).items() if saved["recipe"][name] != value]
        if changed := ["problem"] if record.header["problem"] != job.model.tree else changed:
            raise FileError(
                f"{self._path} is the checkpoint of a run with other {', '.join(changed)}; "
                "delete it or choose another name"
            )
        if saved["threads"] and not job.threads:  # their number decides the rounding
            self.threads = whole(saved["threads"], "threads", 1, limits.THREADS)
        solution, arrays = storage.solution_of(record, job.solver), record.arrays.items()
        state = {name.removeprefix(STATE): a for name, a in arrays if name.startswith(STATE)}
        size = job.model.layout.size
        if len(solution.history) > job.steps or any(
            a.shape[-1:] not in ((), (size,)) for a in state.values()
        ):
            raise ValueError("the optimiser's state does not fit the recipe")
        return Snapshot(
            solution,
            whole(saved["stage"], "stage", 0, len(job.stages)),
            state,
            bool(saved["reporting"]),
        )

    @contextmanager
    def following(self, monitor: Monitor, threads: int | None) -> Iterator[None]:
        """Resumes the monitor, and saves its snapshots: now and then, and however the run ends."""
        self.threads = threads
        try:
            if self._path:
                monitor.keep = self._keep
                monitor.resume(self._latest or monitor.snapshot({}, reporting=False))
            yield
        finally:
            self._write()

    def _keep(self, snapshot: Snapshot) -> None:
        self._latest = snapshot
        if (started := time.perf_counter()) > self._due:
            self._write()
            self._due = started + max(SECONDS, 20 * (time.perf_counter() - started))

    def _write(self) -> None:
        if self._path is None or (snapshot := self._latest) is None or snapshot is self._written:
            return
        record = storage.record_of(snapshot.solution)
        record.header["checkpoint"] = {
            "recipe": _recipe(self._job),
            "threads": self.threads,
            "stage": snapshot.stage,
            "reporting": snapshot.reporting,
        }
        record.arrays.update({STATE + name: array for name, array in snapshot.state.items()})
        storage.write(record, self._path)
        self._written = snapshot
