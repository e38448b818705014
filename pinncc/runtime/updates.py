"""The parts of a training step that do not depend on the problem."""

import numpy as np

from pinncc.runtime.layout import Layout
from pinncc.runtime.memory import Array, DType
from pinncc.runtime.simd import functions as simd
from pinncc.runtime.simd.kernel import LANES, Numbers, kernel
from pinncc.runtime.simd.tile import as_tiles

# The rows of an optimiser's state, STRIDE numbers each. BEST keeps its loss at index LOSS.
WEIGHTS, GRADIENT, MEAN, MEAN_SQUARE, BEST, STATE_ROWS = range(6)
MEAN_DECAY, MEAN_SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8

LOSS = STRIDE = PEAKS = 0


def fresh_states(layout: Layout, weights: Array, dtype: DType) -> Array:
    """[run][row][number], for weights [run][weight]."""
    states = np.zeros((len(weights), STATE_ROWS, layout.stride), dtype)
    with np.errstate(over="ignore"):
        states[:, WEIGHTS, : layout.size] = weights
    states[:, BEST, layout.loss_index] = np.inf
    return states


def finite_steps(losses: Array) -> int:
    """How many steps count: the first whose loss is not finite ends the run."""
    finite = np.isfinite(losses)
    return len(losses) if finite.all() else int(finite.argmin()) + 1


@kernel
def combine(g: Numbers, parts: Numbers, shares: int) -> None:
    """Adds up the shares, always in the same order. For each maximum, only the largest counts."""
    total, size = as_tiles(g), STRIDE * (1 + PEAKS)
    for k in range(LOSS // LANES + 1):
        tile = as_tiles(parts)[k]
        for share in range(1, shares):
            tile += as_tiles(parts + share * size)[k]
        total[k] = tile
    for peak in range(1, 1 + PEAKS):
        largest = parts + peak * STRIDE
        for share in range(1, shares):
            other = parts + peak * STRIDE + share * size
            if other[LOSS] > largest[LOSS] or other[LOSS] != other[LOSS]:
                largest = other
        for k in range(LOSS // LANES + 1):
            total[k] += as_tiles(largest)[k]


@kernel
def adam_update(state: Numbers, rate: float, step: int) -> None:
    """Notes the weights if they are the best so far, then moves them (Kingma and Ba)."""
    w, g = as_tiles(state + WEIGHTS * STRIDE), as_tiles(state + GRADIENT * STRIDE)
    mean, square = as_tiles(state + MEAN * STRIDE), as_tiles(state + MEAN_SQUARE * STRIDE)
    loss, best = state[GRADIENT * STRIDE + LOSS], state + BEST * STRIDE
    if loss < best[LOSS]:
        best[LOSS] = loss
        for k in range(LOSS // LANES):
            as_tiles(best)[k] = w[k]
    pace = rate / (1 - MEAN_DECAY ** float(step))
    unbias = 1 / (1 - MEAN_SQUARE_DECAY ** float(step))
    for k in range(LOSS // LANES):
        m = MEAN_DECAY * mean[k] + (1 - MEAN_DECAY) * g[k]
        v = MEAN_SQUARE_DECAY * square[k] + (1 - MEAN_SQUARE_DECAY) * g[k] * g[k]
        mean[k], square[k] = m, v
        w[k] = w[k] - pace * m / (simd.sqrt(unbias * v) + EPSILON)
