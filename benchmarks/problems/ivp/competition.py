"""Two competing species over a long interval, on which a small loss can hide a wrong answer."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
r, p = sp.symbols("r p", cls=sp.Function)

problem = Problem(
    [
        sp.Eq(r(t).diff(t), r(t) - r(t) ** 2 / 26 - 0.1211 * r(t) * p(t)),
        sp.Eq(p(t).diff(t), 0.278 * p(t) * (1 - 0.0862 * p(t)) - 0.0105 * r(t) * p(t)),
    ],
    domain={t: (0, 200)},
    conditions={r(0): 1, p(0): 1},
)
