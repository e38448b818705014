"""Fixed hidden layers. What they compute are the features that an output layer combines."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from pinncc.runtime.equations import Orders, Reading
from pinncc.runtime.memory import Array

REMEMBERED_NUMBERS = 2**25
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Features:
    layers: tuple[tuple[Array, Array], ...]  # (matrix [output][input], biases)
    input_skip: bool

    @classmethod
    def gentle(
        cls, inputs: int, hidden: Sequence[int], input_skip: bool, slope: float, seed: int
    ) -> "Features":
        """Neurons that bend little over [-1, 1], so that together they fit smooth functions well.

        Slopes and biases follow low-discrepancy sequences, so any first few are well spread.
        """
        generator, count = np.random.default_rng(seed), np.arange(hidden[0])
        directions = generator.normal(size=(hidden[0], inputs))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        slopes = slope * (1 - (count * 2**0.5 % 1) / 2)
        biases = max(1, slope) * (2 * ((count + 0.5) * GOLDEN % 1) - 1)
        layers = [(slopes[:, None] * (directions if inputs > 1 else 1), biases)]
        for before, width in pairwise(hidden):
            layers.append(
                (
                    generator.normal(0, before**-0.5, (width, before)),
                    generator.uniform(-1, 1, width),
                )
            )
        return cls(tuple(layers), input_skip)

    @property
    def count(self) -> int:
        return len(self.layers[-1][1]) + 1

    def jets(
        self, reading: Reading, inputs: Array, count: int | None = None
    ) -> dict[Orders, Array]:
        """[point][feature] in each channel, by the network's own inputs. Feature 0 is 1."""
        unit = np.eye(len(inputs))
        start: list[Any] = [
            inputs.T if not any(c) else unit[c.index(1)] * (sum(c) == 1) if 1 in c else 0 * unit[0]
            for c in reading.channels
        ]
        jets = start
        for number, (matrix, biases) in enumerate(self.layers, 1):
            used = slice(count - 1 if count and number == len(self.layers) else None)
            with np.errstate(over="ignore"):
                jets = reading.activation([jet @ matrix[used].T for jet in jets], biases[used])
            if self.input_skip and number == 1:
                jets = [
                    jet + x.sum(axis=-1, keepdims=True) for jet, x in zip(jets, start, strict=True)
                ]
        found = {}
        for channel, jet in zip(reading.channels, jets, strict=True):
            found[channel] = block = np.empty((inputs.shape[1], jet.shape[-1] + 1))
            block[:, 0], block[:, 1:] = not any(channel), jet
        return found


@dataclass(frozen=True, eq=False)
class RememberedFeatures(Features):
    """For `solve`, whose cells all have the same points in the network's own inputs."""

    _known: dict[Any, tuple[Array, dict[Orders, Array]]] = field(default_factory=dict)
    _held: list[int] = field(default_factory=list)

    def jets(
        self, reading: Reading, inputs: Array, count: int | None = None
    ) -> dict[Orders, Array]:
        key = reading, count, (inputs + 3).astype(np.float32).tobytes()
        if key not in self._known or not abs(self._known[key][0] - inputs).max() < 2e-14:
            if sum(self._held) > REMEMBERED_NUMBERS:
                self._known.clear()
                self._held.clear()
            self._known[key] = inputs, super().jets(reading, inputs, count)
            self._held.append(sum(jet.size for jet in self._known[key][1].values()))
        return self._known[key][1]
