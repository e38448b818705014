"""A third-order equation for the thickness of a draining liquid film."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
h = sp.Function("h")

problem = Problem(
    sp.Eq(h(x).diff(x, 3), 1 / h(x) ** 2),
    domain={x: (0, 5)},
    conditions={h(0): 1, h(x).diff(x).subs(x, 0): 1, h(x).diff(x, 2).subs(x, 0): 1},
)
