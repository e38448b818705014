"""Poisson's equation between circles of radius 1 and 2."""

import sympy as sp

from pinncc import OnBoundary, Problem, Region

x, y = sp.symbols("x y")
u = sp.Function("u")

r2 = x**2 + y**2

problem = Problem(
    sp.Eq(-u(x, y).diff(x, 2) - u(x, y).diff(y, 2), 4),
    domain=Region({x: (-2, 2), y: (-2, 2)}, (r2 >= 1) & (r2 <= 4)),
    conditions=[OnBoundary(sp.Eq(u(x, y), x * r2))],
)
