"""Gives each term of a loss its points, and the weight of each point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pinncc import limits
from pinncc.errors import UsageError
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model, Term
from pinncc.runtime.options import positive, whole
from pinncc.runtime.sampling import sample, sample_boundary
from pinncc.runtime.tables import Scaling, table_entries


@dataclass(frozen=True, eq=False)
class Collocation:
    term: Term
    points: Array  # [axis][point]
    weight: float  # of each point in a sum, or of the one point in a maximum


@dataclass(frozen=True)
class Weighting:
    penalty: float = 1.0
    lipschitz: tuple[float, float] | str | None = None  # (interior, boundary) or "theory"

    @classmethod
    def from_options(cls, penalty: Any, lipschitz: Any) -> "Weighting":
        if lipschitz is True or (isinstance(lipschitz, str) and lipschitz == "theory"):
            return cls(positive(penalty, "penalty"), "theory")
        pair = (
            lipschitz
            if isinstance(lipschitz, tuple | list) and len(lipschitz) == 2
            else [lipschitz or 0] * 2
        )
        interior, boundary = (
            positive(w, 'lipschitz, unless it is "theory",', or_zero=True) for w in pair
        )
        return cls(
            positive(penalty, "penalty"), (interior, boundary) if interior or boundary else None
        )

    def of(self, term: Term, count: int, interior_count: int, dimensions: int) -> float:
        if not term.is_peak:
            return (1 if term.is_interior else self.penalty) / count
        if isinstance(self.lipschitz, tuple):
            return self.lipschitz[not term.is_interior]
        # Theorem 3.1 of Shin, Darbon and Karniadakis, with the constants of their examples.
        if term.is_interior:
            return float(dimensions * count ** (-1 / 2 - 1 / dimensions))
        return float(count ** (-1 / (dimensions - 1)) / math.sqrt(interior_count))


def given_points(points: Any, model: Model) -> Array:
    """An (n, inputs) array from the user, checked and turned to [axis][point]."""
    inputs = len(model.variables)
    array = real_array(points, "points")
    if array.ndim == 1 and inputs == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] != inputs or not 0 < len(array) <= limits.POINTS:
        raise UsageError(
            f"points must have the shape (n, {inputs}) with n from 1 to {limits.POINTS:,}, "
            f"not {array.shape}"
        )
    model.domain.require_inside(array.T, model.variables)
    return np.array(array.T, order="C")


def real_array(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "iufO":
            array = array.astype(float, copy=False)
            return (
                np.where(values.mask, np.nan, array)
                if isinstance(values, np.ndarray) and hasattr(values, "mask")
                else array
            )
    except (TypeError, ValueError):
        pass
    raise UsageError(f"{name} must be real numbers, not {repr(values)[:60]}")


def interior_points(
    model: Model, points: Any, sampling: str, generator: np.random.Generator, parameters: Array
) -> Array:
    if not np.isscalar(points):
        return given_points(points, model)
    drawn = sample(model.domain, sampling, whole(points, "points", 1, limits.POINTS), generator)
    return _off_singular_edges(model, drawn, parameters)


def _off_singular_edges(model: Model, points: Array, parameters: Array) -> Array:
    """Where a coefficient like 2 / x is singular on an edge, moves points half a cell inward."""
    domain = model.domain
    on_edge = np.flatnonzero(((points == domain.low) | (points == domain.high)).any(axis=0))
    scaling = Scaling.of_box(domain.box)
    finite = np.ones(len(on_edge), bool)
    for entry in table_entries(model.loss.terms[0], points[:, on_edge], parameters, scaling):
        finite &= np.isfinite(entry)
    margin = (domain.high - domain.low) / (2 * points.shape[1] ** (1 / len(points)))
    singular = on_edge[~finite]
    points[:, singular] = points[:, singular].clip(domain.low + margin, domain.high - margin)
    return points


def collocate(
    model: Model,
    terms: Sequence[Term],
    interior: Array,
    weighting: Weighting,
    sampling: str,
    generator: np.random.Generator,
    boundary_points: int | None = None,
) -> list[Collocation]:
    """By default a face is sampled twice as densely as the interior."""
    dimensions, count = interior.shape
    places: dict[object, Array] = {}

    def points_of(term: Term) -> Array:
        if term.is_interior:
            return interior
        place = tuple(term.site.items())
        if place not in places:
            free = dimensions - (len(term.site) or 1)
            wanted = math.ceil(2 * count ** (free / dimensions)) * (
                2 * dimensions if term.on_boundary else 1
            )
            if term.on_boundary:
                places[place] = sample_boundary(
                    model.domain, term.on_boundary, boundary_points or wanted, generator
                )
            else:
                places[place] = sample(
                    model.domain, sampling, boundary_points or wanted, generator, term.site
                )
        return places[place]

    located = [(term, points_of(term)) for term in terms]
    return [Collocation(t, p, weighting.of(t, p.shape[1], count, dimensions)) for t, p in located]
