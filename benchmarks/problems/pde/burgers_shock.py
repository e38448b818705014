"""The standard Burgers benchmark."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

nu = 0.01 / sp.pi

problem = Problem(
    sp.Eq(u(x, t).diff(t) + u(x, t) * u(x, t).diff(x), nu * u(x, t).diff(x, 2)),
    domain={x: (-1, 1), t: (0, 1)},
    conditions={u(x, 0): -sp.sin(sp.pi * x), u(-1, t): 0, u(1, t): 0},
)
