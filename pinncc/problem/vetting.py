"""Checks on one expression, whatever role it plays."""

import math
import sys
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from pinncc import limits
from pinncc.errors import ProblemError
from pinncc.intervals.balls import ball
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import CONSTANTS, OPERATIONS, supported_names
from pinncc.text import printable

_CALCULUS = (sp.Derivative, sp.Subs, sp.Tuple, AppliedUndef)


def quoted(value: Any, most: int = 80) -> str:
    text = printable(repr(value) if isinstance(value, str) else str(value))
    return text if len(text) <= most else text[: most - 3] + "..."


def as_expression(value: Any, role: str) -> sp.Expr:
    """Numbers are converted. Strings never are: sympy would run them as code."""
    try:
        expression = sp.sympify(value, strict=True)
    except sp.SympifyError:
        expression = None
    if (
        not isinstance(expression, sp.Expr)
        or expression.is_Matrix
        or isinstance(expression, sp.Lambda)
    ):
        raise ProblemError(f"{role} must be a number or a sympy expression, not {quoted(value)}")
    level = [expression]
    for _ in range(limits.NESTING):  # sympy recurses, and Python's stack is short
        level = list({id(part): part for node in level for part in node.args}.values())
    if level:
        raise ProblemError(f"{role} is nested more than {limits.NESTING} deep")
    return expression


def as_number(value: Any, role: str) -> sp.Expr:
    """A finite real constant, exact."""
    expression = as_expression(value, role)
    if expression.free_symbols or expression.has(AppliedUndef):
        raise ProblemError(f"{role} must be a number, not {quoted(value)}")
    require_supported(expression, role)
    return exactly(expression)


def require_supported(expression: sp.Basic, role: str) -> None:
    nodes = sp.preorder_traversal(expression)
    for count, node in enumerate(nodes):
        if count > limits.EXPRESSION_NODES:
            raise ProblemError(f"{role} has more than {limits.EXPRESSION_NODES:,} operations")
        if fault := _fault(node):
            raise ProblemError(f"{role} {fault}")
    _require_real_constants(expression, role)


def _fault(node: sp.Basic) -> str | None:
    if node in (sp.nan, sp.oo, -sp.oo, sp.zoo):
        return f"is not finite: it contains {node}"
    if node is sp.I:
        return "is complex; split it into real and imaginary parts"
    if isinstance(node, sp.Integral | sp.Sum | sp.Product):
        if node.has(AppliedUndef):
            return f"contains {quoted(node)}; integrals and sums of an unknown are not supported"
        return f"contains {quoted(node)}; evaluate it first, with .doit()"
    if node.is_Pow and node.exp.is_Number and abs(node.exp) > limits.EXPONENT:
        return f"has an exponent above {limits.EXPONENT}"
    if node.is_Number and node and not sys.float_info.min <= abs(node) <= sys.float_info.max:
        return (
            f"contains {node.evalf(3)}, which is too {'large' if abs(node) > 1 else 'small'} for "
            "float64. sympy makes such numbers from exp(1e3 * (x - 1)); write 1000 for 1e3 there"
        )
    known = node.is_Symbol or node.is_Number or node in (*CONSTANTS, sp.true, sp.false)
    if not (known or type(node) in OPERATIONS or isinstance(node, _CALCULUS)):
        return f"uses {type(node).__name__}, which is not supported. Supported: {supported_names()}"
    return None


def _require_real_constants(expression: sp.Basic, role: str) -> None:
    if not isinstance(expression, sp.Expr) or expression.free_symbols or expression.has(*_CALCULUS):
        for argument in expression.args:
            _require_real_constants(argument, role)
    elif expression.args:
        value = ball(exactly(expression))
        if not (value.is_finite() and math.isfinite(float(value))):
            raise ProblemError(
                f"{role} contains {quoted(expression)}, which is not a finite real number"
            )
