"""Linear decay driven through five periods of a cosine."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t).diff(t) + y(t), sp.cos(10 * sp.pi * t)),
    domain={t: (0, 1)},
    conditions={y(0): 0},
)
