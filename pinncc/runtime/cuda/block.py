"""What the threads of one block do together.

Their shared memory holds the weights, the gradient of the hidden matrices, a running sum in each
lane for every other weight and for the loss, a spare place, and then one term's tiles. Every sum
has one owner and a fixed order, so results repeat exactly.
"""

from typing import Any

from pinncc.runtime.cuda.linking import device

# These get their values when a kernel is linked.
cuda: Any = None
real: Any = None
unchecked: Any = None
anew: Any = None
LANES = ROWS = SIZE = LOSS = SUMS = SUMMED = SPARE = TILES = 0
SUMMED_RANGES: tuple[tuple[int, int], ...] = ()

# A term's plan: how many tiles a step reads and then moves on by, and where its table starts.
TILE_COUNT, TILES_PER_STEP, CONSTANTS_AT, COLUMNS_AT = range(4)


@device
def thread() -> Any:
    """The shared memory, and this thread's lane and row. Masks tell the compiler their range."""
    lane, row = anew(cuda.threadIdx.x) & (LANES - 1), anew(cuda.threadIdx.y) & (ROWS - 1)
    return unchecked(cuda.shared.array(0, real)), lane, row


@device
def whole_power(base: Any, exponent: int) -> Any:
    value = base
    for _ in range(exponent - 1):
        value *= base
    return value


@device
def _multiply(
    out: int, w: int, across: int, along: int, a: int, outputs: int, inputs: int, channels: int
) -> None:
    """A thread computes two of its own neurons in two channels, so each load serves twice."""
    m, lane, row = thread()
    for first in range(row, outputs, 2 * ROWS):
        second = first + ROWS if first + ROWS < outputs else first
        for c in range(0, channels, 2):
            d = min(c + 1, channels - 1)
            first_c = first_d = second_c = second_d = real(0)
            for k in range(inputs):
                u, v = m[w + first * across + k * along], m[w + second * across + k * along]
                at = a + k * channels * LANES + lane
                p, q = m[at + c * LANES], m[at + d * LANES]
                first_c, first_d = first_c + u * p, first_d + u * q
                second_c, second_d = second_c + v * p, second_d + v * q
            m[out + (first * channels + c) * LANES + lane] = first_c
            m[out + (first * channels + d) * LANES + lane] = first_d
            m[out + (second * channels + c) * LANES + lane] = second_c
            m[out + (second * channels + d) * LANES + lane] = second_d


@device
def block_push_forward(z: int, w: int, a: int, outputs: int, inputs: int, channels: int) -> None:
    """z = W a, in every channel."""
    _multiply(z, w, inputs, 1, a, outputs, inputs, channels)


@device
def block_pull_back(da: int, w: int, dz: int, outputs: int, inputs: int, channels: int) -> None:
    """da = W^T dz, in every channel."""
    _multiply(da, w, 1, inputs, dz, inputs, outputs, channels)


