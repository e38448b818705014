"""A rod insulated at one end and exchanging heat at the other."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

ambient = 4 * t * sp.exp(-1 / (1 + 4 * t)) / sp.sqrt(1 + 4 * t) ** 3

problem = Problem(
    sp.Eq(u(x, t).diff(t), u(x, t).diff(x, 2)),
    domain={x: (0, 1), t: (0, 1)},
    conditions=[
        sp.Eq(u(x, 0), sp.exp(-(x**2))),
        sp.Eq(u(x, t).diff(x).subs(x, 0), 0),
        sp.Eq(u(x, t).diff(x).subs(x, 1), -2 * (u(1, t) - ambient)),
    ],
)
