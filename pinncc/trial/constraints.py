"""Sorts the conditions into those that are built into the trial solution, and penalties."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import sympy as sp

from pinncc.errors import ProblemError
from pinncc.intervals.boundary import face_bounds_region
from pinncc.intervals.identities import is_rounding_error, is_zero
from pinncc.intervals.space import Undecided
from pinncc.intervals.zeros import Pin
from pinncc.problem.conditions import spatial_axes
from pinncc.problem.linear import LinearCondition
from pinncc.problem.statement import Relation, Statement
from pinncc.symbolic.floats import blurred
from pinncc.symbolic.functions import lowered
from pinncc.symbolic.symbols import substituted, without_jets
from pinncc.trial.hermite import AxisBasis, axis_basis
from pinncc.trial.penalties import Penalty, as_constraint, vanishes_on_boundary


@dataclass(frozen=True)
class Constraint:
    """A condition that the trial solution meets for any weights."""

    condition: Relation
    form: LinearCondition

    @property
    def unknown(self) -> int:
        return self.condition.jets[0].index

    @property
    def blurred_data(self) -> sp.Expr:
        return without_jets(
            lowered(blurred(self.condition.right)) - lowered(blurred(self.condition.left))
        )

    def applied_to(self, function: sp.Expr) -> sp.Expr:
        """The condition's operator on one function."""
        return substituted(self.form.operator, [function] * (self.unknown + 1))


@dataclass(frozen=True)
class Boundary:
    """The value of one unknown on a region's boundary, which includes `faces` of the box."""

    constraint: Constraint
    faces: tuple[Pin, ...]

    @property
    def scale(self) -> sp.Expr:
        [coefficient] = self.constraint.form.coefficients.values()
        return 1 / coefficient


@dataclass
class Constraints:
    boundaries: dict[int, Boundary] = field(default_factory=dict)  # by unknown
    axes: list[tuple[AxisBasis, list[Constraint]]] = field(default_factory=list)
    penalties: list[Penalty] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def sort_conditions(statement: Statement) -> Constraints:
    found = Constraints()
    by_axis: dict[int, list[Constraint]] = {}
    for condition in statement.conditions:
        form = as_constraint(condition, statement)
        if isinstance(form, Penalty):
            found.penalties.append(form)
        elif condition.on_boundary:
            constraint = Constraint(condition, form)
            found.boundaries[constraint.unknown] = Boundary(
                constraint, _faces(constraint, statement)
            )
        else:
            by_axis.setdefault(condition.axes[0], []).append(Constraint(condition, form))
    # Initial conditions come last, so they are the ones to yield where data disagree.
    for axis in sorted(by_axis, key=lambda axis: (_is_initial(by_axis[axis]), axis)):
        outcomes = [_reconciled(constraint, found, statement) for constraint in by_axis[axis]]
        found.penalties += [outcome for outcome in outcomes if isinstance(outcome, Penalty)]
        if kept := [outcome for outcome in outcomes if isinstance(outcome, Constraint)]:
            forms = [constraint.form for constraint in kept]
            found.axes.append(
                (axis_basis(axis, forms, len(statement.unknowns), statement.space), kept)
            )
    return found


def _is_initial(constraints: Sequence[Constraint]) -> bool:
    return len({site for constraint in constraints for site in constraint.condition.sites}) == 1


def _faces(constraint: Constraint, statement: Statement) -> tuple[Pin, ...]:
    axes = spatial_axes(constraint.unknown, statement.conditions, statement.equations)
    ends = [(axis, end) for axis in axes for end in statement.box[axis]]
    try:
        return tuple(
            Pin(*end, order=1) for end in ends if face_bounds_region(statement.space, *end)
        )
    except Undecided as doubt:
        raise ProblemError(
            f"{doubt.reason} ({statement.show.place(doubt.point)}); make the box a little larger"
        ) from None


def _reconciled(new: Constraint, found: Constraints, statement: Statement) -> Constraint | Penalty:
    """Where two faces meet, each operator on the other's data must give the same."""

    def disagreement(old: Constraint) -> Penalty:
        return Penalty(
            new.condition,
            f"it does not provably agree with {statement.spelled(old.condition)} where they meet",
        )

    if boundary := found.boundaries.get(new.unknown):
        gap = new.form.data - new.applied_to(boundary.constraint.form.data * boundary.scale)
        if not vanishes_on_boundary(
            gap, statement.space.face(*new.condition.sites[0][0]), boundary.faces
        ):
            return disagreement(boundary.constraint)
    for basis, constraints in found.axes:
        for old, dual in zip(constraints, basis.duals, strict=True):
            if old.unknown != new.unknown:
                continue
            gap = old.applied_to(new.form.data) - new.applied_to(old.form.data)
            if is_zero(gap, statement.space):
                continue
            if not is_rounding_error(
                old.applied_to(new.blurred_data) - new.applied_to(old.blurred_data)
            ):
                return disagreement(old)
            new = replace(new, form=replace(new.form, data=new.form.data - dual[new.unknown] * gap))
            found.notes.append(
                f"{statement.spelled(new.condition)} was moved by a rounding error, to agree with "
                f"{statement.spelled(old.condition)}"
            )
    return new
