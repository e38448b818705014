"""Poisson's equation with the solution (1 - x^2) sin(6 pi x)."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")
k = 6 * sp.pi
f = (2 + k**2 * (1 - x**2)) * sp.sin(k * x) + 4 * k * x * sp.cos(k * x)

problem = Problem(
    sp.Eq(-u(x).diff(x, 2), f),
    domain={x: (-1, 1)},
    conditions={u(-1): 0, u(1): 0},
)
