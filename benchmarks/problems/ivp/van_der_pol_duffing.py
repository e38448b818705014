"""A forced van der Pol-Duffing oscillator in a double well, over eight forcing periods."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
y = sp.Function("y")

problem = Problem(
    sp.Eq(
        y(x).diff(x, 2) + 0.2 * (y(x) ** 2 - 1) * y(x).diff(x) - y(x) + y(x) ** 3,
        0.53 * sp.cos(x),
    ),
    domain={x: (0, 50)},
    conditions={y(0): 0.1, y(x).diff(x).subs(x, 0): -0.2},
)
