"""The one network that `train` makes, evaluated by its compiled kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pinncc.runtime.equations import Orders
from pinncc.runtime.features import Features
from pinncc.runtime.memory import FLOAT64, Array
from pinncc.runtime.model import Model
from pinncc.runtime.parts import Part
from pinncc.runtime.pieces import OutputLayer, Sample
from pinncc.runtime.sampling import sample
from pinncc.runtime.tables import BLOCK, Scaling, build_table, run_on_table
from pinncc.runtime.team import in_blocks

BLOCK_FLOPS = 5e8  # keeps each compiled call short
TRAINABLE = 1e-5  # weaker directions would need weights so large that training could not go on


@dataclass(frozen=True, eq=False)
class Trained:
    scaling: Scaling
    weights: Array

    @property
    def boxes(self) -> Array:
        return (self.scaling.centre[:, None] + np.outer(1 / self.scaling.scale, [-1, 1]))[None]

    def parts(self, model: Model) -> list[Part]:
        (*hidden, (matrix, biases)), scalars = model.layout.unpacked(self.weights)
        weights = {(k, False): row[None] for k, row in enumerate(np.column_stack([biases, matrix]))}
        weights |= {(k, True): np.array([[value]]) for k, value in enumerate(scalars)}
        features, boxes = (
            Features(tuple(hidden), model.equations.input_skip),
            np.array([model.domain.box]),
        )
        return [Part(features, boxes, self.scaling.centre[None], self.scaling.scale[None], weights)]

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        term, count = model.derivative(orders), points.shape[1]
        values = np.empty((term.residuals, count))
        size = int(min(BLOCK, 48 + BLOCK_FLOPS / (2 * model.layout.size * max(1, term.channels))))

        def fill(block: slice) -> None:
            table = build_table(term, points[:, block], parameters, self.scaling, FLOAT64)
            tiles = run_on_table(term.evaluator, term, table, self.weights)
            values[:, block] = tiles.reshape(term.residuals, -1)[:, : table.count]

        in_blocks(fill, count, size)
        return values


def closest_weights(model: Model, parameters: Array, weights: Array, function: Any) -> Array:
    """These weights, with the output layer that comes closest to a function."""
    (*hidden, (matrix, biases)), scalars = model.layout.unpacked(weights)
    layer = OutputLayer(model, Features(tuple(hidden), model.equations.input_skip))
    points, plain = (
        sample(model.domain, "grid", 2000, np.random.default_rng(0)),
        (0,) * len(model.variables),
    )
    own = Sample(layer, model.reading(plain), parameters, Scaling.of_box(model.domain.box), points)
    gaps = np.reshape(function(*points), (len(model.unknowns), -1)) - own.values(
        np.zeros(layer.size)
    )
    rows = np.vstack([own.matrix([(k, plain, 1)]) for k in range(len(gaps))])
    found = np.linalg.lstsq(rows, np.nan_to_num(gaps.ravel()), rcond=TRAINABLE)[0]
    for (index, is_scalar), columns in layer.columns.items():
        if is_scalar:
            [scalars[index]] = found[columns]
        else:
            biases[index], *used = found[columns]
            matrix[index] = np.pad(used, (0, matrix.shape[1] - len(used)))
    return weights
