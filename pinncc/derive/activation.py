"""The derivatives of an activation, as polynomials in a few values that the forward pass keeps."""

from dataclasses import dataclass

import sympy as sp

from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import Where, lowered
from pinncc.symbolic.symbols import PREACTIVATION as Z


class _Sigmoid(sp.Function):
    """Unlike those of 1 / (1 + exp(-z)), its derivatives cannot overflow."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * (1 - self)


class _Softplus(sp.Function):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return _Sigmoid(*self.args)


@dataclass(frozen=True)
class Activation:
    kept: dict[sp.Symbol, sp.Expr]  # the costly parts, as functions of z
    named: dict[sp.Symbol, sp.Expr]  # polynomials in those, worth computing once
    slopes: tuple[sp.Expr, ...]  # derivative k, as a polynomial in both


def derive_activation(formula: sp.Expr, order: int) -> Activation:
    """For tanh: k0 = tanh z, q0 = 1 - k0^2, and the slopes are k0, q0, -2 k0 q0, ..."""
    symbols: dict[sp.Expr, sp.Symbol] = {}
    named: dict[sp.Symbol, sp.Expr] = {}
    rates: dict[sp.Symbol, sp.Expr] = {}

    def polynomial(node: sp.Expr) -> sp.Expr:
        if not node.has(Z):
            return node
        if node.is_Add or node.is_Mul:
            return node.func(*map(polynomial, node.args))
        if node.is_Pow and node.exp.is_Integer and node.exp != -1:
            return polynomial(node.base ** sp.sign(node.exp)) ** abs(node.exp)
        return symbols.setdefault(node, sp.Symbol(f"k{len(symbols)}", real=True))

    def rate(symbol: sp.Symbol) -> sp.Expr:
        if symbol in named:
            return slope(named[symbol])
        if symbol not in rates:
            [node] = (node for node, kept in symbols.items() if kept == symbol)
            rates[symbol] = polynomial(node.diff(Z))
            if rates[symbol].has(sp.Add):
                name = sp.Symbol(f"q{len(named)}", real=True)
                named[name], rates[symbol] = rates[symbol], name
        return rates[symbol]

    def slope(value: sp.Expr) -> sp.Expr:
        return sp.expand(sum(value.diff(s) * rate(s) for s in sorted(value.free_symbols, key=str)))

    slopes = [polynomial(_without_overflow(lowered(exactly(formula))))]
    for _ in range(order):
        slopes.append(slope(slopes[-1]))
    return Activation({k: _spelled_out(node) for node, k in symbols.items()}, named, tuple(slopes))


def _without_overflow(formula: sp.Expr) -> sp.Expr:
    u = sp.Wild("u")
    formula = formula.replace(sp.log(1 + sp.exp(u)), lambda u: _Softplus(u))
    return formula.replace(
        lambda e: (
            e.is_Pow and e.exp.is_negative and e.base.is_Add and isinstance(e.base - 1, sp.exp)
        ),
        lambda e: _Sigmoid(-(e.base - 1).exp) ** -e.exp,
    )


def _spelled_out(node: sp.Expr) -> sp.Expr:
    node = node.replace(_Sigmoid, lambda u: 1 / (1 + sp.exp(-u)))
    return node.replace(_Softplus, lambda u: Where(u, u, 0) + sp.log(1 + sp.exp(Where(u, -u, u))))