@device
def block_add_outer(w: int, dz: int, a: int, outputs: int, inputs: int, channels: int) -> None:
    """dW += dz a^T, over points and channels. A thread owns squares of two by two weights."""
    m, lane, row = thread()
    across, length = (inputs + 1) // 2, channels * LANES
    for square in range(row * LANES + lane, (outputs + 1) // 2 * across, ROWS * LANES):
        j, i = 2 * (square // across), 2 * (square % across)
        below, beside = min(j + 1, outputs - 1), min(i + 1, inputs - 1)
        top_left = top_right = low_left = low_right = real(0)
        for channel in range(channels):
            for k in range(LANES):
                at = channel * LANES + ((k + square) & (LANES - 1))  # each thread in its own bank
                top, low = m[dz + j * length + at], m[dz + below * length + at]
                left, right = m[a + i * length + at], m[a + beside * length + at]
                top_left, top_right = top_left + top * left, top_right + top * right
                low_left, low_right = low_left + low * left, low_right + low * right
        g = SIZE + w + j * inputs + i
        m[g] += top_left
        if beside > i:
            m[g + 1] += top_right
        if below > j:
            m[g + inputs] += low_left
            if beside > i:
                m[g + inputs + 1] += low_right


@device
def add_rows(jets: int, count: int) -> None:
    """Each row of threads has left its part of each jet in the spare place."""
    m, lane, row = thread()
    cuda.syncthreads()
    for k in range(row, count, ROWS):
        total = real(0)
        for other in range(ROWS):
            total += m[SPARE + (k * ROWS + other) * LANES + lane]
        m[jets + k * LANES + lane] = total
    cuda.syncthreads()


@device
def load_tile(
    table: Any, plan: Any, step: int, tile: int, constants: int, columns: int, results: int
) -> Any:
    """Returns the places of the constants, the columns and the scratch, whose results are 0."""
    m, lane, row = thread()
    x, s = TILES + constants * LANES, TILES + (constants + columns) * LANES
    first = plan[COLUMNS_AT] + (step * plan[TILES_PER_STEP] + tile) * columns * LANES
    cuda.syncthreads()
    for k in range(row, constants, ROWS):
        m[TILES + k * LANES + lane] = table[plan[CONSTANTS_AT] + k * LANES + lane]
    for k in range(row, columns, ROWS):
        m[x + k * LANES + lane] = table[first + k * LANES + lane]
    for k in range(row, results, ROWS):
        m[s + k * LANES + lane] = real(0)
    cuda.syncthreads()
    return TILES, x, s


@device
def _seed(x: int, s: int, residuals: int, jets: int, first: int, last: int) -> int:
    """Adds weight * residual^2 for some residuals, and returns the place of its slopes."""
    m, lane, row = thread()
    seeds = s + residuals * (1 + jets) * LANES
    if row == 0:
        for jet in range(jets):
            m[seeds + jet * LANES + lane] = real(0)
        for k in range(first, last):
            residual = m[s + k * LANES + lane]
            weighted = m[x + lane] * residual
            m[SUMS + SUMMED * LANES + lane] += weighted * residual
            for jet in range(jets):
                partial = m[s + (residuals + k * jets + jet) * LANES + lane]
                m[seeds + jet * LANES + lane] += real(2) * weighted * partial
    cuda.syncthreads()
    return seeds


@device
def seed_mean_square(x: int, s: int, residuals: int, jets: int) -> int:
    return _seed(x, s, residuals, jets, 0, residuals)


@device
def find_peak(s: int, residuals: int, tile: int, peak: Any) -> Any:
    """In row 0: the size, tile and number of this lane's largest residual so far."""
    m, lane, row = thread()
    for k in range(residuals if row == 0 else 0):
        size = abs(m[s + k * LANES + lane])
        if size > peak[0] or size != size:
            peak = size, tile, k
    return peak


@device
def share_peak(peak: Any) -> Any:
    """Tells all threads whether there is a peak, and its tile, lane and number."""
    m, lane, row = thread()
    if row == 0:  # a float32 holds whole numbers exactly up to 2^24
        m[SPARE + lane], m[SPARE + LANES + lane] = peak[0], real(peak[1] // cuda.gridDim.y)
        m[SPARE + 2 * LANES + lane] = real(peak[2])
    cuda.syncthreads()
    best = 0
    for other in range(1, LANES):
        size = m[SPARE + other]
        if size > m[SPARE + best] or size != size:
            best = other
    found, number = not m[SPARE + best] < real(0), int(m[SPARE + 2 * LANES + best])
    tile = int(m[SPARE + LANES + best]) * cuda.gridDim.y + cuda.blockIdx.y
    cuda.syncthreads()
    return found, tile, best, number


@device
def seed_peak(x: int, s: int, residuals: int, jets: int, lane: int, number: int) -> int:
    """On a tie the lowest lane wins, so never a copy that only fills up the last tile."""
    return _seed(x, s, residuals, jets, number, number + (cuda.threadIdx.x == lane))


@device
def collect_block(out: Any) -> None:
    """Moves the block's gradient and loss out, and starts them again from zero."""
    m, lane, row = thread()
    cuda.syncthreads()
    for index in range(row * LANES + lane, SIZE + 1, ROWS * LANES):
        slot, before = SUMMED if index == SIZE else -1, 0
        for start, stop in SUMMED_RANGES:
            if start <= index < stop:
                slot = before + index - start
            before += stop - start
        total = real(0)
        if slot < 0:
            total, m[SIZE + index] = m[SIZE + index], real(0)
        else:
            for k in range(LANES):
                at = SUMS + slot * LANES + ((k + lane) & (LANES - 1))
                total, m[at] = total + m[at], real(0)
        out[LOSS if index == SIZE else index] = total
    cuda.syncthreads()
