"""A bump carried round a ring while it diffuses."""

import sympy as sp

from pinncc import Problem

x, t, c, nu = sp.symbols("x t c nu")
u = sp.Function("u")

slope = u(x, t).diff(x)

problem = Problem(
    sp.Eq(u(x, t).diff(t) + c * slope, nu * u(x, t).diff(x, 2)),
    domain={x: (0, 2 * sp.pi), t: (0, 2)},
    conditions=[
        sp.Eq(u(x, 0), sp.exp(sp.cos(x))),
        sp.Eq(u(0, t), u(2 * sp.pi, t)),
        sp.Eq(slope.subs(x, 0), slope.subs(x, 2 * sp.pi)),
    ],
    parameters={c: 2, nu: 0.1},
)
