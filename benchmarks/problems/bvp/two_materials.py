"""A heated rod of two materials."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")
k = sp.Piecewise((1.14, x < 0.5), (0.01, True))

problem = Problem(
    sp.Eq(-sp.Derivative(k * u(x).diff(x), x), 0.2),
    domain={x: (0, 1)},
    conditions={u(0): 0, u(1): 1},
)
