"""Saint-Venant torsion of a square bar; second derivatives blow up at the corners."""

import sympy as sp

from pinncc import OnBoundary, Problem

x, y = sp.symbols("x y")
u = sp.Function("u")

problem = Problem(
    sp.Eq(-u(x, y).diff(x, 2) - u(x, y).diff(y, 2), 1),
    domain={x: (0, 1), y: (0, 1)},
    conditions=[OnBoundary(sp.Eq(u(x, y), 0))],
)
