"""Flow between rotating cylinders of radius 0.1 and 10; steep beside the inner one."""

import sympy as sp

from pinncc import Problem

x = sp.symbols("x")
y = sp.Function("y")

problem = Problem(
    y(x).diff(x, 2) + y(x).diff(x) / x - y(x) / x**2,
    domain={x: (0.1, 10)},
    conditions={y(0.1): 10.1, y(10): 10.1},
)
