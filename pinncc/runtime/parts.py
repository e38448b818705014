"""The plain form of any solution, and its evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from pinncc.runtime import part_kernel
from pinncc.runtime.equations import Orders, Reading, Site
from pinncc.runtime.features import Features
from pinncc.runtime.memory import FLOAT64, Array, address, aligned_zeros
from pinncc.runtime.model import Model
from pinncc.runtime.simd.target import TARGET
from pinncc.runtime.team import in_blocks

LANES = TARGET.tile_lanes(FLOAT64.itemsize)
BLOCK = 2**15  # points


def nearest_box(boxes: Array, points: Array) -> Array:
    """The box that holds each point, or else the nearest."""
    lows, highs = boxes[:, :, :1], boxes[:, :, 1:]
    blocks = np.array_split(points, 1 + points.size * len(boxes) // 2**20, axis=1)
    gaps = (np.maximum(lows - own, own - highs) / (highs - lows) for own in blocks)
    return np.concatenate([gap.max(axis=1).argmin(axis=0) for gap in gaps])


def _in_tiles(rows: Array, tiles: int) -> Array:
    padded = aligned_zeros((*rows.shape[:-1], tiles * LANES), FLOAT64)
    padded[..., : rows.shape[-1]] = rows
    return padded


@lru_cache(maxsize=16)
def _packed(features: Features) -> tuple[list[int], Array]:
    """Each layer's inputs and tiles, and all weights as the kernel reads them."""
    sizes, layers = [], []
    for matrix, biases in features.layers:
        sizes += [matrix.shape[1], -(-len(biases) // LANES)]
        layers.append(_in_tiles(np.vstack([biases, matrix.T]), sizes[-1]).ravel())
    flat = np.concatenate(layers)
    return sizes, _in_tiles(flat, len(flat) // LANES)


@cache
def _kernel(reading: Reading) -> tuple[Any, Array]:
    kernel = part_kernel.outputs.bind(activation=reading.on_tiles, CHANNELS=len(reading.channels))
    return kernel.entry(FLOAT64), np.array(reading.channels, np.int64)


@dataclass(frozen=True, eq=False)
class Part:
    """Pieces that share a formula and their hidden layers. An edge belongs to the piece above it.

    A piece's own variables are (x - origin) * scale. They are the network's inputs or, on
    windows, the fraction f.
    """

    features: Features
    boxes: Array  # [piece][axis][low, high]
    origins: Array  # [piece][axis]
    scales: Array
    weights: dict[tuple[int, bool], Array]  # [piece][feature], by (index, whether it is a scalar)
    is_windows: bool = False
    _passes: dict[Any, tuple[Array, ...]] = field(default_factory=dict)

    @cached_property
    def _grid(self) -> tuple[Array, Array, Array]:
        """The inner edges of all pieces cut space into cells, and each cell has one owner."""
        if self.boxes.shape[1] == 1:
            order = self.boxes[:, 0, 0].argsort()
            return np.array([len(order) - 1]), self.boxes[order[1:], 0, 0], order
        edges = [np.unique(ends) for ends in self.boxes.swapaxes(0, 1)]
        middles = np.meshgrid(*((own[1:] + own[:-1]) / 2 for own in edges), indexing="ij")
        owners = nearest_box(self.boxes, np.reshape(middles, (len(edges), -1)))
        return (
            np.array([len(own) - 2 for own in edges]),
            np.hstack([e[1:-1] for e in edges]),
            owners,
        )

    def _owners(self, points: Array) -> Array:
        owners = np.zeros((2, points.shape[1]), np.int64)
        if len(self.boxes) > 1:
            grid, locate = map(address, self._grid), part_kernel.locate.entry(FLOAT64)
            locate(address(points), points.shape[1], len(points), *grid, address(owners))
        return np.asarray(owners[0])

    def _tables(self, heads: tuple[int, ...], site: Site) -> tuple[Array, ...]:
        """At a linked point, the network's input is 0."""
        if (heads, site) not in self._passes:
            (shape, layers), (pieces, inputs) = _packed(self.features), self.origins.shape
            sizes = [
                inputs,
                len(heads),
                len(shape) // 2,
                max(shape[1::2]),
                self.features.input_skip,
            ]
            frames = np.empty((pieces, inputs, 3))
            frames[..., 0], frames[..., 2] = self.origins, -self.is_windows
            frames[..., 1] = self.scales * (1 + self.is_windows)
            for axis, _ in site:
                frames[:, axis] = 0
            rows = aligned_zeros((pieces, len(heads), shape[-1] * LANES), FLOAT64)
            biases = np.empty((pieces, len(heads)))
            for k, own in enumerate(self.weights[head, False] for head in heads):
                biases[:, k], rows[:, k, : own.shape[1] - 1] = own[:, 0], own[:, 1:]
            self._passes[heads, site] = np.array(sizes + shape), frames, layers, rows, biases
        return self._passes[heads, site]

    def _network(
        self, reading: Reading, heads: tuple[int, ...], site: Site, points: Array, owners: Array
    ) -> Array:
        """[head][channel][point]."""
        (kernel, orders), (sizes, *tables) = _kernel(reading), self._tables(heads, site)
        room = 1 + len(orders) * (1 + len(points) + 2 * int(sizes[part_kernel.STRIDE]))
        scratch, out = (
            aligned_zeros((room, LANES), FLOAT64),
            np.empty((len(heads), len(orders), len(owners))),
        )
        rest = map(address, (sizes, orders, *tables, scratch, out))
        kernel(address(points), address(owners), len(owners), *rest)
        return out

    def _on_windows(self, model: Model, order: int, points: Array) -> list[Array]:
        """Leibniz's rule on the Taylor terms + f^k N. Beyond the windows it is NaN."""
        owners, heads = self._owners(points), tuple(range(len(model.unknowns)))
        jets, scale = (
            self._network(model.reading((order,)), heads, (), points, owners),
            self.scales[:, 0].take(owners),
        )
        f, values, first = (points[0] - self.origins[:, 0].take(owners)) * scale, [], 0
        beyond = np.where(abs(f - 0.5) < 0.5001, 0, np.nan)

        def slope(power: int, times: int, factor: Array) -> Array:
            """factor times a derivative of f^power."""
            factor = factor * f ** (power - times) if power > times else factor
            return factor * (math.perm(power, times) * scale**times) if times else factor

        for own, (k,) in zip(jets, model.equations.orders, strict=True):
            taylor = (
                slope(j, order, self.weights[first + j, True][:, 0].take(owners))
                for j in range(order, k)
            )
            network = (
                math.comb(order, j) * slope(k, j, own[order - j]) for j in range(min(k, order) + 1)
            )
            values.append(sum(taylor, sum(network, beyond)))
            first += k
        return values

    def derivative(
        self, model: Model, parameters: Array, orders: Orders, points: Array
    ) -> Sequence[Array]:
        points = np.ascontiguousarray(points, float)
        if self.is_windows:
            return self._on_windows(model, orders[0], points)
        reading, owners, unknowns = model.reading(orders), self._owners(points), len(model.unknowns)
        with np.errstate(all="ignore"):
            results = reading.trial(points, parameters)
        first = reading.orders.index(orders) * unknowns
        values = [offset + np.zeros(len(owners)) for offset in results[first : first + unknowns]]
        factors, passes = results[len(reading.orders) * unknowns :], {}
        for (unknown, own, output, channel, site), factor in zip(
            reading.entries, factors, strict=True
        ):
            if own == orders and channel is None:
                values[unknown] += factor * self.weights[output, True][:, 0].take(owners)
            elif own == orders and channel is not None:
                heads = reading.heads[site]
                if site not in passes:
                    passes[site] = self._network(reading, heads, site, points, owners)
                values[unknown] += (
                    factor * passes[site][heads.index(output), reading.channels.index(channel)]
                )
        return values


def evaluated(
    parts: Sequence[Part], model: Model, parameters: Array, orders: Orders, points: Array
) -> Array:
    """[unknown][point]. Only with one input may there be several parts."""
    values = np.empty((len(model.unknowns), points.shape[1]))

    def fill(block: slice) -> None:
        x, out = points[:, block], values[:, block]
        out[:] = parts[-1].derivative(model, parameters, orders, x)
        for part in parts[:-1]:
            inside = (x[0] >= part.boxes.min()) & (x[0] <= part.boxes.max())
            out[:, inside] = part.derivative(model, parameters, orders, x[:, inside])

    in_blocks(fill, points.shape[1], BLOCK)
    return values
