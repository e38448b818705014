"""Poisson's equation with the solution tanh x."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")

problem = Problem(
    sp.Eq(-u(x).diff(x, 2), 2 * sp.tanh(x) * (1 - sp.tanh(x) ** 2)),
    domain={x: (-1, 1)},
    conditions={u(-1): sp.tanh(-1), u(1): sp.tanh(1)},
)
