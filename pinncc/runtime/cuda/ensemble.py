"""Many small trainings at once, one block of threads each."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from pinncc.errors import NotConverged
from pinncc.runtime import updates
from pinncc.runtime.cuda.gpu import ONE_BLOCK_FLOPS
from pinncc.runtime.cuda.objective import Runs
from pinncc.runtime.job import Job
from pinncc.runtime.solution import Solution
from pinncc.runtime.stages import Adam
from pinncc.runtime.training import divergence

CALL_SECONDS = 0.5
MOST_RUNS, MOST_NUMBERS = 4096, 2**27  # in one launch; the numbers are tables and histories
FEWEST_RUNS = 32  # with fewer, a large run is faster spread over the whole GPU


def runs_at_once(job: Job, runs: int) -> int:
    """1 if the runs need the host between steps, or should take the GPU in turn."""
    if job.batch or job.listeners or not all(isinstance(stage, Adam) for stage in job.stages):
        return 1
    numbers = job.steps + sum(place.term.columns * place.points.shape[1] for place in job.places)
    count = max(1, min(runs, MOST_RUNS, MOST_NUMBERS // numbers))
    return count if count >= FEWEST_RUNS or job.flops(None) < count * ONE_BLOCK_FLOPS else 1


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
