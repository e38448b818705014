"""Logistic growth, with a factor phi of the user's own."""

import sympy as sp

from pinncc import Problem

t, r = sp.symbols("t r")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t).diff(t), r * y(t) * (1 - y(t))),
    domain={t: (0, 1)},
    conditions={y(0): 0.67},
    parameters={r: 1.27},
    phi=1 - sp.exp(-t),  # optional
    exact=67 / (67 + 33 * sp.exp(-r * t)),  # optional: only measures the error
)
