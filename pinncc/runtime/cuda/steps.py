"""The kernel: many steps of Adam, for many runs at once. The grid is [run][block of the run]."""

import math
from typing import Any

from pinncc.runtime.cuda.block import thread
from pinncc.runtime.cuda.linking import device
from pinncc.runtime.updates import (
    BEST,
    EPSILON,
    GRADIENT,
    MEAN,
    MEAN_DECAY,
    MEAN_SQUARE,
    MEAN_SQUARE_DECAY,
    WEIGHTS,
)

# These get their values when the kernel is linked.
cuda: Any = None
real: Any = None
gradient: Any = None
meet: Any = None
LANES = ROWS = SIZE = LOSS = PEAKS = SPARE = 0

MEAN_GAIN, SQUARE_GAIN = 1 - MEAN_DECAY, 1 - MEAN_SQUARE_DECAY
LOG_MEAN_DECAY, LOG_SQUARE_DECAY = math.log(MEAN_DECAY), math.log(MEAN_SQUARE_DECAY)


@device
def meet_in_block() -> None:
    cuda.syncthreads()


@device
def meet_in_grid() -> None:
    cuda.cg.this_grid().sync()


@device
def _combined(parts: Any, index: int) -> Any:
    """Adds up the blocks, always in the same order. For each maximum, only the largest counts."""
    total = real(0)
    for block in range(cuda.gridDim.y):
        total += parts[block, 0, index]
    for peak in range(1, 1 + PEAKS):
        largest = 0
        for block in range(1, cuda.gridDim.y):
            loss = parts[block, peak, LOSS]
            if loss > parts[largest, peak, LOSS] or loss != loss:
                largest = block
        total += parts[largest, peak, index]
    return total


@device
def _update(state: Any, parts: Any, losses: Any, rate: Any, earlier: int, step: int) -> None:
    """The lowest loss alternates between two places, so no thread reads what another writes."""
    _, lane, row = thread()
    own = (cuda.blockIdx.y * ROWS + row) * LANES + lane
    if own >= SIZE:
        return
    loss, lowest = _combined(parts, LOSS), state[BEST, LOSS + step % 2]
    if own == 0:
        losses[step] = state[GRADIENT, LOSS] = loss
        state[BEST, LOSS + 1 - step % 2] = loss if loss < lowest else lowest
    pace = -rate / math.expm1(real(earlier + step + 1) * real(LOG_MEAN_DECAY))
    unbias = -real(1) / math.expm1(real(earlier + step + 1) * real(LOG_SQUARE_DECAY))
    for k in range(own, SIZE, cuda.gridDim.y * ROWS * LANES):
        w, g = state[WEIGHTS, k], _combined(parts, k)
        mean = real(MEAN_DECAY) * state[MEAN, k] + real(MEAN_GAIN) * g
        square = real(MEAN_SQUARE_DECAY) * state[MEAN_SQUARE, k] + real(SQUARE_GAIN) * g * g
        if loss < lowest:
            state[BEST, k] = w
        state[GRADIENT, k], state[MEAN, k], state[MEAN_SQUARE, k] = g, mean, square
        state[WEIGHTS, k] = w - pace * mean / (math.sqrt(unbias * square) + real(EPSILON))


@device
def adam(
    states: Any, parts: Any, tables: Any, plans: Any, losses: Any, rate: Any,
    earlier: int, first: int, last: int,
) -> None:  # fmt: skip
    """A step has two phases, between which a run's blocks meet: the gradient, and the update."""
    m, lane, row = thread()
    run, own = cuda.blockIdx.x, row * LANES + lane
    for k in range(SIZE + own, SPARE, ROWS * LANES):
        m[k] = real(0)
    for phase in range(first, last):
        if phase % 2:
            _update(states[run], parts[run], losses[run], rate, earlier, phase // 2)
        else:
            for k in range(own, SIZE, ROWS * LANES):
                m[k] = states[run, WEIGHTS, k]
            gradient(tables[run], plans, phase // 2, parts[run, cuda.blockIdx.y])
        if phase + 1 < last:
            meet()
