"""The SIR model of an epidemic, in fractions of the population: a system."""

import sympy as sp

from pinncc import Problem

t, beta, gamma = sp.symbols("t beta gamma")
s, i, r = sp.symbols("S I R", cls=sp.Function)

problem = Problem(
    [
        sp.Eq(s(t).diff(t), -beta * s(t) * i(t)),
        sp.Eq(i(t).diff(t), beta * s(t) * i(t) - gamma * i(t)),
        sp.Eq(r(t).diff(t), gamma * i(t)),
    ],
    domain={t: (0, 10)},
    conditions={s(0): 0.9, i(0): 0.1, r(0): 0},
    parameters={beta: 0.8, gamma: 0.25},
)
