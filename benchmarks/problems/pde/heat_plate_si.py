"""A metal plate cooling from 1000 K, in SI units."""

import sympy as sp

from pinncc import Problem

x, y, t = sp.symbols("x y t")
T = sp.Function("T")

density, heat_capacity, conductivity = 8000, 500, 200
width, height = 0.04, 0.02

start = 300 + 700 * sp.cos(sp.pi * x / (2 * width)) ** 3 * sp.cos(sp.pi * y / (2 * height))

problem = Problem(
    sp.Eq(
        density * heat_capacity * T(x, y, t).diff(t),
        conductivity * (T(x, y, t).diff(x, 2) + T(x, y, t).diff(y, 2)),
    ),
    domain={x: (0, width), y: (0, height), t: (0, 30)},
    conditions={
        T(x, y, 0): start,
        T(x, y, t).diff(x).subs(x, 0): 0,
        T(x, y, t).diff(y).subs(y, 0): 0,
        T(width, y, t): 300,
        T(x, height, t): 300,
    },
)
