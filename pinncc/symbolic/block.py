"""Straight-line code: the one form in which mathematics reaches a printer or an interpreter."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp

from pinncc.symbolic.functions import lowered

Assignment: TypeAlias = tuple[sp.Symbol, sp.Expr]


@dataclass(frozen=True)
class Block:
    assignments: tuple[Assignment, ...]
    results: tuple[sp.Expr, ...]

    @classmethod
    def computing(
        cls, results: Iterable[sp.Expr], named: Mapping[sp.Symbol, sp.Expr] | None = None
    ) -> "Block":
        """Shares common subexpressions, and keeps those `named` values that the results need."""
        wanted = [lowered(sp.sympify(result)) for result in results]
        definitions = _needed(wanted, {s: lowered(e) for s, e in (named or {}).items()})
        temporaries = sp.numbered_symbols("tmp", real=True)
        shared, reduced = sp.cse([*wanted, *definitions.values()], temporaries)
        wanted, values = reduced[: len(wanted)], reduced[len(wanted) :]
        known = _needed(wanted, dict(shared) | dict(zip(definitions, values, strict=True)))
        aliases: dict[sp.Symbol, sp.Expr] = {}  # constants, and other names for an input
        for symbol, value in known.items():
            known[symbol] = value = value.xreplace(aliases)
            if not value.free_symbols or (value.is_Symbol and value not in known):
                aliases[symbol] = value
        wanted = [result.xreplace(aliases) for result in wanted]
        return cls(tuple(_needed(wanted, known).items()), tuple(wanted))

    def mapped(self, change: Callable[[sp.Expr], sp.Expr]) -> "Block":
        assignments = tuple((symbol, change(value)) for symbol, value in self.assignments)
        return Block(assignments, tuple(map(change, self.results)))

    @property
    def inputs(self) -> list[sp.Symbol]:
        expressions = [*self.results, *(value for _, value in self.assignments)]
        used = set().union(*(expression.free_symbols for expression in expressions))
        return sorted(used - {symbol for symbol, _ in self.assignments}, key=_by_name)


def _by_name(symbol: sp.Symbol) -> tuple[int, str]:
    return len(symbol.name), symbol.name


def _needed(
    expressions: Iterable[sp.Expr], definitions: Mapping[sp.Symbol, sp.Expr]
) -> dict[sp.Symbol, sp.Expr]:
    """The definitions that the expressions use, each after those that it uses itself."""
    ordered: dict[sp.Symbol, sp.Expr] = {}

    def visit(expression: sp.Expr) -> None:
        for symbol in sorted(expression.free_symbols, key=_by_name):
            if symbol in definitions and symbol not in ordered:
                visit(definitions[symbol])
                ordered[symbol] = definitions[symbol]

    for expression in expressions:
        visit(expression)
    return ordered
