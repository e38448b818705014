"""Heat equation with the flux given at both ends."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u = sp.Function("u")

problem = Problem(
    sp.Eq(u(x, t).diff(t), u(x, t).diff(x, 2)),
    domain={x: (0, 1), t: (0, 1)},
    conditions={
        u(x, 0): sp.cos(x),
        u(x, t).diff(x).subs(x, 0): 0,
        u(x, t).diff(x).subs(x, 1): -sp.exp(-t) * sp.sin(1),
    },
)
