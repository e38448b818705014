"""Collocation points."""

import numpy as np
import pytest

from pinncc.runtime.domain import Domain
from pinncc.runtime.sampling import SAMPLINGS, sample, sample_boundary

INTERVAL = Domain(((0.1, 0.7),), lambda *_: [])
HALF_DISC = Domain(((0, 1), (-1, 1)), lambda points, _: [1 - points[0] ** 2 - points[1] ** 2])


def drawn(domain, sampling, count, **site):
    return sample(domain, sampling, count, np.random.default_rng(0), **site)


def test_lattices_in_one_variable():
    np.testing.assert_allclose(drawn(INTERVAL, "grid", 70)[0], np.linspace(0.1, 0.7, 70))
    nodes = 0.4 + 0.3 * np.polynomial.chebyshev.chebpts2(9)
    np.testing.assert_allclose(drawn(INTERVAL, "chebyshev", 9)[0], nodes)
    assert drawn(INTERVAL, "grid", 70)[0, [0, -1]].tolist() == [0.1, 0.7]


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_a_region_gets_the_points_asked_for(sampling):
    points = drawn(HALF_DISC, sampling, 2000)
    assert 2000 <= points.shape[1] <= 2200
    assert (np.hypot(*points) <= 1 + 1e-9).all() and (points[0] >= 0).all()
    if sampling != "chebyshev":
        assert points[0].mean() == pytest.approx(4 / (3 * np.pi), abs=0.02)


def test_a_face():
    points = drawn(HALF_DISC, "uniform", 50, site={0: 0.6})
    assert points.shape == (2, 50) and (points[0] == 0.6).all() and (abs(points[1]) <= 0.8).all()


def test_a_boundary_includes_the_faces_that_bound_it():
    points = sample_boundary(HALF_DISC, (0, 1), 2000, np.random.default_rng(0))
    straight, curved = abs(points[0]) < 1e-12, abs(np.hypot(*points) - 1) < 1e-12
    assert (straight | curved).all()
    # Lengths count in units of the box: a side of 1, and half an ellipse of 2.422.
    assert straight.mean() == pytest.approx(1 / 3.422, abs=0.03)
