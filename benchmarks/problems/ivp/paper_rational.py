"""A separable equation with the unknown in the denominator."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t).diff(t), (4 * t**3 + 3 * t**2 + 6 * t + 2) / (2 * y(t) + 4)),
    domain={t: (0, 1)},
    conditions={y(0): 0},
)
