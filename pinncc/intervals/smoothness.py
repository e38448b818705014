"""Proves that a function has k continuous derivatives, or finds a pole, jump or kink.

Every supported function is analytic where its guard is nonzero or positive. Switches cut the box
into pieces without any, and the pieces must join with k equal derivatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product

import sympy as sp

from pinncc import limits
from pinncc.intervals.balls import ball, sign
from pinncc.intervals.identities import counterexample, is_zero
from pinncc.intervals.space import Point, Space, Undecided
from pinncc.intervals.zeros import Pin, Zero, find_zero, sign_between_zeros
from pinncc.symbolic.functions import Where, lowered
from pinncc.symbolic.symbols import COORDINATES, Orders, along, axes_in, derivative, restricted


@dataclass
class Roughness(Exception):
    """A witness: at `point`, the derivative of these `orders` does what `fault` says."""

    orders: Orders
    fault: str
    point: Point


@dataclass(frozen=True)
class _Guard:
    value: sp.Expr
    positive: bool = True  # otherwise it need only be nonzero
    necessary: bool = True  # the function is not real where a positive guard is negative
    may_touch: bool = False  # a zero on the edge of the box does no harm


def find_roughness(function: sp.Expr, space: Space, order: int) -> Roughness | None:
    """None is a proof for `resolved(function)`, at all parameter values where it is defined."""
    try:
        parts = list(pieces(_resolve(lowered(function), space, order), space))
        for part, formula in parts:
            _require_analytic(formula, part, order)
        for left, right in permutations(parts, 2):
            _require_join(left, right, order)
    except Roughness as roughness:
        return roughness
    return None


def is_smooth(function: sp.Expr, space: Space, order: int) -> bool:
    try:
        return find_roughness(function, space, order) is None
    except Undecided:
        return False


def resolved(function: sp.Expr, space: Space) -> sp.Expr:
    """The function with only those switches that fall inside the box, each as x > location.

    It differs from the function at most on the switches themselves, where it takes a one-sided
    limit. A function whose switches cannot be located comes back as it is.
    """
    if not lowered(function).has(Where):
        return function
    try:
        return _resolve(lowered(function), space, 0)
    except (Undecided, Roughness):
        return function


def pieces(function: sp.Expr, space: Space) -> Iterator[tuple[Space, sp.Expr]]:
    """The boxes on which a resolved function has one formula."""
    if isinstance(function, Where) and axes_in(function.args[0]):
        test, above, below = function.args
        [axis] = axes_in(test)
        at, (low, high) = COORDINATES[axis] - test, space.box[axis]
        yield from pieces(below, space.narrowed(axis, low, at))
        yield from pieces(above, space.narrowed(axis, at, high))
    else:
        yield space, function


def _resolve(function: sp.Expr, space: Space, order: int) -> sp.Expr:
    switches = (e for e in sp.preorder_traversal(function) if isinstance(e, Where))
    moving = [switch for switch in switches if axes_in(switch.args[0])]
    if not moving:
        return function
    switch = next(s for s in moving if not s.args[0].has(*moving))
    test, chosen, otherwise = switch.args
    _require_analytic(test, space, 0)
    side = _sign_inside(test, space)
    if isinstance(side, int):
        return _resolve(
            function.xreplace({switch: chosen if side > 0 else otherwise}), space, order
        )
    axis, *others = axes_in(test)
    x, (low, high) = COORDINATES[axis], space.box[axis]
    slope = test.diff(x)
    at = sp.expand(x - test / slope) if slope.is_number else side.point[axis]
    if others or not (side.exact or slope.is_number) or at in (low, high):
        _refute_switch(function, switch, side, len(space.box), order)
        raise Undecided("it switches formula where no exact position is known", side.point)
    halves = space.narrowed(axis, at, high), space.narrowed(axis, low, at)
    return Where(x - at, *(_resolve(function, half, order) for half in halves))


def _sign_inside(function: sp.Expr, space: Space) -> int | Zero:
    """The function's one sign, apart from zeros on whole faces of the box; or a zero."""
    _require_no_parameters(function)
    pins = []
    for axis, location in [(k, end) for k in axes_in(function) for end in space.box[k]]:
        slopes = (derivative(function, along(axis, k, len(space.box))) for k in range(limits.ORDER))
        on_face = (restricted(slope, {axis: location}) for slope in slopes)
        if order := next((k for k, value in enumerate(on_face) if not is_zero(value, space)), 0):
            pins.append(Pin(axis, location, order))
    return sign_between_zeros(function, space, pins)


def _require_no_parameters(guard: sp.Expr) -> None:
    if guard.free_symbols - set(COORDINATES):
        raise Undecided("that depends on the value of a parameter")


