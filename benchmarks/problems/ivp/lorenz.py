"""The chaotic Lorenz system, started near its attractor."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
x, y, z = sp.symbols("x y z", cls=sp.Function)

problem = Problem(
    [
        sp.Eq(x(t).diff(t), 10 * (y(t) - x(t))),
        sp.Eq(y(t).diff(t), x(t) * (28 - z(t)) - y(t)),
        sp.Eq(z(t).diff(t), x(t) * y(t) - 8 * z(t) / 3),
    ],
    domain={t: (0, 5)},
    conditions={x(0): -8, y(0): 7, z(0): 27},
)
