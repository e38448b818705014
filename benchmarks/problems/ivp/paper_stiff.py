"""Fast linear decay driven by a cosine, with an initial layer of width 0.01."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t).diff(t) + 100 * y(t), sp.cos(10 * sp.pi * t)),
    domain={t: (0, 1)},
    conditions={y(0): 0},
)
