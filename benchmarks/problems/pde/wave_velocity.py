"""A string released with a displacement and a velocity."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

problem = Problem(
    sp.Eq(u(x, t).diff(t, 2), u(x, t).diff(x, 2)),
    domain={x: (0, 1), t: (0, 1)},
    conditions={
        u(x, 0): sp.sin(sp.pi * x) / 2,
        u(x, t).diff(t).subs(t, 0): sp.pi * sp.sin(3 * sp.pi * x),
        u(0, t): 0,
        u(1, t): 0,
    },
)
