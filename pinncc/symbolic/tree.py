"""Expressions as plain lists, numbers and strings. Reading one runs no code from it."""

import operator
import re
from typing import Any

import sympy as sp

from pinncc.symbolic.functions import CONSTANTS, OPERATIONS
from pinncc.symbolic.symbols import UNKNOWN, Jet

_OPERATIONS = {operation.__name__: operation for operation in OPERATIONS}
_CANONICAL = re.compile("[xp][0-9]+|z")  # any other name would reach generated code as it is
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
            return sp.Symbol(tree, real=True) if _CANONICAL.fullmatch(tree) else _NAMED[tree]
        case ["Rational", int(numerator), int(denominator)]:
            return sp.Rational(numerator, denominator)
        case ["Jet", "u", int(index), orders, site]:
            places = tuple((operator.index(axis), from_tree(at)) for axis, at in site)
            return Jet(UNKNOWN, index, tuple(map(operator.index, orders)), places)
    name, *arguments = tree
    if not arguments:
        raise ValueError("an operation has no arguments")
    return _OPERATIONS[name](*map(from_tree, arguments))
