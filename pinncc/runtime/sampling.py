"""Collocation points in a domain, on a face of it, or on a curved boundary."""

import math
import warnings
from collections.abc import Mapping

import numpy as np

from pinncc.errors import UsageError
from pinncc.runtime.domain import Domain
from pinncc.runtime.memory import Array

SAMPLINGS = ("uniform", "grid", "chebyshev", "sobol")
ROUNDS = 12  # of drawing more candidates for a region, each up to 4 times as many


def _in_unit_cube(
    sampling: str, count: int, dimensions: int, generator: np.random.Generator
) -> Array:
    if sampling == "uniform":
        return generator.random((dimensions, count))
    if sampling == "sobol":
        from scipy.stats import qmc  # slow to import

        with warnings.catch_warnings(action="ignore"):  # it prefers a power of two
            return np.asarray(qmc.Sobol(dimensions, seed=generator).random(count).T)
    lines = []
    for remaining in range(dimensions, 0, -1):
        size = max(1, round(count ** (1 / remaining)))
        line = np.linspace(0, 1, size) if size > 1 else np.array([0.5])
        lines.append(line if sampling == "grid" else np.sin(np.pi / 2 * line) ** 2)
        count = max(1, round(count / size))
    return np.stack(np.meshgrid(*lines, indexing="ij")).reshape(dimensions, -1)


def sample(
    domain: Domain,
    sampling: str,
    count: int,
    generator: np.random.Generator,
    site: Mapping[int, float] | None = None,
) -> Array:
    """`count` points with the inputs in `site` fixed; on a lattice, about that many."""
    site = site or {}
    free = [axis for axis in range(len(domain.box)) if axis not in site]
    candidates = count if free else 1
    for _ in range(ROUNDS):
        drawn = (
            _in_unit_cube(sampling, candidates, len(free), generator) if free else np.empty((0, 1))
        )
        fractions = np.zeros((len(domain.box), drawn.shape[1]))
        fractions[free] = drawn
        points = domain.from_unit(fractions)
        points[list(site)] = np.array(list(site.values()))[:, None]
        if not (domain.is_region and free):
            return points
        points = points[:, domain.in_region(points)]
        if points.shape[1] >= count:
            return points if sampling in ("grid", "chebyshev") else points[:, :count]
        candidates = math.ceil(candidates * min(4, 1.02 * count / max(1, points.shape[1])))
    raise UsageError("too few points fall inside the region; make its box fit it more closely")


def sample_boundary(
    domain: Domain, axes: tuple[int, ...], count: int, generator: np.random.Generator
) -> Array:
    """Points spread evenly over the boundary, which `axes` cross.

    Short segments in random directions cross each part of a surface in proportion to its area
    (Crofton). Those that do cross are bisected.
    """
    dimensions, length, found = len(domain.box), 0.02, []

    for attempt in range(ROUNDS):
        start = generator.random((dimensions, min(50 * count * 2**attempt, 2_000_000)))
        direction = np.zeros_like(start)
        direction[list(axes)] = generator.normal(size=(len(axes), start.shape[1]))
        stop = start + length * direction / np.linalg.norm(direction, axis=0)
        segments = np.stack([domain.from_unit(start), domain.from_unit(stop)])
        found.append(segments[:, :, domain.holds(segments[0]) & ~domain.holds(segments[1])])
        if sum(segments.shape[2] for segments in found) >= count:
            return domain.crossings(*np.concatenate(found, axis=2)[:, :, :count])
    raise UsageError(
        "too few points fall on the boundary of the region; make its box fit it more closely"
    )
