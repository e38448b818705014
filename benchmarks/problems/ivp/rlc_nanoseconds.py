"""A series RLC circuit ringing for 10 ns after a 3.3 V step, in SI units."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
i, v = sp.symbols("i v", cls=sp.Function)
R, L, C = 10, 10e-9, 10e-12

problem = Problem(
    [
        sp.Eq(L * i(t).diff(t) + R * i(t) + v(t), 3.3),
        sp.Eq(C * v(t).diff(t), i(t)),
    ],
    domain={t: (0, 10e-9)},
    conditions={i(0): 0, v(0): 0},
)
