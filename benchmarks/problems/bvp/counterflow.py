"""A counterflow heat exchanger in SI units: two first-order equations, with an inlet at each
end."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
Tc, Th = sp.symbols("Tc Th", cls=sp.Function)
heat = 150 * (Th(x) - Tc(x))

problem = Problem(
    [sp.Eq(420 * Th(x).diff(x), -heat), sp.Eq(840 * Tc(x).diff(x), -heat)],
    domain={x: (0, 12)},
    conditions={Th(0): 363.15, Tc(12): 288.15},
)
