"""One relaxation cycle (period 162.8) of van der Pol's oscillator at mu = 100, with both jumps."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.Function("y")
mu = 100

problem = Problem(
    y(t).diff(t, 2) - mu * (1 - y(t) ** 2) * y(t).diff(t) + y(t),
    domain={t: (0, 165)},
    conditions={y(0): 2, y(t).diff(t).subs(t, 0): 0},
)
