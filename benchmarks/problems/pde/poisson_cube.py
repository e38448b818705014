"""Poisson's equation in the unit cube with nonzero boundary data."""

import sympy as sp

from pinncc import OnBoundary, Problem

x, y, z = sp.symbols("x y z")
u = sp.Function("u")

laplacian = sum(u(x, y, z).diff(v, 2) for v in (x, y, z))
modes = 30 * sp.sin(sp.pi * x) * (sp.sin(sp.pi * y) + sp.sin(2 * sp.pi * y)) * sp.sin(sp.pi * z)

problem = Problem(
    sp.Eq(-laplacian, modes - 2 * y),
    domain={x: (0, 1), y: (0, 1), z: (0, 1)},
    conditions=[OnBoundary(sp.Eq(u(x, y, z), x**2 * y + z))],
)
