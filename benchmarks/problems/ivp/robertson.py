"""Robertson's stiff reaction: y2 rises within 0.002 s and never exceeds 4e-5."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y1, y2, y3 = sp.symbols("y1 y2 y3", cls=sp.Function)

problem = Problem(
    [
        sp.Eq(y1(t).diff(t), -0.04 * y1(t) + 1e4 * y2(t) * y3(t)),
        sp.Eq(y2(t).diff(t), 0.04 * y1(t) - 1e4 * y2(t) * y3(t) - 3e7 * y2(t) ** 2),
        sp.Eq(y3(t).diff(t), 3e7 * y2(t) ** 2),
    ],
    domain={t: (0, 40)},
    conditions={y1(0): 1, y2(0): 0, y3(0): 0},
)
