"""Symbols and small problems that many tests use."""

import runpy
from pathlib import Path

import sympy as sp

from pinncc import Problem

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(p.stem for p in ROOT.glob("examples/*.py") if not p.stem.endswith("_solver"))
t, x, z, k = sp.symbols("t x z k")
y, u, v = sp.symbols("y u v", cls=sp.Function)


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["problem"]


def at(function, variable, location, order=0):
    return function.diff(variable, order).subs(variable, location)


def decay(span=(0, 1), start=0, order=1, **options):
    """y^(order) = -y, with y = 1 and all else 0 at the start."""
    conditions = {at(y(t), t, start, j): int(j == 0) for j in range(order)}
    return Problem(y(t).diff(t, order) + y(t), domain={t: span}, conditions=conditions, **options)


def heat(conditions, **options):
    equation = sp.Eq(u(x, t).diff(t), u(x, t).diff(x, 2))
    return Problem(equation, domain={x: (0, 1), t: (0, 1)}, conditions=conditions, **options)


def poisson(domain, conditions, **options):
    equation = u(x, z).diff(x, 2) + u(x, z).diff(z, 2) + 1
    return Problem(equation, domain=domain, conditions=conditions, **options)
