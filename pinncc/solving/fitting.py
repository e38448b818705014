"""Output weights that reproduce given values."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dgeqrt

from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import OutputLayer, Sample


def fitted_weights(layer: OutputLayer, sample: Sample, values: Array, ridge: float) -> Array:
    plain, units = sample.plain, 1 / np.maximum(abs(values).max(axis=1), 1e-150)
    matrix = np.concatenate([sample.matrix([(k, plain, unit)]) for k, unit in enumerate(units)])
    sides = [unit * (values[k] - sample.offsets[k, plain]) for k, unit in enumerate(units)]
    stacked, sizes = with_ridge(layer, [matrix], ridge)
    augmented = np.column_stack([stacked, np.concatenate([*sides, np.zeros(layer.size)])])
    augmented[~np.isfinite(augmented)] = 0
    triangle = triangular_factor(augmented)[: layer.size]
    return np.asarray(dtrsv(triangle[:, :-1], triangle[:, -1]) / sizes)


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
