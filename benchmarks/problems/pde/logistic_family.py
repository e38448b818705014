"""Logistic growth for a whole range of rates k at once."""

import sympy as sp

from pinncc import Problem

t, k = sp.symbols("t k")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t, k).diff(t), k * y(t, k) * (1 - y(t, k))),
    domain={t: (0, 3), k: (1, 3)},
    conditions={y(0, k): 0.1},
)
