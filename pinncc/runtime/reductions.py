"""What can be done with a term: reduce it to a loss, evaluate it, or list its Jacobian.

Each kernel here is bound to a term's own `forward` and `backward` kernels and sizes. `forward`
leaves RESIDUALS tiles in scratch, followed by their derivatives by each of the JETS.
"""

from typing import Any

from pinncc.runtime.simd.atomics import acquire
from pinncc.runtime.simd.kernel import LANES, Integers, Numbers, Tiles, kernel
from pinncc.runtime.simd.tile import accumulate, as_numbers, as_tiles, filled, tiles_at
from pinncc.runtime.team import CANCELLED

# A term's row of the plan: the addresses of its constants and columns, how many tiles one step
# reads, how many it then moves on by (for mini-batches), and where its scratch starts.
CONSTANTS_AT, COLUMNS_AT, TILES, TILES_PER_STEP, SCRATCH_START, PLAN_ROW = range(6)
WHOLE = 2**32  # a share runs from cuts[0] / WHOLE to cuts[1] / WHOLE of each term's tiles

forward: Any = None
backward: Any = None
RESIDUALS = JETS = COLUMNS = LOSS = WEIGHTS = 0


@kernel
def mean_square(
    w: Numbers, g: Numbers, sums: Tiles, plan: Integers, s: Tiles, signals: Integers,
    step: int, cuts: Integers,
) -> None:  # fmt: skip
    """Adds one share of sum(weight * residual^2), and of its gradient."""
    constants = tiles_at(s, plan[CONSTANTS_AT])
    columns = tiles_at(s, plan[COLUMNS_AT]) + step * plan[TILES_PER_STEP] * COLUMNS
    s = s + plan[SCRATCH_START]
    partials, seeds = s + RESIDUALS, s + RESIDUALS * (1 + JETS)
    for tile in range(plan[TILES] * cuts[0] // WHOLE, plan[TILES] * cuts[1] // WHOLE):
        if acquire(signals, CANCELLED):
            return
        x = columns + tile * COLUMNS
        forward(w, constants, x, s)
        for jet in range(JETS):
            seeds[jet] = filled(s, 0)
        for row in range(RESIDUALS):
            weighted = x[0] * s[row]
            accumulate(sums, LOSS, weighted * s[row])
            for jet in range(JETS):
                seeds[jet] += 2 * weighted * partials[row * JETS + jet]
        backward(w, x, s, seeds, g, sums)


@kernel
def largest_square(
    w: Numbers, g: Numbers, sums: Tiles, plan: Integers, s: Tiles, signals: Integers,
    step: int, cuts: Integers,
) -> None:  # fmt: skip
    """Adds the largest weight * residual^2 in one share, and its gradient: that of one point."""
    constants = tiles_at(s, plan[CONSTANTS_AT])
    columns = tiles_at(s, plan[COLUMNS_AT]) + step * plan[TILES_PER_STEP] * COLUMNS
    s = s + plan[SCRATCH_START]
    peak, x, at = -1.0, columns, 0
    for tile in range(plan[TILES] * cuts[0] // WHOLE, plan[TILES] * cuts[1] // WHOLE):
        if acquire(signals, CANCELLED):
            return
        forward(w, constants, columns + tile * COLUMNS, s)
        for k in range(RESIDUALS * LANES):
            size = abs(as_numbers(s)[k])
            if size > peak or size != size:
                peak, x, at = size, columns + tile * COLUMNS, k
    if peak < 0:
        return
    forward(w, constants, x, s)
    row, lane, residual = at // LANES, at % LANES, as_numbers(s)[at]
    s[0] = filled(s, 0)
    as_numbers(s)[lane] = as_numbers(x)[0] * residual
    accumulate(sums, LOSS, s[0] * residual)
    seeds = s + RESIDUALS * (1 + JETS)
    for jet in range(JETS):
        seeds[jet] = 2 * s[0] * s[RESIDUALS + row * JETS + jet]
    backward(w, x, s, seeds, g, sums)


@kernel
def evaluate(
    w: Numbers, constants: Tiles, columns: Tiles, s: Tiles, tiles: int, out: Tiles
) -> None:
    """out[residual][tile]."""
    for tile in range(tiles):
        forward(w, constants, columns + tile * COLUMNS, s)
        for row in range(RESIDUALS):
            out[row * tiles + tile] = s[row]


@kernel
def jacobian(
    w: Numbers, constants: Tiles, columns: Tiles, s: Tiles, tiles: int, out: Tiles
) -> None:
    """Adds to out[residual][tile][weight], given a `backward` that keeps the points apart."""
    for row in range(RESIDUALS):
        for tile in range(tiles):
            x, rows = columns + tile * COLUMNS, out + (row * tiles + tile) * WEIGHTS
            forward(w, constants, x, s)  # anew for each residual: the way back overwrites it
            backward(w, x, s, s + RESIDUALS + row * JETS, as_numbers(rows), rows)


@kernel
def add_outer_by_point(
    g: Numbers, at: int, dz: Tiles, a: Tiles, spare: Tiles, outputs: int, inputs: int, channels: int
) -> None:
    """Like `add_outer`, but g holds a tile for each weight."""
    for j in range(outputs):
        row = as_tiles(g) + at + j * inputs
        for channel in range(channels):
            factor = dz[j * channels + channel]
            for i in range(inputs):
                row[i] += factor * a[i * channels + channel]
