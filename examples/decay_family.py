"""Decay at every rate k from 1 to 3 in one training: k is a further input of the network."""

import sympy as sp

from pinncc import Problem

t, k = sp.symbols("t k")
y = sp.Function("y")

problem = Problem(
    sp.Eq(y(t, k).diff(t), -k * y(t, k)),
    domain={t: (0, 1), k: (1, 3)},
    conditions={y(0, k): 1},
    exact=sp.exp(-k * t),
)
