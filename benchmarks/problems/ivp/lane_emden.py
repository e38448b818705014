"""The Lane-Emden equation of index 5, started at the centre, where 2/x is singular."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
y = sp.Function("y")

problem = Problem(
    y(x).diff(x, 2) + 2 / x * y(x).diff(x) + y(x) ** 5,
    domain={x: (0, 10)},
    conditions={y(0): 1, y(x).diff(x).subs(x, 0): 0},
)
