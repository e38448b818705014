"""Prey r and predators p, in head counts, over about two cycles."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
r, p = sp.symbols("r p", cls=sp.Function)

problem = Problem(
    [
        sp.Eq(r(t).diff(t), 2 * r(t) - 0.04 * r(t) * p(t)),
        sp.Eq(p(t).diff(t), 0.02 * r(t) * p(t) - 1.06 * p(t)),
    ],
    domain={t: (0, 10)},
    conditions={r(0): 100, p(0): 15},
)
