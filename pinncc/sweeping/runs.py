"""What a worker does. Everything here can be pickled."""

import io
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from pinncc.errors import NotConverged
from pinncc.runtime.memory import Array
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Stage

if TYPE_CHECKING:
    from pinncc.solver import Solver

BRIEF_SECONDS = 0.002

Row = tuple[dict[str, float], int]  # parameter values, and a seed
Result = Solution | NotConverged


def _as_buffer(array: Array) -> tuple[Any, ...]:
    return np.ndarray, (array.shape, array.dtype.char, bytearray(array.tobytes()))


class _Pickler(pickle.Pickler):
    """numpy's own pickling of a solution's small arrays takes a quarter as long as solving."""

    dispatch_table = MappingProxyType({np.ndarray: _as_buffer})

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)


@dataclass(frozen=True, eq=False)
class Work:
    solver: "Solver"
    stages: tuple[Stage, ...]
    settings: dict[str, Any]

    def keywords(self, row: Row) -> dict[str, Any]:
        return {**self.settings, "parameters": row[0], "seed": row[1]}

    def one(self, row: Row) -> Result:
        try:
            if self.stages:
                return self.solver.train(*self.stages, **self.keywords(row))
            return self.solver.solve(**self.keywords(row))
        except NotConverged as refusal:
            return refusal.with_traceback(None)

    def __call__(self, rows: Sequence[Row]) -> tuple[bytes, float]:
        """The pickled results, and the seconds that they took."""
        started, message = time.perf_counter(), io.BytesIO()
        _Pickler(message).dump([self.one(row) for row in rows])
        return message.getvalue(), time.perf_counter() - started

    def warm_up(self, row: Row) -> bool:
        """Checks the options and compiles, with next to no work. True if that was a whole run."""
        stages = tuple(replace(stage, steps=min(1, stage.steps)) for stage in self.stages)
        brief = {"callback": None} if stages else {"time_limit": BRIEF_SECONDS}
        result = replace(self, stages=stages, settings=self.settings | brief).one(row)
        return isinstance(result, Solution) and not stages
