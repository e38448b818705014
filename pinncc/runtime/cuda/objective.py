"""A loss on the GPU, for one run or for many with the same shapes."""

import warnings
from collections.abc import Sequence

import numpy as np

from pinncc.runtime import updates
from pinncc.runtime.cuda.gpu import Arrangement, compiled_kernel, find_gpu, import_cuda
from pinncc.runtime.job import Job
from pinncc.runtime.memory import Array
from pinncc.runtime.tables import Table


class Runs:
    def __init__(self, jobs: Sequence[Job]) -> None:
        job, self.cuda = jobs[0], import_cuda()
        self.layout, self.dtype = job.model.layout, job.dtype
        points = job.batch or job.places[0].points.shape[1]
        self.shape = Arrangement.best(
            find_gpu(), job.loss, self.layout, self.dtype, points, len(jobs)
        )
        self.tables = [job.tables(self.shape.lanes) for job in jobs]
        self.whole = self.uploaded(self.tables, [None] * len(job.places), 1)
        size = len(jobs), self.shape.blocks, 1 + self.shape.peaks, self.layout.stride
        self._parts = self.cuda.to_device(np.zeros(size, self.dtype))
        self._kernel = compiled_kernel(self.shape)

    def uploaded(
        self, tables: Sequence[Sequence[Table]], batched: Sequence[object], steps: int
    ) -> tuple[Array, Array]:
        """Each run's tables in one row, and the plans. A `batched` one has a part for each step."""
        plans, start = [], 0
        for table, parted in zip(tables[0], batched, strict=True):
            tiles, columns = (
                table.tiles // steps if parted else table.tiles,
                start + table.constants.size,
            )
            plans.append([tiles, tiles if parted else 0, start, columns])
            start = columns + table.columns.size
        rows = [
            np.concatenate([a.ravel() for t in own for a in (t.constants, t.columns)])
            for own in tables
        ]
        return self.cuda.to_device(np.array(rows)), self.cuda.to_device(np.array(plans, np.int64))

    def advance(
        self, states: Array, data: tuple[Array, Array], rate: float, earlier: int, steps: int
    ) -> Array:
        """Moves `states`, [run][row][number], and returns the loss before each step."""
        shape, lowest = self.shape, self.layout.loss_index
        on_device = self.cuda.to_device(states)
        losses = self.cuda.device_array((len(states), steps), self.dtype)
        grid, block = (len(states), shape.blocks), (shape.lanes, shape.rows)
        with warnings.catch_warnings():  # a small problem is meant to take one block
            warnings.filterwarnings("ignore", ".*GPU under-utilization")
            launch = self._kernel[grid, block, 0, shape.shared_bytes]
        phases = 1 if shape.launches_each_phase else 2 * steps
        for first in range(0, 2 * steps, phases):
            progress = self.dtype.type(rate), earlier, first, first + phases
            launch(on_device, self._parts, *data, losses, *progress)
        on_device.copy_to_host(states)
        states[:, updates.BEST, lowest] = states[:, updates.BEST, lowest + steps % 2]
        return np.asarray(losses.copy_to_host(), float)

    def evaluated(self, weights: Array) -> Array:
        """[run][the gradient, with its loss]."""
        states = updates.fresh_states(self.layout, weights, self.dtype)
        self.advance(states, self.whole, 0, 0, 1)
        return states[:, updates.GRADIENT]


class CudaObjective:
    def __init__(self, job: Job) -> None:
        self.job, self._runs = job, Runs([job])
        [self.tables] = self._runs.tables
        self.threads: int | None = None

    def loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        [total], layout = self._runs.evaluated(weights[None]), self.job.model.layout
        return float(total[layout.loss_index]), total[: layout.size].copy()

    def adam(
        self, state: Array, batches: Sequence[Table | None], rate: float, earlier: int, steps: int
    ) -> Array:
        tables = [batch or whole for batch, whole in zip(batches, self.tables, strict=True)]
        data = self._runs.uploaded([tables], batches, steps) if any(batches) else self._runs.whole
        [losses] = self._runs.advance(state[None], data, rate, earlier, steps)
        return np.asarray(losses[: updates.finite_steps(losses)])
