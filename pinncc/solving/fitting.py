"""Output weights that reproduce given values."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dgeqrt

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
    stacked, sizes = with_ridge(layer, [matrix], ridge)
    augmented = np.column_stack([stacked, np.pad(side, (0, layer.size))])
    triangle = triangular_factor(np.nan_to_num(augmented))[: layer.size]
    return Patch(box, scaling, solve_triangular(triangle[:, :-1], triangle[:, -1]) / sizes)


def with_ridge(layer: OutputLayer, parts: Sequence[Array], ridge: float) -> tuple[Array, Array]:
    """The parts stacked over a ridge, and what their columns were divided by.

    All columns of an output share one size, so that its unit does not matter.
    """
    stacked = np.empty((sum(map(len, parts)) + layer.size, layer.size), order="F")
    matrix = np.concatenate(parts, out=stacked[: -layer.size])
    sizes = np.sqrt(np.einsum("rc,rc->c", matrix, matrix))
    for columns in layer.columns.values():
        sizes[columns] = sizes[columns].max() or 1.0
    matrix /= sizes
    stacked[-layer.size :] = ridge * np.eye(layer.size)
    return stacked, sizes


def triangular_factor(matrix: Array) -> Array:
    """R of QR. LAPACK's recursive routine is three times as fast here as the usual one."""
    columns = matrix.shape[1]
    return np.asfortranarray(np.triu(dgeqrt(min(32, columns), matrix)[0][:columns]))
