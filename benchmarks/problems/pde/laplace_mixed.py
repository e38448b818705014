"""Laplace's equation with values on two sides and slopes on the other two."""

import sympy as sp

from pinncc import Problem

x, y = sp.symbols("x y")
u = sp.Function("u")

problem = Problem(
    u(x, y).diff(x, 2) + u(x, y).diff(y, 2),
    domain={x: (0, 2), y: (0, 1)},
    conditions={
        u(0, y): sp.log(1 + (y + 1) ** 2),
        u(x, 0): sp.log((x + 1) ** 2 + 1),
        u(x, y).diff(x).subs(x, 2): 6 / (9 + (y + 1) ** 2),
        u(x, y).diff(y).subs(y, 1): 4 / ((x + 1) ** 2 + 4),
    },
)
