"""Output weights that reproduce given values."""

import numpy as np

from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer, Patch, Sample
from pinncc.runtime.tables import Scaling
from pinncc.solving.task import Task

RIDGE = 1e-15  # relative; keeps weights from growing until rounding swamps what they add


def fitted_patch(
    task: Task,
    layer: OutputLayer,
    box: Array,
    points: Array,
    values: Array,
    scaling: Scaling | None = None,
    ridge: float = RIDGE,
) -> Patch:
    scaling = scaling or Scaling.of_box(box)
    sample = Sample(layer, task.model.readings[0], task.parameters, scaling, points)
    plain = (0,) * len(box)
    units = 1 / np.maximum(abs(values).max(axis=1), 1e-150)
    matrix = np.vstack([sample.matrix([(k, plain, unit)]) for k, unit in enumerate(units)])
    side = np.concatenate(
        [unit * (values[k] - sample.offsets[k, plain]) for k, unit in enumerate(units)]
    )
    sizes = column_sizes(layer, matrix)
    stacked = np.block(
        [[matrix / sizes, side[:, None]], [ridge * np.eye(layer.size), np.zeros((layer.size, 1))]]
    )
    triangle = np.linalg.qr(np.nan_to_num(stacked), mode="r")[: layer.size]
    return Patch(box, scaling, np.linalg.solve(triangle[:, :-1], triangle[:, -1]) / sizes)


def column_sizes(layer: OutputLayer, matrix: Array) -> Array:
    """One size for all columns of an output, so that its unit does not matter."""
    sizes = np.sqrt(np.einsum("rc,rc->c", matrix, matrix))
    for columns in layer.columns.values():
        sizes[columns] = sizes[columns].max() or 1.0
    return sizes
