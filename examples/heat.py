"""Heat in a rod that is insulated at one end and cold at the other."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

problem = Problem(
    sp.Eq(u(x, t).diff(t), u(x, t).diff(x, 2)),
    domain={x: (0, 1), t: (0, 1)},
    conditions={
        u(x, 0): sp.cos(sp.pi * x / 2),
        u(x, t).diff(x).subs(x, 0): 0,
        u(1, t): 0,
    },
    exact=sp.cos(sp.pi * x / 2) * sp.exp(-(sp.pi**2) * t / 4),
)
