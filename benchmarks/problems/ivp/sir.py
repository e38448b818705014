"""An SIR epidemic over 60 days, in fractions of the population."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
S, I, R = sp.symbols("S I R", cls=sp.Function)

problem = Problem(
    [
        sp.Eq(S(t).diff(t), -0.8 * S(t) * I(t)),
        sp.Eq(I(t).diff(t), 0.8 * S(t) * I(t) - I(t) / 4),
        sp.Eq(R(t).diff(t), I(t) / 4),
    ],
    domain={t: (0, 60)},
    conditions={S(0): 0.995, I(0): 0.005, R(0): 0},
)
