"""Two diffusing species in Lotka-Volterra competition, one displacing the other."""

import sympy as sp

from pinncc import Problem

x, t = sp.symbols("x t")
u, v = sp.Function("u"), sp.Function("v")

U, V = u(x, t), v(x, t)
front = sp.tanh(x / 4 + 3 * t / 8)

conditions = {}
for variable, value in [(t, 0), (x, -10), (x, 10)]:
    conditions[U.subs(variable, value)] = (1 + front.subs(variable, value)) / 2
    conditions[V.subs(variable, value)] = (1 - front.subs(variable, value)) ** 2 / 4

problem = Problem(
    [
        sp.Eq(U.diff(t), U.diff(x, 2) + U * (1 - U - V / 2)),
        sp.Eq(V.diff(t), 2 * V.diff(x, 2) / 3 + V * (1 - 19 * U / 6 - V)),
    ],
    domain={x: (-10, 10), t: (0, 4)},
    conditions=conditions,
)
