"""Given slopes at both ends; the increasing reaction term alone fixes the level, uniquely."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")

problem = Problem(
    sp.Eq(-u(x).diff(x, 2) + 4 * u(x) + u(x) ** 3, 10 * x),
    domain={x: (0, 1)},
    conditions={u(x).diff(x).subs(x, 0): 1, u(x).diff(x).subs(x, 1): -2},
)
