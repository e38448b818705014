"""Heat in a slab with a source and a sink, convection on one face and a fixed value on the
other."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
T = sp.Function("T")
k, a, q = 0.5, 2000, 74400
c, d = 10, 20
L, Tc = 0.05, 37

problem = Problem(
    k * T(x).diff(x, 2) - a * T(x) + q,
    domain={x: (0, L)},
    conditions=[
        sp.Eq(-k * T(x).diff(x).subs(x, 0), c * (d - T(0))),
        sp.Eq(T(L), Tc),
    ],
)
