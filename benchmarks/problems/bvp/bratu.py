"""Bratu's combustion problem at lambda = 1."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")

problem = Problem(
    u(x).diff(x, 2) + sp.exp(u(x)),
    domain={x: (0, 1)},
    conditions={u(0): 0, u(1): 0},
)
