"""The Riccati equation of a scalar regulator: given at the final time, and unstable forwards."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
p = sp.Function("p")

problem = Problem(
    sp.Eq(-p(t).diff(t), 6 - p(t) - p(t) ** 2),
    domain={t: (0, 4)},
    conditions={p(4): 5},
)
