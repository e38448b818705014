"""A first-order reaction in a spherical pellet, including the centre, where 2/r is singular."""

import sympy as sp

from pinncc import Problem

r = sp.symbols("r")
c = sp.Function("c")

problem = Problem(
    sp.Eq(c(r).diff(r, 2) + 2 / r * c(r).diff(r), 25 * c(r)),
    domain={r: (0, 1)},
    conditions={c(r).diff(r).subs(r, 0): 0, c(1): 1},
)
