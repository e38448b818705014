"""A damped pendulum: second order, so it takes an initial angle and velocity."""

import sympy as sp

from pinncc import Problem

t, damping = sp.symbols("t damping")
theta = sp.Function("θ")

problem = Problem(
    theta(t).diff(t, 2) + damping * theta(t).diff(t) + sp.sin(theta(t)),
    domain={t: (0, 5)},
    conditions={theta(0): 1, theta(t).diff(t).subs(t, 0): 0},
    parameters={damping: 0.3},
)
