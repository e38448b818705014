"""div(A grad u) + b . grad u + c u = f with a full, variable, positive definite A and c < 0."""

import sympy as sp

from pinncc import Problem

x, y = sp.symbols("x y")
u = sp.Function("u")

A = sp.Matrix([[2 + x**2, x * y / 2], [x * y / 2, 1 + y**2]])
b = sp.Matrix([1 + y, -x])
c = -(1 + x**2)
f = (2 + 2 * x + 19 * y / 2) * sp.cos(2 * x + 3 * y)
f -= (18 + 5 * x**2 + 6 * x * y + 9 * y**2) * sp.sin(2 * x + 3 * y)

grad = sp.Matrix([u(x, y).diff(x), u(x, y).diff(y)])
flux = A * grad

problem = Problem(
    sp.Eq(sp.Derivative(flux[0], x) + sp.Derivative(flux[1], y) + b.dot(grad) + c * u(x, y), f),
    domain={x: (-1, 1), y: (0, 1)},
    conditions={
        u(-1, y): sp.sin(3 * y - 2),
        u(1, y): sp.sin(3 * y + 2),
        u(x, 0): sp.sin(2 * x),
        u(x, 1): sp.sin(2 * x + 3),
    },
)
