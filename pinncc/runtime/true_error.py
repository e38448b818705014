"""The error of a solution against the problem's `exact`, on a fixed grid."""

from functools import reduce

import numpy as np

from pinncc.runtime.domain import Domain
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.pieces import Surface

GRID_LINES = {1: 2001, 2: 201, 3: 41, 4: 17}  # by the number of inputs


def measuring_grid(domain: Domain) -> tuple[Array, Array]:
    """The points [axis][point], and the volume that each stands for."""
    inputs = len(domain.box)
    line = np.linspace(0, 1, GRID_LINES[inputs])
    trapezoid = np.convolve(np.diff(line), [0.5, 0.5])
    points = domain.from_unit(
        np.reshape(np.meshgrid(*[line] * inputs, indexing="ij"), (inputs, -1))
    )
    volumes = reduce(np.multiply.outer, [trapezoid] * inputs).ravel()
    inside = domain.in_region(points)
    return points[:, inside], volumes[inside] * np.prod(domain.high - domain.low)


def exact_values(model: Model, parameters: Array, points: Array) -> Array:
    """[unknown with an `exact`][its value, then each slope][point]."""
    with np.errstate(all="ignore"):
        _, *values = np.broadcast_arrays(points[0], *model.exact(points, parameters))
    return np.reshape(values, (len(model.exact_unknowns), 1 + len(points), -1))


class Reference:
    """The true values and gradients at the grid points where they are finite."""

    def __init__(self, model: Model, parameters: Array) -> None:
        self.model, self.parameters = model, parameters
        self.points, self.volumes = measuring_grid(model.domain)
        self.truth = exact_values(model, parameters, self.points)

    def errors(self, surface: Surface, axis: int | None = None) -> Array:
        """[unknown][point], of the values or of the derivatives along one axis."""
        orders = tuple(int(k == axis) for k in range(len(self.points)))
        values = surface.derivative(self.model, self.parameters, orders, self.points)
        truth = self.truth[:, 0 if axis is None else 1 + axis]
        return np.where(np.isfinite(truth), values[list(self.model.exact_unknowns)] - truth, 0)


def true_error(model: Model, surface: Surface, parameters: Array) -> dict[str, dict[str, float]]:
    if not model.exact_unknowns:
        return {}
    reference = Reference(model, parameters)
    errors = reference.errors(surface)
    slopes = [reference.errors(surface, axis) for axis in range(len(model.variables))]
    squares = np.square([errors, *slopes]) @ reference.volumes
    norms = {
        "max": abs(errors).max(axis=1),
        "l2": squares[0] ** 0.5,
        "h1": squares.sum(axis=0) ** 0.5,
    }
    return {
        model.unknowns[unknown]: {name: float(values[k]) for name, values in norms.items()}
        for k, unknown in enumerate(model.exact_unknowns)
    }
