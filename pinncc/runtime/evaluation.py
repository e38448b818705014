"""Evaluates a term of a solution at many points, a block at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pinncc.runtime.memory import FLOAT64, Array
from pinncc.runtime.model import Model, Term
from pinncc.runtime.tables import BLOCK, Scaling, build_table, run_on_table
from pinncc.runtime.team import available_cores

BLOCK_FLOPS = 5e8  # keeps each compiled call short


@dataclass(frozen=True, eq=False)
class Piece:
    """The network on one box."""

    box: tuple[tuple[float, float], ...]
    scaling: Scaling
    weights: Array


def evaluate(
    model: Model, term: Term, pieces: Sequence[Piece], parameters: Array, points: Array
) -> Array:
    """[residual][point], in float64."""
    [piece] = pieces
    count = points.shape[1]
    values = np.empty((term.residuals, count))
    size = int(min(BLOCK, 48 + BLOCK_FLOPS / (2 * model.layout.size * max(1, term.channels))))

    def fill(first: int) -> None:
        table = build_table(
            term, points[:, first : first + size], parameters, piece.scaling, FLOAT64
        )
        tiles = run_on_table(term.evaluator, term, table, piece.weights)
        values[:, first : first + size] = tiles.reshape(term.residuals, -1)[:, : table.count]

    if count > size:
        term.evaluator.entry(FLOAT64)  # compiles here, where Ctrl-C can reach it
        with ThreadPoolExecutor(available_cores(), "pinncc") as pool:
            list(pool.map(fill, range(0, count, size)))
    elif count:
        fill(0)
    return values
