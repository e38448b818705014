"""The benchmark problems, with their reference values."""

import runpy
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "problems"


@dataclass(frozen=True)
class Case:
    name: str
    problem: object
    points: np.ndarray  # [axis][point]
    truth: np.ndarray  # [unknown][point]

    def relative(self, errors):
        return float((np.asarray(errors) / abs(self.truth).max(axis=1)).max())

    def error(self, values):
        return self.relative(abs(np.reshape(values, self.truth.shape) - self.truth).max(axis=1))


def cases(kind, names=()):
    for path in sorted((FOLDER / kind).glob("*.py")):
        if not names or path.stem in names:
            problem = runpy.run_path(str(path))["problem"]
            table = np.genfromtxt(path.with_suffix(".csv"), delimiter=",", names=True)
            points, truth = (
                np.array([table[name] for name in columns])
                for columns in (problem.statement.variables, problem.statement.unknowns)
            )
            yield Case(path.stem, problem, points, truth)


def best_seconds(call, budget=0.3):
    """The best of as many calls as fit the budget, and at least two."""
    times = []
    while len(times) < 2 or sum(times) < budget:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)
