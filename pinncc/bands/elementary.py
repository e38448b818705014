"""Functions of a band: Taylor series from Arb, with Cauchy's bound on the remainder."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_series, ctx

from pinncc.bands.band import UNDERFLOW, UNIT, UP, Band, chosen
from pinncc.intervals.balls import ball, enclosure, precise
from pinncc.runtime.memory import Array

ARGUMENT = sp.Dummy("argument", real=True)
TERMS = 48
FARTHEST = 0.7  # from the centre, as a part of the disc's radius
LIBRARY_ERROR = 16 * UNIT  # relative, of any elementary function in numpy or in our kernels


@dataclass(frozen=True)
class Expansion:
    """Around any real c, the function is analytic on a disc, and within `bound` of its value."""

    series: Callable[[arb_series], arb_series]
    disc: Callable[[Array], Any]
    bound: Callable[[arb], Any]


def _hyperbolic(sign: int) -> Expansion:
    return Expansion(
        lambda x: (x.exp() + sign * (-x).exp()) / 2, lambda _: 16, lambda c: 2 * (abs(c) + 16).exp()
    )


def _short_of_zero(c: Array) -> Array:
    return abs(c) * 0.875


_EXPANSIONS = {
    sp.exp: Expansion(arb_series.exp, lambda _: 16, lambda c: (c + 16).exp()),
    sp.sin: Expansion(arb_series.sin, lambda _: 16, lambda _: arb(16).exp()),
    sp.cos: Expansion(arb_series.cos, lambda _: 16, lambda _: arb(16).exp()),
    sp.sinh: _hyperbolic(-1),
    sp.cosh: _hyperbolic(1),
    # |tanh z| <= max(1, |tan Im z|)
    sp.tanh: Expansion(lambda x: 1 - 2 / (1 + (2 * x).exp()), lambda _: 1.5, lambda _: 16),
    # The disc's radius times a bound on the derivative, such as |1 + z^2| >= 1 - (Im z)^2.
    sp.atan: Expansion(arb_series.atan, lambda _: 0.875, lambda _: 4),
    sp.log: Expansion(arb_series.log, _short_of_zero, lambda _: 8),
    sp.erf: Expansion(arb_series.erf, lambda _: 3, lambda _: 4 * arb(9).exp()),
    sp.erfc: Expansion(arb_series.erfc, lambda _: 3, lambda _: 4 * arb(9).exp()),
}


def _bessel_series(order: int, x: arb_series) -> arb_series:
    """2 J_n' = J_(n-1) - J_(n+1)."""
    (centre, disc), terms = x.coeffs(), []
    row = [centre.bessel_j(order + k) for k in range(-TERMS, TERMS + 1)]
    for k in range(1, TERMS + 1):
        terms.append(row[len(row) // 2])
        row = [(below - above) * disc / (2 * k) for below, above in zip(row, row[2:], strict=False)]
    return arb_series(terms, prec=TERMS)


def _expansion(function: sp.Expr) -> Expansion | None:
    if isinstance(function, sp.besselj) and function.order.is_Integer:  # |J_n| <= exp |Im z|
        series = partial(_bessel_series, int(function.order))
        return Expansion(series, lambda _: 16, lambda _: 2 * arb(16).exp())
    if not function.is_Pow:
        return _EXPANSIONS.get(type(function))
    p = ball(function.exp)
    return Expansion(
        lambda x: 1 / x if function.exp == -1 else (p * x.log()).exp(),
        _short_of_zero,
        lambda c: 2 * abs(c) ** p * 9 ** abs(p),
    )


def as_floats(value: arb) -> tuple[float, float]:
    """A midpoint and a radius."""
    if not value.is_finite():
        return 0.0, math.inf
    middle = float(value.mid())
    with precise():
        return middle, float((value - middle).abs_upper()) * UP + UNDERFLOW


@lru_cache(maxsize=2**14)
def _taylor(function: sp.Expr, centre: float, disc: float) -> Array:
    """[term][midpoint, radius] of f(centre + disc * t) in t, with the bound as a last row."""
    expansion, cap = _expansion(function), ctx.cap
    assert expansion is not None
    ctx.cap = TERMS
    try:
        with precise():
            terms = expansion.series(arb_series([centre, disc], prec=TERMS)).coeffs()
            rows = [*terms, *[arb(0)] * (TERMS - len(terms)), arb(expansion.bound(arb(centre)))]
    except (ValueError, ZeroDivisionError):
        rows = [arb("nan")] * (TERMS + 1)
    finally:
        ctx.cap = cap
    return np.array([as_floats(row) for row in rows])


def _by_series(function: sp.Expr, expansion: Expansion, x: Band) -> Band:
    # Centres lie on a grid, so that their series are shared.
    middle = np.where(x.size < np.inf, x.centre[0], 1.0)
    step = 2.0 ** np.floor(np.log2(expansion.disc(middle) / 32 + UNDERFLOW))
    centres, index = np.unique(np.round(middle / step) * step, return_inverse=True)
    index, discs = index.reshape(middle.shape), expansion.disc(centres) + np.zeros_like(centres)
    table = np.array([_taylor(function, *pair) for pair in zip(centres, discs, strict=True)]).T
    t = (x - centres[index]) * Band.constant(x.basis, 1 / discs[index], 2 * UNIT / discs[index])
    near = t.size < FARTHEST
    t, reach = chosen(near, t, t.like(0)), np.where(near, t.size, 0)
    tail = table[:, -1].sum(axis=0)[index] / (1 - reach)
    wanted = UNIT / 8 * (abs(table[0, 0])[index] + abs(table[0, 1])[index] * reach)
    needed = np.nan_to_num(np.log(wanted / tail) / np.log(reach), nan=1).clip(1, TERMS)
    terms = math.ceil(needed.max(initial=1))
    value = Band.constant(x.basis, *table[:, terms - 1, index])
    for k in reversed(range(terms - 1)):
        value = t * value + Band.constant(x.basis, *table[:, k, index])
    return value.widened(np.where(near, tail * reach**terms, np.inf))


def by_range(function: sp.Expr, arguments: dict[sp.Symbol, Band], wanted: Array) -> Band:
    """Plain balls around the function's range, for the `wanted` elements."""
    enclose, bands = enclosure(function), list(arguments.values())
    wanted, *ends = np.broadcast_arrays(wanted, *(e for b in bands for e in (b.lower, b.upper)))
    found = np.full((*wanted.shape, 2), np.inf)
    for at in map(tuple, np.argwhere(wanted)):
        pairs = zip(arguments, ends[::2], ends[1::2], strict=True)
        with precise():
            balls = {symbol: arb(low[at]).union(arb(high[at])) for symbol, low, high in pairs}
        found[at] = as_floats(enclose(balls)[0])
    band = Band.constant(bands[0].basis, found[..., 0], found[..., 1])
    return band.widened(LIBRARY_ERROR * band.size)


def applied(function: sp.Expr, x: Band) -> Band:
    """`function` is an expression such as tanh(ARGUMENT)."""
    if (expansion := _expansion(function)) is None:
        return by_range(function, {ARGUMENT: x}, np.array(True))
    band = _by_series(function, expansion, x)
    # Near their zeros, waves are accurate only in absolute terms.
    band = band.widened(LIBRARY_ERROR * (band.size + function.has(sp.sin, sp.cos, sp.besselj)))
    if (lost := ~(band.size < np.inf) & (x.size < np.inf)).any():
        return chosen(lost, by_range(function, {ARGUMENT: x}, lost), band)
    return band
