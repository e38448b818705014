"""The one network that `train` makes, evaluated by its compiled kernels."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pinncc.runtime.equations import Orders
from pinncc.runtime.memory import FLOAT64, Array
from pinncc.runtime.model import Model
from pinncc.runtime.tables import BLOCK, Scaling, build_table, run_on_table
from pinncc.runtime.team import available_cores

BLOCK_FLOPS = 5e8  # keeps each compiled call short


@dataclass(frozen=True, eq=False)
class Trained:
    scaling: Scaling
    weights: Array

    @property
    def boxes(self) -> Array:
        return (self.scaling.centre[:, None] + np.outer(1 / self.scaling.scale, [-1, 1]))[None]

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        term, count = model.derivative(orders), points.shape[1]
        values = np.empty((term.residuals, count))
        size = int(min(BLOCK, 48 + BLOCK_FLOPS / (2 * model.layout.size * max(1, term.channels))))

        def fill(first: int) -> None:
            block = slice(first, first + size)
            table = build_table(term, points[:, block], parameters, self.scaling, FLOAT64)
            tiles = run_on_table(term.evaluator, term, table, self.weights)
            values[:, block] = tiles.reshape(term.residuals, -1)[:, : table.count]

        if count > size:
            term.evaluator.entry(FLOAT64)  # compiles here, where Ctrl-C can reach it
            with ThreadPoolExecutor(available_cores(), "pinncc") as pool:
                list(pool.map(fill, range(0, count, size)))
        elif count:
            fill(0)
        return values
