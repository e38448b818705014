"""An air-cooled steel pin whose tip radiates by the Stefan-Boltzmann law; illustrative SI
numbers."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
T = sp.Function("T")
k, h, diameter, L = 15, 10, 0.02, 0.08
emissivity, sigma = 0.8, 5.67e-8
ambient = 300

problem = Problem(
    sp.Eq(k * T(x).diff(x, 2), 4 * h / diameter * (T(x) - ambient)),
    domain={x: (0, L)},
    conditions=[
        sp.Eq(T(0), 900),
        sp.Eq(-k * T(x).diff(x).subs(x, L), emissivity * sigma * (T(L) ** 4 - ambient**4)),
    ],
)
