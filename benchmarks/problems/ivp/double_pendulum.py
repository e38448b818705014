"""Equal bobs on two 1 m rods, in implicit form: the mass matrix depends on the angles."""

import sympy as sp

from pinncc import Problem

t = sp.symbols("t")
a, b = sp.symbols("a b", cls=sp.Function)
da, db = a(t).diff(t), b(t).diff(t)
cos, sin = sp.cos(a(t) - b(t)), sp.sin(a(t) - b(t))
g = 9.81

problem = Problem(
    [
        2 * da.diff(t) + cos * db.diff(t) + sin * db**2 + 2 * g * sp.sin(a(t)),
        cos * da.diff(t) + db.diff(t) - sin * da**2 + g * sp.sin(b(t)),
    ],
    domain={t: (0, 5)},
    conditions={a(0): 0.8, b(0): -0.3, da.subs(t, 0): 0, db.subs(t, 0): 0},
)
