"""Switches that depend on an unknown or a parameter."""

from collections.abc import Sequence

import sympy as sp

from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import Where, lowered


def jumps_with(expression: sp.Expr, symbols: Sequence[sp.Symbol]) -> bool:
    """True unless the branches are shown to meet at each switch that these symbols move."""
    for test, above, below in (switch.args for switch in lowered(exactly(expression)).atoms(Where)):
        if moving := [symbol for symbol in symbols if test.has(symbol)]:
            gap, slope = sp.expand(above - below), test.diff(moving[0])
            if gap in (sp.expand(test), sp.expand(2 * test)):  # Max, Min and Abs
                continue
            if slope.has(moving[0]) or slope == 0:
                return True
            if sp.expand(gap.xreplace({moving[0]: sp.expand(moving[0] - test / slope)})) != 0:
                return True
    return False
