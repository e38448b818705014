"""A uniformly loaded beam clamped at both ends: fourth order, with a small deflection."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")
slope = u(x).diff(x)

problem = Problem(
    sp.Eq(u(x).diff(x, 4), -1),
    domain={x: (0, 1)},
    conditions={u(0): 0, u(1): 0, slope.subs(x, 0): 0, slope.subs(x, 1): 0},
)
