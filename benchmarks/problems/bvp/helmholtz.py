"""The Helmholtz equation over more than eight wavelengths, with end values taken from sin 20x."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
u = sp.Function("u")

problem = Problem(
    u(x).diff(x, 2) + 400 * u(x),
    domain={x: (0.5, 3.14)},
    conditions={u(0.5): sp.sin(10), u(3.14): sp.sin(62.8)},
)
