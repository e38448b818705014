"""What a worker does. Everything here can be pickled."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pinncc.errors import NotConverged
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Stage

if TYPE_CHECKING:
    from pinncc.solver import Solver

Row = tuple[dict[str, float], int]  # parameter values, and a seed
Result = Solution | NotConverged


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

    def __call__(self, rows: Sequence[Row]) -> tuple[list[Result], float]:
        """The results, and the seconds that they took."""
        started = time.perf_counter()
        return [self.one(row) for row in rows], time.perf_counter() - started

    def warm_up(self, row: Row) -> None:
        """Checks the options and compiles, with next to no work."""
        stages = tuple(replace(stage, steps=min(1, stage.steps)) for stage in self.stages)
        brief = {"callback": None} if stages else {"time_limit": 1e-9}
        replace(self, stages=stages, settings=self.settings | brief).one(row)
