"""Logistic growth."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t).diff(t), 1.27 * y(t) * (1 - y(t))),
    domain={t: (0, 1)},
    conditions={y(0): 0.67},
)
