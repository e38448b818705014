"""A solution of every kind."""

from functools import cache

import numpy as np
import sympy as sp

import pinncc
from pinncc import Adam, Network, OnBoundary, Problem, Region
from support.problems import at, decay, example, heat, poisson, t, u, x, z


def _robin():
    conditions = [sp.Eq(u(0), 1), sp.Eq(at(u(x), x, 2, 1) + u(2), 0)]
    network = Network((5, 4), lambda s: sp.log(1 + sp.exp(s)), input_skip=True)
    return Problem(
        u(x).diff(x, 2) - u(x), domain={x: (0, 2)}, conditions=conditions, network=network
    )


def _insulated():
    conditions = {u(x, 0): sp.cos(sp.pi * x / 2), at(u(x, t), x, 0, 1): 0, u(1, t): 0}
    return heat(conditions)


def _disc():
    disc = Region({x: (-1, 1), z: (-1, 1)}, x**2 + z**2 <= 1)
    return poisson(disc, [OnBoundary(sp.Eq(u(x, z), sp.erf(x) * z**2))])


def _fitted():
    times = np.linspace(0, 1, 8)
    data = {"t": times, "y": 67 / (67 + 33 * np.exp(-2 * times)) + 0.01 * np.cos(40 * times)}
    return pinncc.compile(example("logistic")).fit(data, ["r"])


KINDS = {
    "windows": lambda: pinncc.solve(example("epidemic")),
    "both_ways": lambda: pinncc.solve(decay(span=(-9, 9), start=1, order=2)),
    "own_phi": lambda: pinncc.solve(decay(span=(0, 30), phi=sp.atan(t))),
    "cells": lambda: pinncc.solve(_insulated(), 1e-7),
    "region": lambda: pinncc.solve(_disc(), 1e-3),
    "trained": lambda: pinncc.compile(_robin()).train(Adam(30), points=40),
    "trained_pde": lambda: pinncc.compile(_insulated()).train(Adam(5), points=40),
    "fitted": _fitted,
}


@cache
def solution_of(kind):
    return KINDS[kind]()


def probes(solution):
    """[axis][point]: scattered, with some on faces, and one where pieces are likely to meet."""
    domain = solution.model.domain
    fractions = np.random.RandomState(0).uniform(-0.05, 1.05, (len(domain.box), 60)).clip(0, 1)
    fractions[:, 1] = 0.5
    points = domain.from_unit(fractions)
    return points[:, domain.in_region(points)]
