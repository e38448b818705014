"""Every supported function means the same to sympy, to numpy and in ball arithmetic."""

import math

import numpy as np
import pytest
import sympy as sp

from pinncc.emit.printer import Printer
from pinncc.intervals.balls import ball
from pinncc.runtime import array
from pinncc.symbolic.floats import intended
from pinncc.symbolic.functions import ELEMENTARY, lowered
from pinncc.symbolic.symbols import COORDINATES
from pinncc.symbolic.tree import from_tree, to_tree

x = COORDINATES[0]
HALF = sp.S.Half
FUNCTIONS = [
    *(f(x) for f in ELEMENTARY if f not in (sp.log, sp.acosh)),
    *(f(x + 2) for f in (sp.log, sp.acosh, sp.gamma, sp.sqrt, sp.cbrt)),
    *(f(x + 2) for f in (sp.tan, sp.cot, sp.sec, sp.csc, sp.coth, sp.sech, sp.csch)),
    *(f(1, x + 2) for f in (sp.besselj, sp.bessely, sp.besseli, sp.besselk, sp.polygamma)),
    *(sp.sinc(x), sp.Abs(x), sp.sign(x), sp.Heaviside(x), sp.Max(x, -2 * x, HALF), sp.Min(x, x**2)),
    *(
        sp.atan2(x, x - HALF),
        sp.atan2(-1, x),
        2**x,
        (x + 2) ** x,
        (x + 2) ** (-3 * HALF),
        -(x**2),
        (x - 1) ** -3,
    ),
    sp.Piecewise(
        (1, x < -HALF),
        (2, sp.Eq(x, 0)),
        (x, (x > 0) & (x <= HALF) | (x > 3 * HALF / 2)),
        (-1, True),
    ),
    sp.pi * sp.sqrt(2) / (x - sp.E) / (1 + x**2) ** 2 - 3 * (x - 1) * (x + 2) / 7,
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_all_evaluators_agree(function):
    assert from_tree(to_tree(function)) == function
    code = Printer("array", {})(lowered(function))
    for point in (-0.75, -0.5, 0, 0.25, 0.5, 0.625):
        expected = float(function.subs(x, sp.Rational(point)))
        with np.errstate(all="ignore"):
            assert eval(code, {"array": array, "x0": np.float64(point)}) == pytest.approx(
                expected, rel=1e-13
            )
        enclosure = ball(function, {x: ball(sp.Rational(point))})
        assert float(enclosure) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("number", "meaning"),
    [
        (0.1 + 0.2, "3/10"),
        (1.27, "127/100"),
        (1 / 3, "1/3"),
        (2 * math.pi, "2*pi"),
        (5.67e-8, "567/10**10"),
        (1e-300, "1/10**300"),
        (math.e, "2718281828459045/10**15"),
        (0.0, "0"),
    ],
)
def test_what_a_float_stands_for(number, meaning):
    assert intended(number) == sp.sympify(meaning)
