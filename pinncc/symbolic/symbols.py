"""Canonical symbols and their calculus.

Users' names are replaced by positions as soon as a problem is read. So no name can change a
derivation, not even the order of a sum.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import product
from typing import Any, TypeAlias

import sympy as sp

from pinncc import limits
from pinncc.symbolic.functions import lowered

Orders: TypeAlias = tuple[int, ...]  # how often each input is differentiated
Site: TypeAlias = tuple[tuple[int, sp.Expr], ...]  # (axis, location) for each input held fixed
Box: TypeAlias = tuple[tuple[sp.Expr, sp.Expr], ...]

COORDINATES = sp.symbols(f"x0:{limits.INPUTS}", real=True)
PREACTIVATION = sp.Symbol("z", real=True)

# The families of jets that a trial solution relates.
UNKNOWN, NETWORK, SCALAR = "u", "n", "c"


def parameter(index: int) -> sp.Symbol:
    return sp.Symbol(f"p{index}", real=True)


class Jet(sp.Symbol):
    """One derivative of function number `index` of a family, with some inputs held fixed."""

    __slots__ = ("family", "index", "orders", "site")
    family: str
    index: int
    orders: Orders
    site: Site

    def __new__(cls, family: str, index: int, orders: Orders, site: Site = ()) -> "Jet":
        name = f"{family}{index:03}_{''.join(f'{order:x}' for order in orders)}{site or ''}"
        jet: Jet = sp.Symbol.__xnew__(cls, name, real=True)
        jet.family, jet.index, jet.orders, jet.site = family, index, tuple(orders), site
        return jet

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.family, self.index, self.orders, self.site), {}

    def differentiated(self, axis: int) -> sp.Expr:
        if axis in dict(self.site):
            return sp.S.Zero
        return Jet(self.family, self.index, raised(self.orders, axis), self.site)

    def restricted(self, fixed: Mapping[int, sp.Expr]) -> "Jet":
        site = tuple(sorted({**fixed, **dict(self.site)}.items()))
        return Jet(self.family, self.index, self.orders, site)


def raised(orders: Orders, axis: int, by: int = 1) -> Orders:
    return tuple(order + by * (k == axis) for k, order in enumerate(orders))


def along(axis: int, order: int, inputs: int) -> Orders:
    return raised((0,) * inputs, axis, order)


def with_lower_orders(wanted: Iterable[Orders]) -> tuple[Orders, ...]:
    """These derivatives and all that they are built from, lowest first."""
    below = {lower for top in wanted for lower in product(*(range(k + 1) for k in top))}
    return tuple(sorted(below, key=lambda orders: (sum(orders), orders[::-1])))


def jets_in(*expressions: sp.Basic) -> list[Jet]:
    return sorted({jet for e in expressions for jet in e.atoms(Jet)}, key=lambda jet: jet.name)


def axes_in(expression: sp.Basic) -> list[int]:
    symbols = expression.free_symbols
    return [axis for axis, x in enumerate(COORDINATES) if x in symbols]


@lru_cache(maxsize=4096)
def derivative(expression: sp.Expr, orders: Orders) -> sp.Expr:
    """The total derivative: jets depend on the coordinates too."""
    if not any(orders):
        return expression
    axis = max(axis for axis, order in enumerate(orders) if order)
    lower = lowered(derivative(expression, raised(orders, axis, -1)))
    chain = (lower.diff(jet) * jet.differentiated(axis) for jet in jets_in(lower))
    return sp.Add(lower.diff(COORDINATES[axis]), *chain)


def restricted(expression: sp.Expr, site: Site | Mapping[int, sp.Expr]) -> sp.Expr:
    """The expression with some inputs held fixed."""
    fixed = dict(site)
    if not fixed:
        return expression
    jets = {jet: jet.restricted(fixed) for jet in jets_in(expression)}
    return expression.xreplace(jets | {COORDINATES[axis]: at for axis, at in fixed.items()})


def substituted(expression: sp.Expr, functions: Iterable[sp.Expr]) -> sp.Expr:
    """The expression with a function put in for each unknown."""
    by_index = list(functions)
    return expression.xreplace(
        {
            jet: restricted(derivative(by_index[jet.index], jet.orders), jet.site)
            for jet in jets_in(expression)
            if jet.family == UNKNOWN
        }
    )


def without_jets(expression: sp.Expr) -> sp.Expr:
    return expression.xreplace(dict.fromkeys(expression.atoms(Jet), sp.S.Zero))
