"""Evaluates networks whose output layer differs from piece to piece.

Here a lane is a neuron, not a point, so neighbouring points may lie in different pieces. Widths are
given at run time, and count whole tiles.
"""

from typing import Any

from pinncc.runtime.simd.kernel import LANES, Integers, Numbers, Tiles, kernel
from pinncc.runtime.simd.tile import accumulate, as_numbers, drain, filled, splat

activation: Any = None  # from a tile of sums in each channel, to one of jets every `stride` tiles
CHANNELS = 0

# `sizes` holds these, then each layer's inputs and tiles.
INPUTS, HEADS, LAYERS, STRIDE, INPUT_SKIP, FIRST_LAYER = range(6)


@kernel
def locate(
    x: Numbers, count: int, inputs: int, lengths: Integers, edges: Numbers, table: Integers,
    owners: Integers,
) -> None:  # fmt: skip
    """The piece of each point x[axis][point], by bisection among each axis' inner edges.

    `owners` starts as two rows of zeros. All points take each step together, so none waits.
    """
    below = owners + count
    for axis in range(inputs):
        span = lengths[axis] + 1
        while span > 1:
            half = span // 2
            for point in range(count):
                below[point] += half * (edges[below[point] + half - 1] <= x[point])
            span -= half
        for point in range(count):
            owners[point], below[point] = owners[point] * (lengths[axis] + 1) + below[point], 0
        x, edges = x + count, edges + lengths[axis]
    for point in range(count):
        owners[point] = table[owners[point]]


@kernel
def outputs(
    x: Numbers, owners: Integers, count: int, sizes: Integers, orders: Integers, frames: Numbers,
    layers: Tiles, heads: Tiles, biases: Numbers, s: Tiles, out: Numbers,
) -> None:  # fmt: skip
    """out[head][channel][point], by x. An input is (x - origin) * scale + shift, from
    frames[piece][axis]. A layer is its biases, then its weights [input][neuron]."""
    inputs, stride = sizes[INPUTS], sizes[STRIDE]
    total, sums, start = s, s + 1, as_numbers(s + 1 + CHANNELS)
    spare = s + 1 + CHANNELS * (1 + inputs)
    for channel in range(1, CHANNELS):
        degree = 0
        for axis in range(inputs):
            degree += orders[channel * inputs + axis]
        for axis in range(inputs):
            start[channel * inputs + axis] = orders[channel * inputs + axis] * (degree == 1)
    for point in range(count):
        frame = frames + owners[point] * inputs * 3
        for axis in range(inputs):
            start[axis] = (x[axis * count + point] - frame[3 * axis]) * frame[3 * axis + 1] + frame[
                3 * axis + 2
            ]
        before, pitch, layer, jets, tiles = start, inputs, layers, spare, 0
        for number in range(sizes[LAYERS]):
            fan_in, tiles = sizes[FIRST_LAYER + 2 * number], sizes[FIRST_LAYER + 2 * number + 1]
            jets = spare + number % 2 * CHANNELS * stride
            for tile in range(tiles):
                for channel in range(CHANNELS):
                    z = layer[tile] if channel == 0 else filled(s, 0)
                    for k in range(fan_in):
                        z += splat(before, channel * pitch + k) * layer[(1 + k) * tiles + tile]
                    sums[channel] = z
                activation(sums, jets + tile, stride)
                for k in range(CHANNELS * inputs if number < sizes[INPUT_SKIP] else 0):
                    jets[k // inputs * stride + tile] += splat(start, k)
            before, pitch, layer = as_numbers(jets), stride * LANES, layer + (1 + fan_in) * tiles
        for channel in range(CHANNELS):
            factor = 1.0
            for axis in range(inputs if channel else 0):
                for _ in range(orders[channel * inputs + axis]):
                    factor *= frame[3 * axis + 1]
            for head in range(sizes[HEADS]):
                own = owners[point] * sizes[HEADS] + head
                z = heads[own * tiles] * jets[channel * stride]
                for tile in range(1, tiles):
                    z += heads[own * tiles + tile] * jets[channel * stride + tile]
                accumulate(total, 0, z)
                value = drain(total, 0) + (biases[own] if channel == 0 else 0.0)
                out[(head * CHANNELS + channel) * count + point] = value * factor
