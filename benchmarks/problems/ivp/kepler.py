"""A little over three Kepler orbits of eccentricity 0.5, from the closest approach."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
x, y = sp.symbols("x y", cls=sp.Function)
r = sp.sqrt(x(t) ** 2 + y(t) ** 2)

problem = Problem(
    [sp.Eq(x(t).diff(t, 2), -x(t) / r**3), sp.Eq(y(t).diff(t, 2), -y(t) / r**3)],
    domain={t: (0, 20)},
    conditions={
        x(0): 0.5,
        y(0): 0,
        x(t).diff(t).subs(t, 0): 0,
        y(t).diff(t).subs(t, 0): sp.sqrt(3),
    },
)
