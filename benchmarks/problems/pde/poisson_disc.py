"""Poisson's equation on the unit disc with nonzero boundary data."""

import sympy as sp

from pinncc import OnBoundary, Problem, Region

x, y = sp.symbols("x y")
u = sp.Function("u")

problem = Problem(
    sp.Eq(-u(x, y).diff(x, 2) - u(x, y).diff(y, 2), sp.exp(2 * x)),
    domain=Region({x: (-1, 1), y: (-1, 1)}, x**2 + y**2 <= 1),
    conditions=[OnBoundary(sp.Eq(u(x, y), sp.sin(2 * y)))],
)
