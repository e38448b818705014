"""The interpreter that evaluates expressions and blocks on bands."""

import operator
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce

import numpy as np
import sympy as sp

from pinncc.bands.band import UNIT, Band, chosen, total
from pinncc.bands.basis import Basis
from pinncc.bands.elementary import ARGUMENT, applied, as_floats, by_range
from pinncc.intervals.balls import ball
from pinncc.symbolic.block import Block
from pinncc.symbolic.functions import Where, lowered

_IN_OTHER_TERMS = {
    sp.asin: lambda x: 2 * sp.atan(x / (1 + sp.sqrt(1 - x**2))),
    sp.acos: lambda x: sp.pi / 2 - 2 * sp.atan(x / (1 + sp.sqrt(1 - x**2))),
    sp.asinh: lambda x: sp.log(x + sp.sqrt(x**2 + 1)),
    sp.acosh: lambda x: sp.log(x + sp.sqrt(x**2 - 1)),
    sp.atanh: lambda x: (sp.log(1 + x) - sp.log(1 - x)) / 2,
}


@lru_cache(maxsize=4096)
def _number(value: sp.Expr) -> tuple[float, float]:
    middle, radius = as_floats(ball(value))
    return middle, radius + (0 if value.is_Integer else UNIT * abs(middle))


class Scope:
    """Bands for some symbols, and for every expression in them that has been asked for."""

    def __init__(self, basis: Basis, known: Mapping[sp.Symbol, Band]) -> None:
        self.basis, self.known = basis, dict(known)

    def given(self, more: Mapping[sp.Symbol, Band]) -> "Scope":
        """With further symbols, which must be new."""
        return Scope(self.basis, {**self.known, **more})

    def __call__(self, node: sp.Expr) -> Band:
        if node not in self.known:
            self.known[node] = self._evaluated(node)
        return self.known[node]

    def all(self, nodes: Iterable[sp.Expr]) -> list[Band]:
        return [self(lowered(node)) for node in nodes]

    def run(self, block: Block) -> list[Band]:
        scope = self.given({})
        for symbol, value in block.assignments:
            scope.known[symbol] = scope(value)
        return scope.all(block.results)

    def _evaluated(self, node: sp.Expr) -> Band:
        if not node.free_symbols:
            return Band.constant(self.basis, *_number(node))
        assert node.args, f"{node} has no band"
        if node.is_Add:
            return total(self.all(node.args))
        if node.is_Mul:
            return reduce(operator.mul, self.all(node.args))
        if node.is_Pow:
            return self._power(*node.args)
        if isinstance(node, Where):
            return _switched(*self.all(node.args))
        if type(node) in _IN_OTHER_TERMS:
            return self(_IN_OTHER_TERMS[type(node)](*node.args))
        *others, last = node.args
        if not any(other.free_symbols for other in others):
            return applied(node.func(*others, ARGUMENT), self(last))
        arguments = {sp.Dummy(real=True): band for band in self.all(node.args)}
        return by_range(node.func(*arguments), arguments, np.array(True))

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Band:
        if exponent.is_Integer:
            factor = self(base) if exponent > 0 else applied(1 / ARGUMENT, self(base))
            return factor ** abs(int(exponent))
        if exponent.free_symbols:
            logarithm = applied(sp.log(ARGUMENT), self(base))
            return applied(sp.exp(ARGUMENT), self(exponent) * logarithm)
        return applied(ARGUMENT**exponent, self(base))


def _switched(test: Band, above: Band, below: Band) -> Band:
    either = below.widened((above - below).size + np.where(test.size < np.inf, 0, np.inf))
    return chosen(test.lower > 0, above, chosen(test.upper <= 0, below, either))
