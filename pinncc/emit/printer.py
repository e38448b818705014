"""Spells blocks as Python. The same text works on numpy arrays and on tiles."""

from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from pinncc.symbolic.block import Block
from pinncc.symbolic.functions import Where

LARGEST_PLAIN_INTEGER = 10**6


class Printer(StrPrinter):
    """Functions are looked up in `library`. `names` spells symbols; the rest keep their own."""

    def __init__(self, library: str, names: Mapping[sp.Symbol, str]) -> None:
        super().__init__()
        self.library, self.names = library, names

    def __call__(self, expression: sp.Expr) -> str:
        return str(self.doprint(_folded(expression)))

    def assignments(self, block: Block) -> list[str]:
        return [f"{self(symbol)} = {self(value)}" for symbol, value in block.assignments]

    def _call(self, name: str, *arguments: sp.Expr) -> str:
        return f"{self.library}.{name}({', '.join(self._print(a) for a in arguments)})"

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names.get(symbol, symbol.name)

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number)).replace("inf", f"{self.library}.inf")

    def _print_NaN(self, _: Any) -> str:
        return f"{self.library}.nan"

    _print_ComplexInfinity = _print_ImaginaryUnit = _print_NaN

    def _print_Function(self, call: sp.Function) -> str:
        return self._call(
            "where_positive" if isinstance(call, Where) else type(call).__name__, *call.args
        )

    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        base, exponent = power.args
        if exponent.is_Number and exponent < 0:
            reciprocal = base if exponent == -1 else sp.Pow(base, -exponent, evaluate=False)
            return f"1/{self.parenthesize(reciprocal, PRECEDENCE['Mul'], strict=False)}"
        if exponent.is_Integer:
            return f"{self.parenthesize(base, PRECEDENCE['Pow'], strict=False)}**{exponent}"
        if exponent.is_Rational and exponent.q == 2:
            return self._call("sqrt", base) + f"**{exponent.p}" * (exponent.p > 1)
        return self._call("power", base, exponent)


def _folded(node: sp.Expr) -> sp.Expr:
    """Each constant as one correctly rounded float; small integers and half powers stay."""
    if node.is_Symbol or (node.is_Integer and abs(node) < LARGEST_PLAIN_INTEGER):
        return node
    if not node.free_symbols:
        value = node.evalf(30)
        return sp.Float(float(value)) if value.is_real else sp.nan
    if node.is_Pow and node.exp.is_Rational and node.exp.q <= 2:
        return sp.Pow(_folded(node.base), node.exp, evaluate=False)
    parts = list(node.args)
    if node.is_Add or node.is_Mul:
        constant = node.func(*(part for part in parts if not part.free_symbols))
        parts = [constant] * (constant != node.identity) + [
            part for part in parts if part.free_symbols
        ]
    return node.func(*map(_folded, parts), evaluate=False)
