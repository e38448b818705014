"""Canonical expressions, shown in the user's own names."""

from collections.abc import Mapping, Sequence

import sympy as sp
from sympy.printing.str import StrPrinter

from pinncc.symbolic.floats import SHORT_DIGITS
from pinncc.symbolic.functions import Where
from pinncc.symbolic.symbols import COORDINATES, NETWORK, SCALAR, UNKNOWN, Jet, Site, parameter
from pinncc.text import printable


class Notation(StrPrinter):
    def __init__(
        self, variables: Sequence[str], unknowns: Sequence[str], parameters: Sequence[str]
    ) -> None:
        super().__init__()
        self.variables = [printable(name) for name in variables]
        self.unknowns = [printable(name) for name in unknowns]
        self.names = dict(zip(COORDINATES, self.variables, strict=False))
        self.names |= {parameter(k): printable(name) for k, name in enumerate(parameters)}

    def __call__(self, expression: sp.Basic) -> str:
        return str(self.doprint(expression))

    def place(self, site: Site | Mapping[int, sp.Expr]) -> str:
        return ", ".join(f"{self.variables[axis]} = {self(at)}" for axis, at in dict(site).items())

    def derivative_name(self, name: str, orders: Sequence[int]) -> str:
        if len(orders) == 1:
            return name + "'" * orders[0]
        letters = "".join(v * order for v, order in zip(self.variables, orders, strict=True))
        return f"{name}_{letters}" if letters else name

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names.get(symbol, symbol.name)

    def _print_Jet(self, jet: Jet) -> str:
        if jet.family == SCALAR:
            return f"c{jet.index}"
        names = {NETWORK: f"N{jet.index or ''}"}
        name = self.unknowns[jet.index] if jet.family == UNKNOWN else names[jet.family]
        fixed = dict(jet.site)
        arguments = (self(fixed[k]) if k in fixed else v for k, v in enumerate(self.variables))
        return f"{self.derivative_name(name, jet.orders)}({', '.join(arguments)})"

    def _print_Float(self, number: sp.Float) -> str:
        return f"{float(number):.{SHORT_DIGITS}g}"

    def _print_Rational(self, number: sp.Rational) -> str:
        return self._print_Float(number) if _reads_as_decimal(number) else f"{number.p}/{number.q}"

    def _print_Mul(self, product: sp.Mul) -> str:
        coefficient, rest = product.as_coeff_Mul()
        if coefficient.is_Rational and _reads_as_decimal(coefficient):
            product = sp.Mul(sp.Float(coefficient), *sp.Mul.make_args(rest), evaluate=False)
        return str(super()._print_Mul(product))

    def _print_Where(self, switch: Where) -> str:
        test, chosen, otherwise = map(self, switch.args)
        return f"({chosen} if {test} > 0 else {otherwise})"


def _reads_as_decimal(number: sp.Rational) -> bool:
    """True for 67/100 and for long fractions; false for 1/2 and 2/3."""
    terminates = number.q >= 10 and 10**30 % number.q == 0
    return bool(terminates or number.q > 1000)
