"""A radioactive chain of ten nuclides, the last of them stable."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
y = sp.symbols("y0:10", cls=sp.Function)
decay = [(k + 1) * y[k](t) for k in range(9)]
gain, loss = [0, *decay], [*decay, 0]

problem = Problem(
    [sp.Eq(y[k](t).diff(t), gain[k] - loss[k]) for k in range(10)],
    domain={t: (0, 20)},
    conditions={y[k](0): 1 if k == 0 else 0 for k in range(10)},
)
