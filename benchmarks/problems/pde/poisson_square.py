"""Poisson's equation on the unit square, with different data on each side."""

import sympy as sp

from pinncc import Problem

x, y = sp.symbols("x y")
u = sp.Function("u")

source = (x**2 + y**2) * sp.exp(x * y) - 5 * sp.sin(2 * x + y)

problem = Problem(
    sp.Eq(u(x, y).diff(x, 2) + u(x, y).diff(y, 2), source),
    domain={x: (0, 1), y: (0, 1)},
    conditions={
        u(0, y): 1 + sp.sin(y),
        u(1, y): sp.exp(y) + sp.sin(2 + y),
        u(x, 0): 1 + sp.sin(2 * x),
        u(x, 1): sp.exp(x) + sp.sin(2 * x + 1),
    },
)
