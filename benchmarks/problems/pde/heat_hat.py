"""The heat equation from a hat-shaped start."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

problem = Problem(
    sp.Eq(u(x, t).diff(t), u(x, t).diff(x, 2)),
    domain={x: (-1, 1), t: (0, 1)},
    conditions={u(x, 0): 1 - sp.Abs(x), u(-1, t): 0, u(1, t): 0},
)
