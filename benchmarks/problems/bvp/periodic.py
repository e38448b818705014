"""The periodic solution of a forced Hill equation; the positive coefficient makes it unique."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")
period = 2 * sp.pi

problem = Problem(
    sp.Eq(-u(x).diff(x, 2) + (2 + sp.cos(x)) * u(x), sp.exp(sp.sin(2 * x))),
    domain={x: (0, period)},
    conditions=[
        sp.Eq(u(0), u(period)),
        sp.Eq(u(x).diff(x).subs(x, 0), u(x).diff(x).subs(x, period)),
    ],
)
