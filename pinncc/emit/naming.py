"""Identifiers for generated code. A user's name is used only if it is plainly a harmless word."""

import keyword
from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from pinncc.derive.layers import COMBINED
from pinncc.derive.terms import centre, scale
from pinncc.problem.statement import Statement
from pinncc.symbolic.symbols import COORDINATES, SCALAR, Jet, Orders, parameter

# Every other identifier in a table function has a digit or an underscore.
RESERVED = {"array", "points", "parameters", "centre", "scale", "jets"}


def _identifier(name: str, fallback: str) -> str:
    harmless = (
        name.isascii() and name.isalpha() and not keyword.iskeyword(name) and name not in RESERVED
    )
    return name if harmless else fallback


@dataclass(frozen=True)
class Naming:
    statement: Statement

    @property
    def variables(self) -> list[str]:
        return [_identifier(name, f"x{axis}") for axis, name in enumerate(self.statement.variables)]

    @property
    def parameters(self) -> list[str]:
        return [_identifier(name, f"p{k}") for k, name in enumerate(self.statement.parameters)]

    @property
    def table_symbols(self) -> dict[sp.Symbol, str]:
        names = dict(zip(COORDINATES, self.variables, strict=False))
        names |= {parameter(k): name for k, name in enumerate(self.parameters)}
        for axis in range(self.statement.inputs):
            names |= {centre(axis): f"centre[{axis}]", scale(axis): f"scale[{axis}]"}
        return names

    def suffix(self, orders: Orders) -> str:
        """`_xx` for a second derivative by x."""
        if orders == COMBINED:
            return "_mixed"
        letters = self.variables if all(len(name) == 1 for name in self.variables) else "xyzw"
        return f"_{''.join(a * k for a, k in zip(letters, orders, strict=False))}".rstrip("_")

    def jets(self, symbols: Iterable[sp.Symbol]) -> dict[sp.Symbol, str]:
        """Like `n_xx`, with a number for later outputs, and `_at1` for a linked point."""
        jets = sorted((symbol for symbol in symbols if isinstance(symbol, Jet)), key=str)
        sites = list(dict.fromkeys([(), *(jet.site for jet in jets if jet.family != SCALAR)]))

        def spelled(jet: Jet) -> str:
            if jet.family == SCALAR:
                return f"free{jet.index}"
            number = f"_{jet.index}" if jet.index else ""
            place = f"_at{sites.index(jet.site)}" if jet.site else ""
            return f"{jet.family}{number}{self.suffix(jet.orders)}{place}"

        return {jet: spelled(jet) for jet in jets}