def _guards(expression: sp.Basic, order: int) -> Iterator[_Guard]:
    """Innermost first, so that each is known to be continuous when its turn comes."""
    for node in sp.postorder_traversal(expression):
        match node:
            case sp.Pow(args=(base, exponent)) if exponent.is_Integer:
                yield from [_Guard(base, positive=False)] * bool(exponent < 0)
            case sp.Pow(args=(base, exponent)):
                yield _Guard(base, may_touch=bool(exponent.is_number and exponent > order))
            case sp.log(args=(x,)):
                yield _Guard(x)
            case sp.asin(args=(x,)) | sp.acos(args=(x,)) | sp.atanh(args=(x,)):
                yield _Guard(1 - x**2)
            case sp.acosh(args=(x,)):
                yield _Guard(x - 1)
            case sp.besselj(args=(n, _)) | sp.besseli(args=(n, _)) if n.is_Integer:
                pass
            case (
                sp.gamma()
                | sp.polygamma()
                | sp.besselj()
                | sp.bessely()
                | sp.besseli()
                | sp.besselk()
            ):
                yield _Guard(node.args[-1], necessary=False)


def _require_analytic(formula: sp.Expr, space: Space, order: int) -> None:
    if formula.has(sp.nan):
        raise Roughness((0,) * len(space.box), "is not defined", next(space.points(1), {}))
    for guard in dict.fromkeys(_guards(formula, order)):
        if not axes_in(guard.value):
            continue
        _require_no_parameters(guard.value)
        search = (
            _sign_inside if guard.may_touch else sign_between_zeros if guard.positive else find_zero
        )
        found = search(guard.value, space)
        if isinstance(found, Zero):
            _refute_singularity(formula, guard.value, found, len(space.box), order)
            raise Undecided("its formula is singular", found.point)
        if found == -1:
            point = next(space.points(1), {})
            if guard.necessary:
                raise Roughness((0,) * len(space.box), "is not real", point)
            raise Undecided("a special function has a negative argument", point)


def _up_to(order: int, inputs: int) -> list[Orders]:
    return sorted((o for o in product(range(order + 1), repeat=inputs) if sum(o) <= order), key=sum)


def _refute_singularity(
    formula: sp.Expr, guard: sp.Expr, zero: Zero, inputs: int, order: int
) -> None:
    """A derivative is unbounded if its denominator alone vanishes with the guard."""
    small = sp.Dummy(positive=True)
    if set(axes_in(formula)) - set(zero.point) or formula.free_symbols - set(COORDINATES):
        return
    for orders in _up_to(order, inputs):
        slope = derivative(formula, orders)
        marked = slope.replace(lambda e: e.is_Pow and e.base == guard, lambda e: small**e.exp)
        numerator, denominator = marked.as_numer_denom()
        balls = {**zero.balls, small: ball(guard, zero.balls).union(0)}
        vanishes = denominator.xreplace({small: 0}) == 0 and ball(denominator, balls).is_finite()
        if vanishes and sign(ball(numerator, balls)):
            raise Roughness(orders, "is unbounded", zero.point)


def _refute_switch(function: sp.Expr, switch: Where, zero: Zero, inputs: int, order: int) -> None:
    """The branches differ in some derivative at a point where the test changes sign."""
    test, chosen, otherwise = switch.args
    gap = function.xreplace({switch: chosen}) - function.xreplace({switch: otherwise})
    if gap.has(Where) or gap.free_symbols - set(zero.balls) or zero.exact:
        return
    if any(sign(ball(test.diff(x), zero.balls)) for x in zero.balls):
        for orders in _up_to(order, inputs):
            if sign(ball(derivative(gap, orders), zero.balls)):
                raise Roughness(orders, "jumps", zero.point)


def _require_join(left: tuple[Space, sp.Expr], right: tuple[Space, sp.Expr], order: int) -> None:
    (a, before), (b, after) = left, right
    shared = [(sp.Max(p[0], q[0]), sp.Min(p[1], q[1])) for p, q in zip(a.box, b.box, strict=True)]
    flat = [axis for axis, (low, high) in enumerate(shared) if not float(low) < float(high)]
    flat = [axis for axis in flat if a.box[axis][0] != a.box[axis][1]]
    if len(flat) != 1 or a.box[flat[0]][1] != b.box[flat[0]][0]:
        return
    axis, at = flat[0], a.box[flat[0]][1]
    face = Space(tuple(shared), a.levels, a.parameters).face(axis, at)
    for k in range(order + 1):
        orders = along(axis, k, len(shared))
        gap = restricted(derivative(after - before, orders), {axis: at})
        if witness := counterexample(gap, face):
            raise Roughness(orders, f"jumps by {witness.value:.3g}", {axis: at} | witness.point)
        if not is_zero(gap, face):
            raise Undecided("its pieces could not be shown to join", {axis: at})
