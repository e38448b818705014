"""Logistic growth that starts close to the unstable equilibrium at zero."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
x = sp.Function("x")

problem = Problem(
    sp.Eq(x(t).diff(t), x(t) * (1 - x(t))),
    domain={t: (0, 10)},
    conditions={x(0): 0.01},
)
