"""The error of a solution against the problem's `exact`, on a fixed grid."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pinncc.runtime.evaluation import Piece, evaluate
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model

GRID_LINES = {1: 2001, 2: 201, 3: 41, 4: 17}  # by the number of inputs


class Reference:
    """The true values and gradients at the grid points where they are finite."""

    def __init__(self, model: Model, parameters: Array) -> None:
        self.model, self.parameters = model, parameters
        domain, inputs = model.domain, len(model.variables)
        line = np.linspace(0, 1, GRID_LINES[inputs])
        trapezoid = np.convolve(np.diff(line), [0.5, 0.5])
        points = domain.from_unit(
            np.stack(np.meshgrid(*[line] * inputs, indexing="ij")).reshape(inputs, -1)
        )
        volumes = reduce(np.multiply.outer, [trapezoid] * inputs).ravel() * np.prod(
            domain.high - domain.low
        )
        inside = domain.in_region(points)
        self.points, self.volumes = points[:, inside], volumes[inside]
        with np.errstate(all="ignore"):
            truth = np.broadcast_arrays(self.volumes, *model.exact(self.points, parameters))[1:]
        self.truth = np.reshape(truth, (len(model.exact_unknowns), 1 + inputs, -1))

    def errors(self, pieces: Sequence[Piece], axis: int | None = None) -> Array:
        """[unknown][point], of the values or of the derivatives along one axis."""
        model = self.model
        term = model.derivative(tuple(int(k == axis) for k in range(len(model.variables))))
        values = evaluate(model, term, pieces, self.parameters, self.points)[
            list(model.exact_unknowns)
        ]
        truth = self.truth[:, 0 if axis is None else 1 + axis]
        return np.where(np.isfinite(truth), values - truth, 0)


def true_error(
    model: Model, pieces: Sequence[Piece], parameters: Array
) -> dict[str, dict[str, float]]:
    if not model.exact_unknowns:
        return {}
    reference = Reference(model, parameters)
    errors = reference.errors(pieces)
    squares = errors**2 @ reference.volumes
    slopes = (
        sum(reference.errors(pieces, axis) ** 2 for axis in range(len(model.variables)))
        @ reference.volumes
    )
    norms = {
        "max": abs(errors).max(axis=1),
        "l2": np.sqrt(squares),
        "h1": np.sqrt(squares + slopes),
    }
    return {
        model.unknowns[unknown]: {name: float(values[k]) for name, values in norms.items()}
        for k, unknown in enumerate(model.exact_unknowns)
    }
