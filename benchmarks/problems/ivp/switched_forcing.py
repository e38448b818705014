"""A damped oscillator at rest, pushed by a force that comes on at t = 5 and goes off at t = 20."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.Function("y")
force = sp.Piecewise((0, t < 5), (1, t < 20), (0, True))

problem = Problem(
    sp.Eq(2 * y(t).diff(t, 2) + y(t).diff(t) + 2 * y(t), force),
    domain={t: (0, 40)},
    conditions={y(0): 0, y(t).diff(t).subs(t, 0): 0},
)
