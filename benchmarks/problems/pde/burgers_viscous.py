"""Burgers' equation with unit viscosity."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

problem = Problem(
    sp.Eq(u(x, t).diff(t) + u(x, t) * u(x, t).diff(x), u(x, t).diff(x, 2)),
    domain={x: (0, 1), t: (0, 0.1)},
    conditions={
        u(x, 0): 2 * sp.pi * sp.sin(sp.pi * x) / (2 + sp.cos(sp.pi * x)),
        u(0, t): 0,
        u(1, t): 0,
    },
)
