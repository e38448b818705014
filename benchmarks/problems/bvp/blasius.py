"""The laminar boundary layer on a flat plate, with the far-field condition moved in to eta = 10."""

import sympy as sp

from pinncc import Problem

eta = sp.symbols("eta")
f = sp.Function("f")
velocity = f(eta).diff(eta)

problem = Problem(
    2 * f(eta).diff(eta, 3) + f(eta) * f(eta).diff(eta, 2),
    domain={eta: (0, 10)},
    conditions={f(0): 0, velocity.subs(eta, 0): 0, velocity.subs(eta, 10): 1},
)
