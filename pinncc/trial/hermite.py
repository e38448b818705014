"""Polynomials in one input that meet, or keep, the linear conditions along it.

The conditions read a few values and derivatives, the *data*. Solving for as many data as there
are conditions leaves the others free. Any function that meets the conditions is then, in exactly
one way, a fixed polynomial + multiples of the free polynomials + phi times a smooth function.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from pinncc.intervals.space import Space
from pinncc.intervals.zeros import Pin
from pinncc.problem.linear import LinearCondition, coefficient_matrix, pivot_columns
from pinncc.symbolic.symbols import COORDINATES, UNKNOWN, Jet, along

_S = sp.Dummy("s", real=True)  # the input, in units of the box


@dataclass(frozen=True)
class AxisBasis:
    """Each polynomial is a tuple, with one entry for each unknown."""

    axis: int
    pins: tuple[tuple[Pin, ...], ...]  # for each unknown, where all its data must vanish
    cardinal: Mapping[Jet, sp.Expr]  # 1 in one datum and 0 in the others
    duals: tuple[tuple[sp.Expr, ...], ...]  # 1 in one condition and 0 in the others
    free: Mapping[Jet, tuple[sp.Expr, ...]]  # 1 in one free datum and 0 in every condition


def axis_basis(
    axis: int, conditions: Sequence[LinearCondition], unknowns: int, space: Space
) -> AxisBasis:
    named = {jet for condition in conditions for jet in condition.coefficients}
    pins = tuple(_pins(axis, [jet for jet in named if jet.index == k]) for k in range(unknowns))
    low, high = space.box[axis]
    origin = {k: own[0].location if len(own) == 1 else low for k, own in enumerate(pins)}
    cardinal = {
        Jet(UNKNOWN, k, along(axis, order, len(space.box)), ((axis, location),)): polynomial
        for k, own in enumerate(pins)
        for (location, order), polynomial in _cardinal(own, origin[k], high - low).items()
    }

    def combination(weights: Mapping[Jet, sp.Expr]) -> tuple[sp.Expr, ...]:
        sums = (
            sp.Add(*(w * cardinal[j] for j, w in weights.items() if j.index == k))
            for k in range(unknowns)
        )
        return tuple(
            sp.factor(total).xreplace({_S: (COORDINATES[axis] - origin[k]) / (high - low)})
            for k, total in enumerate(sums)
        )

    # Solving for the highest derivatives first leaves values free, which are easier to learn.
    data = sorted(cardinal, key=lambda jet: -jet.orders[axis])
    solved = [data[k] for k in pivot_columns(coefficient_matrix(conditions, data), space)]
    inverse = coefficient_matrix(conditions, solved).inv()
    follow = {
        jet: -inverse * coefficient_matrix(conditions, [jet]) for jet in data if jet not in solved
    }
    return AxisBasis(
        axis,
        pins,
        cardinal={jet: combination({jet: sp.S.One})[jet.index] for jet in data},
        duals=tuple(
            combination(dict(zip(solved, inverse[:, k], strict=True))) for k in range(len(solved))
        ),
        free={
            jet: combination({jet: sp.S.One, **dict(zip(solved, column, strict=True))})
            for jet, column in follow.items()
        },
    )


def _pins(axis: int, jets: Sequence[Jet]) -> tuple[Pin, ...]:
    orders: dict[sp.Expr, int] = {}
    for jet in jets:
        [(_, location)] = jet.site
        orders[location] = max(orders.get(location, 0), jet.orders[axis] + 1)
    return tuple(Pin(axis, location, orders[location]) for location in sorted(orders, key=float))


def _cardinal(
    pins: Sequence[Pin], origin: sp.Expr, length: sp.Expr
) -> dict[tuple[sp.Expr, int], sp.Expr]:
    """Hermite's basis, from the inverse of the confluent Vandermonde matrix."""
    data = [(pin.location, order) for pin in pins for order in range(pin.order)]
    if not data:
        return {}
    powers = [_S**k for k in range(len(data))]
    vandermonde = sp.Matrix(
        [[p.diff(_S, order).subs(_S, (at - origin) / length) for p in powers] for at, order in data]
    )
    polynomials = sp.Matrix([powers]) * vandermonde.inv()
    return {datum: p * length ** datum[1] for datum, p in zip(data, polynomials, strict=True)}


def vanishing_factor(pins: Sequence[Pin], space: Space) -> sp.Expr:
    """The product of the distances to the pins, each to its order, scaled to be about 1."""
    factor = sp.S.One
    for pin in pins:
        (low, high), x = space.box[pin.axis], COORDINATES[pin.axis]
        distance = high - x if pin.location == high else x - pin.location
        reach = (high - low) / min(2, sum(other.axis == pin.axis for other in pins))
        factor *= (distance / reach) ** pin.order
    return factor
