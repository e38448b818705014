"""Assembles the trial solution: lift + free terms + phi * N for each unknown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, product

import sympy as sp

from pinncc.intervals.boundary import unit_level
from pinncc.intervals.identities import is_rounding_error, is_zero
from pinncc.intervals.smoothness import resolved
from pinncc.intervals.zeros import Pin
from pinncc.problem.statement import Statement
from pinncc.symbolic.floats import blurred, blurred_location, exactly
from pinncc.symbolic.functions import lowered
from pinncc.symbolic.symbols import (
    COORDINATES,
    NETWORK,
    SCALAR,
    Jet,
    derivative,
    jets_in,
    restricted,
    substituted,
)
from pinncc.trial.constraints import Constraint, Constraints, sort_conditions
from pinncc.trial.hermite import AxisBasis, vanishing_factor
from pinncc.trial.penalties import Penalty


@dataclass(frozen=True)
class Ansatz:
    """The trial solution of one unknown."""

    lift: sp.Expr
    free: sp.Expr  # trainable terms for the boundary data that the conditions leave open
    phi: sp.Expr
    network: Jet
    pins: tuple[Pin, ...]  # phi must vanish on these planes,
    levels: tuple[sp.Expr, ...]  # on these curved boundaries, and nowhere else
    open_data: tuple[Jet, ...]

    @property
    def expression(self) -> sp.Expr:
        return self.lift + self.free + self.phi * self.network


@dataclass(frozen=True)
class Trial:
    statement: Statement
    parts: tuple[Ansatz, ...]
    constraints: tuple[Constraint, ...]
    penalties: tuple[Penalty, ...]
    notes: tuple[str, ...]

    @property
    def expressions(self) -> list[sp.Expr]:
        return [part.expression for part in self.parts]

    def count(self, family: str) -> int:
        """How many network outputs, or trainable scalars, there are."""
        jets = jets_in(*self.expressions, *(part.network for part in self.parts))
        return max((jet.index + 1 for jet in jets if jet.family == family), default=0)


def build_trial(statement: Statement) -> Trial:
    found = sort_conditions(statement)
    notes = list(found.notes)
    lifts = _lifts(statement, found, notes)
    trainable: dict[object, Jet] = {}
    parts = tuple(
        _ansatz(statement, found, k, lift, trainable, notes) for k, lift in enumerate(lifts)
    )
    constraints = [boundary.constraint for boundary in found.boundaries.values()]
    constraints += [constraint for _, own in found.axes for constraint in own]
    return Trial(statement, parts, tuple(constraints), tuple(found.penalties), tuple(notes))


def _interpolated(
    found: Constraints, start: Sequence[sp.Expr], data: Callable[[Constraint], sp.Expr]
) -> list[sp.Expr]:
    """Transfinite interpolation: along each axis in turn, add what the conditions still lack."""
    lifts = list(start)
    for basis, constraints in found.axes:
        gaps = [data(c) - substituted(c.form.operator, lifts) for c in constraints]
        for gap, dual in zip(gaps, basis.duals, strict=True):
            lifts = [lift + gap * polynomial for lift, polynomial in zip(lifts, dual, strict=True)]
    return lifts


def _lifts(statement: Statement, found: Constraints, notes: list[str]) -> list[sp.Expr]:
    start = [sp.S.Zero] * len(statement.unknowns)
    for k, boundary in found.boundaries.items():
        start[k] = boundary.constraint.form.data * boundary.scale
    typed = {k: lift for k, lift in enumerate(statement.lift) if lift is not None}
    for k, lift in typed.items():
        start[k] = resolved(exactly(lift), statement.space)
    lifts = _interpolated(found, start, lambda constraint: constraint.form.data)
    for k in typed:
        if not is_zero(lifts[k] - start[k], statement.space):
            loose = [lowered(blurred(typed[j])) if j in typed else s for j, s in enumerate(start)]
            if is_rounding_error(
                _interpolated(found, loose, lambda c: c.blurred_data)[k] - loose[k]
            ):
                notes.append(
                    f"the lift of {statement.show.unknowns[k]} missed a condition by rounding "
                    "alone; that offset was subtracted"
                )
                continue
        lifts[k] = start[k]  # the user's own, for the proof to judge
    return lifts


def _ansatz(
    statement: Statement,
    found: Constraints,
    k: int,
    lift: sp.Expr,
    trainable: dict[object, Jet],
    notes: list[str],
) -> Ansatz:
    bases = [basis for basis, _ in found.axes]
    boundary = found.boundaries.get(k)
    faces, levels = (boundary.faces, statement.space.levels) if boundary else ((), ())
    pins = (*faces, *(pin for basis in bases for pin in basis.pins[k]))
    curved = sp.Mul(*(unit_level(level, statement.space) for level in levels))
    network = Jet(NETWORK, k, (0,) * statement.inputs)
    open_data = tuple(jet for basis in bases for jet, free in basis.free.items() if free[k] != 0)
    if (typed := statement.phi[k]) is None:
        phi = curved * vanishing_factor(pins, statement.space)
        common = curved * vanishing_factor(faces, statement.space)
        free = common * sp.Add(*_free_terms(statement, bases, k, trainable))
    else:
        phi, free = _without_rounding(typed, statement, bases, k, notes), sp.S.Zero
    return Ansatz(lift, free, phi, network, pins, levels, open_data)


def _free_terms(
    statement: Statement, bases: Sequence[AxisBasis], k: int, trainable: dict[object, Jet]
) -> Iterator[sp.Expr]:
    """Along each axis, pick a free polynomial or phi. Each such product gets its own function of
    the remaining inputs: a network output, read with the picked axes fixed, or a scalar."""
    choices = [
        [(None, vanishing_factor(basis.pins[k], statement.space))]
        + [(datum, free[k]) for datum, free in basis.free.items() if free[k] != 0]
        for basis in bases
    ]
    for picked in list(product(*choices))[1:]:
        data = tuple(datum for datum, _ in picked if datum is not None)
        if data not in trainable:
            site = tuple(
                sorted(
                    (datum.site[0][0], sum(statement.box[datum.site[0][0]]) / 2) for datum in data
                )
            )
            family = SCALAR if len(site) == statement.inputs else NETWORK
            taken = sum(jet.family == family for jet in trainable.values())
            first = len(statement.unknowns) if family == NETWORK else 0
            trainable[data] = Jet(family, first + taken, (0,) * statement.inputs, site)
        yield sp.Mul(*(polynomial for _, polynomial in picked), trainable[data])


def datum_with_rounding(typed: sp.Expr, datum: Jet) -> sp.Expr:
    """A derivative of what the user typed, at a plane, with every float allowed its rounding."""
    site = {axis: blurred_location(location) for axis, location in datum.site}
    return restricted(derivative(lowered(blurred(typed)), datum.orders), site)


def _without_rounding(
    typed: sp.Expr, statement: Statement, bases: Sequence[AxisBasis], k: int, notes: list[str]
) -> sp.Expr:
    """Factor by factor, since an offset on the whole product could lift a double zero off 0."""
    if typed.is_Mul:
        return sp.Mul(*(_without_rounding(part, statement, bases, k, notes) for part in typed.args))
    if typed.is_Pow and typed.exp.is_Integer and typed.exp > 0:
        return _without_rounding(typed.base, statement, bases, k, notes) ** typed.exp
    phi = resolved(exactly(typed), statement.space)
    for datum, polynomial in (item for basis in bases for item in basis.cardinal.items()):
        if datum.index == k:
            offset = restricted(derivative(phi, datum.orders), datum.site)
            if (
                offset != 0
                and is_rounding_error(datum_with_rounding(typed, datum))
                and not is_zero(offset, statement.space)
            ):
                phi -= offset * polynomial
                name = statement.show.derivative_name("phi", datum.orders)
                notes.append(
                    f"{name} missed 0 at {statement.show.place(datum.site)} by rounding alone; "
                    "that offset was subtracted"
                )
    return phi


def window_trials(statement: Statement) -> list[sp.Expr]:
    """On a window of `solve`. The input stands for the fraction f, and N is read at 2 f - 1."""
    f, indices, trials = COORDINATES[0], count(), []
    for k in range(len(statement.unknowns)):
        order = statement.order(k)
        taylor = [Jet(SCALAR, next(indices), (0,), ((0, sp.S.Zero),)) * f**j for j in range(order)]
        trials.append(sp.Add(*taylor, f**order * Jet(NETWORK, k, (0,))))
    return trials
