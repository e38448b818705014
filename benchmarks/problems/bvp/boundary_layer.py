"""Convection and diffusion with a layer of width 1e-4 at the left end."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")
eps = 1e-4

problem = Problem(
    sp.Eq(eps * u(x).diff(x, 2) + u(x).diff(x), 1 + 2 * x),
    domain={x: (0, 1)},
    conditions={u(0): 0, u(1): 1},
)
