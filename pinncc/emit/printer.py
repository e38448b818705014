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

    def _member(self, name: str) -> str:
        return f"{self.library}.{name}"

    def _call(self, name: str, *arguments: sp.Expr) -> str:
        return f"{self._member(name)}({', '.join(self._print(a) for a in arguments)})"

    def _raised(self, base: str, exponent: int) -> str:
        return f"{base}**{exponent}"

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names.get(symbol, symbol.name)

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number)).replace("inf", self._member("inf"))

    def _print_NaN(self, _: Any) -> str:
        return self._member("nan")

    _print_ComplexInfinity = _print_ImaginaryUnit = _print_NaN

    def _print_Function(self, call: sp.Function) -> str:
        return self._call(
            "where_positive" if isinstance(call, Where) else type(call).__name__, *call.args
        )

    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        base, exponent = power.args
        if exponent.is_Number and exponent < 0:
            reciprocal = base if exponent == -1 else sp.Pow(base, -exponent, evaluate=False)
            return f"{self._print(sp.S.One)}/{self.parenthesize(reciprocal, PRECEDENCE['Mul'])}"
        if exponent.is_Integer:
            return self._raised(self.parenthesize(base, PRECEDENCE["Pow"]), exponent.p)
        if exponent.is_Rational and exponent.q == 2:
            root = self._call("sqrt", base)
            return root if exponent.p == 1 else self._raised(root, exponent.p)
        return self._call("power", base, exponent)


class ScalarPrinter(Printer):
    """For one number at a time. Every literal is spelled by `literal`, so none changes the type."""

    def __init__(self, library: str, names: Mapping[sp.Symbol, str], literal: str) -> None:
        super().__init__(library, names)
        self.literal = literal

    def _member(self, name: str) -> str:
        return self.library + {"power": "pow"}.get(name, name)

    def _print_Float(self, number: sp.Float) -> str:
        return self.literal.format(super()._print_Float(number))

    def _print_NaN(self, nan: Any) -> str:
        return self.literal.format(super()._print_NaN(nan))

    _print_Integer = _print_Zero = _print_One = _print_NegativeOne = _print_Float

    def _print_Where(self, switch: Where) -> str:
        test, chosen, otherwise = map(self._print, switch.args)
        return f"({chosen} if {test} > {self._print(sp.S.Zero)} else {otherwise})"

    def _raised(self, base: str, exponent: int) -> str:
        return f"whole_power({base}, {exponent})"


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
