"""The bending moment of a simply supported beam measured in millimetres; it peaks at 4.5e6."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
M = sp.Function("M")
L = 6000

problem = Problem(
    sp.Eq(M(x).diff(x, 2), -1),
    domain={x: (0, L)},
    conditions={M(0): 0, M(L): 0},
)
