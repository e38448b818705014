"""A fin with a hot base and a convecting tip: a boundary-value problem with a Robin condition."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")

problem = Problem(
    sp.Eq(u(x).diff(x, 2), 4 * u(x)),
    domain={x: (0, 1)},
    conditions=[sp.Eq(u(0), 1), sp.Eq(u(x).diff(x).subs(x, 1), -2 * u(1))],
    exact=sp.exp(-2 * x),
)
