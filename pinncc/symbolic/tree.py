"""Expressions as plain lists, numbers and strings. Reading one runs no code from it."""

from typing import Any

import sympy as sp

from pinncc.symbolic.functions import CONSTANTS, OPERATIONS
from pinncc.symbolic.symbols import Jet

_OPERATIONS = {operation.__name__: operation for operation in OPERATIONS}
_NAMED = {str(constant): constant for constant in (*CONSTANTS, sp.true, sp.false, sp.nan)}


def to_tree(expression: sp.Basic) -> Any:
    match expression:
        case sp.Integer():
            return int(expression)
        case sp.Float():
            return float(expression)
        case sp.Rational():
            return ["Rational", expression.p, expression.q]
        case Jet():
            site = [[axis, to_tree(location)] for axis, location in expression.site]
            return ["Jet", expression.family, expression.index, list(expression.orders), site]
        case sp.Atom():
            return str(expression)
        case _ if not expression.args:
            return str(expression)
    return [type(expression).__name__, *map(to_tree, expression.args)]


def from_tree(tree: Any) -> sp.Basic:
    match tree:
        case int():
            return sp.Integer(tree)
        case float():
            return sp.Float(tree)
        case str():
            return _NAMED[tree] if tree in _NAMED else sp.Symbol(tree, real=True)
        case ["Rational", int(numerator), int(denominator)]:
            return sp.Rational(numerator, denominator)
        case ["Jet", str(family), int(index), orders, site]:
            return Jet(family, index, orders, tuple((axis, from_tree(at)) for axis, at in site))
    name, *arguments = tree
    return _OPERATIONS[name](*map(from_tree, arguments))
