"""The flat vector of weights: each layer's matrix [output][input] and biases, then the scalars."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pinncc.runtime.memory import Array

ALIGNMENT = 48  # numbers: a whole number of tiles and of cache lines, on every target
INITIALISATIONS = ("uniform", "xavier")


@dataclass(frozen=True)
class Layout:
    layers: tuple[int, ...]
    scalars: int

    @cached_property
    def starts(self) -> list[tuple[int, int]]:
        """The index of each layer's matrix and of its biases."""
        starts, matrix = [], 0
        for inputs, outputs in pairwise(self.layers):
            starts.append((matrix, matrix + inputs * outputs))
            matrix += (inputs + 1) * outputs
        return starts

    @property
    def first_scalar(self) -> int:
        return self.starts[-1][1] + self.layers[-1]

    @property
    def size(self) -> int:
        return self.first_scalar + self.scalars

    @property
    def loss_index(self) -> int:
        """Where a gradient keeps its loss: past the last tile that holds weights."""
        return -(-self.size // ALIGNMENT) * ALIGNMENT

    @property
    def stride(self) -> int:
        return self.loss_index + ALIGNMENT

    @property
    def summed_ranges(self) -> list[tuple[int, int]]:
        """All weights but the hidden matrices, whose gradients come from a matrix product."""
        edges = [0, *(index for matrix in self.starts[1:-1] for index in matrix), self.size]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def unpacked(self, weights: Array) -> tuple[list[tuple[Array, Array]], Array]:
        """Each layer's matrix and biases, and the scalars."""
        layers = [
            (weights[matrix:bias].reshape(width, -1), weights[bias : bias + width])
            for (matrix, bias), width in zip(self.starts, self.layers[1:], strict=True)
        ]
        return layers, weights[self.first_scalar :]

    def initial_weights(self, seed: int, init: str) -> Array:
        """Uniform within 1 / sqrt(inputs), biases too; or Xavier's normal weights and no biases."""
        generator, parts = np.random.default_rng(seed), []
        for inputs, outputs in pairwise(self.layers):
            if init == "xavier":
                spread = np.sqrt(2 / (inputs + outputs))
                parts += [generator.normal(0, spread, inputs * outputs), np.zeros(outputs)]
            else:
                parts.append(generator.uniform(-1, 1, (inputs + 1) * outputs) / np.sqrt(inputs))
        return np.concatenate([*parts, np.zeros(self.scalars)])
