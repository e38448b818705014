"""The obligations of an admissible trial solution. docs/mathematics.md gives the theorem.

Each obligation is a function that returns the witness of a refutation, returns None for a proof,
or raises `Undecided`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import sympy as sp

from pinncc.intervals.boundary import quotient, value_on_level, vanishes_on_level
from pinncc.intervals.identities import Nonzero, counterexample, is_rounding_error, is_zero
from pinncc.intervals.smoothness import find_roughness
from pinncc.intervals.space import Point, Space, Undecided
from pinncc.intervals.zeros import Pin, find_zero
from pinncc.problem.statement import Statement
from pinncc.proofs.report import Finding
from pinncc.symbolic.symbols import (
    COORDINATES,
    UNKNOWN,
    Jet,
    Orders,
    along,
    derivative,
    jets_in,
    restricted,
    substituted,
    without_jets,
)
from pinncc.text import listed
from pinncc.trial.constraints import Constraint
from pinncc.trial.trial import Trial, datum_with_rounding


def findings(trial: Trial) -> Iterator[Finding]:
    """Later obligations rest on earlier ones, and are left out once one of those fails."""
    statement = trial.statement
    for level in statement.space.levels:
        claim = f"the boundary {statement.show(level)} = 0 is smooth, with a nonzero gradient"
        finding = _decide(claim, partial(_singular_boundary, level, statement), statement)
        yield finding
        if finding.outcome != "proved":
            return
    sound = True
    for unknown in range(len(trial.parts)):
        for claim, refute in _Obligations(trial, unknown).each():
            finding = _decide(claim, refute, statement)
            yield finding
            if finding.outcome != "proved":
                sound = False
                break
    for constraint in trial.constraints if sound else ():
        claim = f"{statement.spelled(constraint.condition)} for any weights"
        yield _decide(claim, partial(_unmet, constraint, trial), statement)


def _decide(claim: str, refute: Callable[[], str | None], statement: Statement) -> Finding:
    try:
        witness = refute()
    except Undecided as doubt:
        return Finding("undecided", claim, doubt.reason + _at(doubt.point, statement))
    return Finding("refuted", claim, witness) if witness else Finding("proved", claim)


def _at(point: Point, statement: Statement) -> str:
    return f" at {statement.show.place(dict(sorted(point.items())))}" if point else ""


def _nonzero(expression: sp.Expr, space: Space) -> Nonzero | None:
    """None is a proof that the expression is 0."""
    if is_zero(expression, space):
        return None
    if witness := counterexample(expression, space):
        return witness
    raise Undecided("sympy cannot simplify the difference to 0")


def _nonzero_on_level(expression: sp.Expr, level: sp.Expr, space: Space) -> Nonzero | None:
    if vanishes_on_level(expression, level, space):
        return None
    if witness := value_on_level(expression, level, space):
        return witness
    raise Undecided("sympy cannot simplify it to 0 on the boundary")


def _roughness(name: str, function: sp.Expr, statement: Statement, order: int) -> str | None:
    if rough := find_roughness(function, statement.space, order):
        name = statement.show.derivative_name(name, rough.orders)
        return f"{name} {rough.fault}{_at(rough.point, statement)}"
    return None


def _singular_boundary(level: sp.Expr, statement: Statement) -> str | None:
    if rough := _roughness("it", level, statement, 1):
        return rough
    size = level**2 + sum(level.diff(x) ** 2 for x in COORDINATES)
    zero = find_zero(size, statement.space)
    return f"its gradient is 0{_at(zero.point, statement)}" if zero else None


def _unmet(constraint: Constraint, trial: Trial) -> str | None:
    statement, form = trial.statement, constraint.form
    gap = substituted(form.operator, trial.expressions) - form.data
    if constraint.condition.on_boundary:  # each trainable term has phi's boundary factor
        space, part = statement.space, trial.parts[constraint.unknown]
        for level in space.levels:
            if miss := _nonzero_on_level(without_jets(gap), level, space):
                return f"the lift misses it by {miss.value:.3g}{_at(miss.point, statement)}"
        own_axes = {
            c.condition.axes[0]
            for c in trial.constraints
            if c.condition.axes and c.unknown == constraint.unknown
        }
        faces = [{pin.axis: pin.location} for pin in part.pins if pin.axis not in own_axes]
    else:
        space, faces = statement.space.face(*constraint.condition.sites[0][0]), [{}]
    for face in faces:
        on_face = restricted(gap, face)
        if miss := _nonzero(without_jets(on_face), space):
            return f"the lift misses it by {miss.value:.3g}{_at(face | miss.point, statement)}"
        for jet in jets_in(on_face):
            if leak := _nonzero(on_face.diff(jet), space):
                return f"it depends on {statement.show(jet)}{_at(leak.point, statement)}"
    return None


@dataclass(frozen=True)
class _Obligations:
    trial: Trial
    unknown: int

    def each(self) -> Iterator[tuple[str, Callable[[], str | None]]]:
        statement, part = self.trial.statement, self.trial.parts[self.unknown]
        order = statement.order(self.unknown)
        owner = f" of {statement.show.unknowns[self.unknown]}" if statement.unknowns[1:] else ""
        smooth = f"continuously differentiable to order {order}" if order else "continuous"
        if part.open_data and statement.phi[self.unknown] is not None:
            yield f"phi{owner} meets the conditions and imposes no others", self.overconstraint
        yield (
            f"the lift{owner} is {smooth}",
            partial(_roughness, "lift", part.lift, statement, order),
        )
        yield f"phi{owner} is {smooth}", partial(_roughness, "phi", part.phi, statement, order)
        for pin in part.pins:
            place = statement.show.place({pin.axis: pin.location})
            yield (
                f"phi{owner} has a zero of order {pin.order} at {place}",
                partial(self.wrong_order, pin),
            )
        for level in part.levels:
            claim = f"phi{owner} has a simple zero where {statement.show(level)} = 0"
            yield claim, partial(self.wrong_order_on_level, level)
        yield (
            f"phi{owner} has no {'other ' if part.pins or part.levels else ''}zero",
            self.stray_zero,
        )

    def overconstraint(self) -> str:
        """Cancelling the highest derivative of N in a condition cancels all the lower ones."""
        data = listed(map(self.trial.statement.show, self.trial.parts[self.unknown].open_data))
        return (
            f"no single factor can: one that meets them for every N also fixes {data}. "
            "Leave phi out, and a trial solution is derived"
        )

    def wrong_order(self, pin: Pin) -> str | None:
        statement, phi = self.trial.statement, self.trial.parts[self.unknown].phi
        site, face = {pin.axis: pin.location}, statement.space.face(pin.axis, pin.location)
        for order in range(pin.order + 1):
            orders = along(pin.axis, order, statement.inputs)
            name = statement.show.derivative_name("phi", orders)
            value = restricted(derivative(phi, orders), site)
            if order < pin.order and (witness := _nonzero(value, face)):
                return (
                    f"{name} = {witness.value:.3g}{_at(site | witness.point, statement)}, so a "
                    "condition is not met"
                )
        if is_zero(value, face) or self.rounds_to_zero(orders, site):
            datum = statement.show(Jet(UNKNOWN, self.unknown, orders, tuple(site.items())))
            return f"{name} = 0{_at(site, statement)}, which also fixes {datum}"
        return None

    def rounds_to_zero(self, orders: Orders, site: Point) -> bool:
        typed = self.trial.statement.phi[self.unknown]
        datum = Jet(UNKNOWN, self.unknown, orders, tuple(site.items()))
        return typed is not None and is_rounding_error(datum_with_rounding(typed, datum))

    def wrong_order_on_level(self, level: sp.Expr) -> str | None:
        statement, phi = self.trial.statement, self.trial.parts[self.unknown].phi
        if witness := _nonzero_on_level(phi, level, statement.space):
            return (
                f"phi = {witness.value:.3g}{_at(witness.point, statement)}, so a "
                "condition is not met"
            )
        if (rest := quotient(phi, level, statement.space)) is None:
            raise Undecided(f"write phi as a multiple of {statement.show(level)}")
        if vanishes_on_level(rest, level, statement.space):
            return "its gradient is 0 there too, which also fixes the normal derivative"
        return None

    def stray_zero(self) -> str | None:
        statement, part = self.trial.statement, self.trial.parts[self.unknown]
        rest = part.phi
        for level in part.levels:
            if (rest := quotient(rest, level, statement.space)) is None:
                raise Undecided("write phi as a multiple of each side of the region")
        if zero := find_zero(rest, statement.space, part.pins):
            fault = "its zero is of a higher order" if zero.on_pin else "phi = 0"
            return f"{fault}{_at(zero.point, statement)}, which fixes the solution there"
        pinned = {(pin.axis, pin.location) for pin in part.pins}
        for face in ((axis, end) for axis, ends in enumerate(statement.box) for end in ends):
            if (
                not part.levels
                and face not in pinned
                and self.rounds_to_zero((0,) * statement.inputs, dict([face]))
            ):
                return (
                    f"phi = 0{_at(dict([face]), statement)} to within rounding, which fixes the "
                    "solution there"
                )
        return None
