"""Many small trainings at once, one block of threads each."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from pinncc.errors import NotConverged
from pinncc.runtime import updates
from pinncc.runtime.cuda.objective import Runs
from pinncc.runtime.job import Job
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Adam
from pinncc.runtime.training import divergence

CALL_SECONDS = 0.5


def is_fusable(job: Job) -> bool:
    """Nothing in it needs the host between steps."""
    plain = not (job.batch or job.listeners or job.settings.checkpoint)
    return plain and all(isinstance(stage, Adam) for stage in job.stages)


def train_together(jobs: Sequence[Job]) -> Iterator[Solution | NotConverged]:
    runs, layout = Runs(jobs), jobs[0].model.layout
    best, size, at = np.array([job.weights for job in jobs]), layout.size, layout.loss_index
    lowest, history = runs.evaluated(best)[:, at].astype(float), [np.empty((len(jobs), 0))]
    for stage in jobs[0].stages:
        assert isinstance(stage, Adam)
        states, done, steps = updates.fresh_states(layout, best, runs.dtype), 0, 10
        while steps := min(steps, stage.steps - done):
            started = time.perf_counter()
            history.append(runs.advance(states, runs.whole, stage.lr, done, steps))
            done, steps = (
                done + steps,
                1 + int(steps * CALL_SECONDS / (time.perf_counter() - started)),
            )
        latest = states[:, updates.WEIGHTS, :size]
        for weights, losses in (
            (states[:, updates.BEST, :size], states[:, updates.BEST, at]),
            (latest, runs.evaluated(latest)[:, at]),
        ):
            better = losses < lowest
            best[better], lowest[better] = weights[better], losses[better]
    for job, weights, loss, losses in zip(jobs, best, lowest, np.hstack(history), strict=True):
        solution = job.solution(weights, float(loss), losses[: updates.finite_steps(losses)])
        yield solution if np.isfinite(losses).all() else divergence(solution)
