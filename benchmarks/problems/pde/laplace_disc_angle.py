"""Laplace's equation on the unit disc with boundary value 1 + cos(2 theta), written in a form that
is singular at the centre and so cannot serve as the lift."""

import sympy as sp

from pinncc import OnBoundary, Problem, Region

x, y = sp.symbols("x y")
u = sp.Function("u")

problem = Problem(
    u(x, y).diff(x, 2) + u(x, y).diff(y, 2),
    domain=Region({x: (-1, 1), y: (-1, 1)}, x**2 + y**2 <= 1),
    conditions=[OnBoundary(sp.Eq(u(x, y), 2 * x**2 / (x**2 + y**2)))],
)
