"""Heat equation with a source."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

source = (1 - sp.pi**2) * sp.sin(sp.pi * x) * sp.exp(-t)

problem = Problem(
    sp.Eq(-u(x, t).diff(t) + u(x, t).diff(x, 2), source),
    domain={x: (-1, 1), t: (0, 1)},
    conditions={u(x, 0): sp.sin(sp.pi * x), u(-1, t): 0, u(1, t): 0},
)
