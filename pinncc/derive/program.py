"""Chooses the terms of a problem and derives them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import sympy as sp

from pinncc.derive.linearisation import Reading, derive_reading
from pinncc.derive.terms import Term, TermProgram, derive_term
from pinncc.problem.conditions import spatial_axes
from pinncc.problem.statement import Relation
from pinncc.symbolic.symbols import (
    NETWORK,
    SCALAR,
    UNKNOWN,
    Jet,
    Orders,
    along,
    derivative,
    jets_in,
    without_jets,
)
from pinncc.trial.trial import Trial


@dataclass(frozen=True)
class Program:
    trial: Trial
    losses: tuple[TermProgram, ...]  # the equations come first
    derivatives: dict[Orders, TermProgram]  # of all the unknowns, for a solution to evaluate
    readings: tuple[Reading, ...]  # the same, for the networks that `solve` makes

    @property
    def layers(self) -> tuple[int, ...]:
        statement = self.trial.statement
        return (statement.inputs, *statement.hidden, self.trial.count(NETWORK))

    @property
    def scalars(self) -> int:
        return self.trial.count(SCALAR)


def derive_program(trial: Trial, regularised: bool = False) -> Program:
    """The loss, and the derivatives that a solution offers at once."""
    statement = trial.statement
    terms = list(_loss_terms(trial))
    if regularised:
        terms += [
            slopes
            for term in terms
            if (slopes := _lipschitz_term(term, statement.inputs)).residuals
        ]
    orders = {along(axis, k, statement.inputs) for axis in range(statement.inputs) for k in (0, 1)}
    orders |= {jet.orders for equation in statement.equations for jet in equation.jets}
    derivatives = _derivatives(trial, sorted(orders, key=lambda o: (sum(o), o[::-1])))
    orders |= {jet.orders for condition in statement.conditions for jet in condition.jets}
    orders |= {jet.orders for flux in statement.fluxes for jet in jets_in(flux.value)}
    return Program(
        trial,
        losses=tuple(derive_term(term, trial) for term in terms),
        derivatives=derivatives,
        readings=(derive_reading(trial, orders), derive_reading(trial, [(0,) * statement.inputs])),
    )


def derive_further(trial: Trial, orders: Orders) -> Program:
    """One more derivative."""
    return Program(trial, (), _derivatives(trial, [orders]), (derive_reading(trial, [orders]),))


def _derivatives(trial: Trial, wanted: Iterable[Orders]) -> dict[Orders, TermProgram]:
    programs = {}
    for orders in wanted:
        jets = tuple(Jet(UNKNOWN, k, orders) for k in range(len(trial.parts)))
        name = f"derivative_{''.join(f'{k:x}' for k in orders)}" if any(orders) else "values"
        programs[orders] = derive_term(
            Term(name, ", ".join(map(trial.statement.show, jets)), jets), trial
        )
    return programs


def _loss_terms(trial: Trial) -> Iterator[Term]:
    statement = trial.statement

    def term(name: str, relations: list[Relation]) -> Term:
        title = "; ".join(map(statement.spelled, relations))
        residuals = tuple(relation.residual for relation in relations)
        first = relations[0]
        axes = spatial_axes(first.jets[0].index, statement.conditions, statement.equations)
        return Term(
            name, title, residuals, "mean_square", first.sites[0], tuple(axes) * first.on_boundary
        )

    yield term("equation", list(statement.equations))
    # Conditions on the same points share a term, and so their passes through the network.
    places: dict[object, list[Relation]] = {}
    for condition in (penalty.condition for penalty in trial.penalties):
        at_one_point = len(condition.axes) == statement.inputs
        places.setdefault(at_one_point or condition.sites[0], []).append(condition)
    for number, conditions in enumerate(places.values(), start=1):
        yield term(f"penalty_{number}", conditions)


def _lipschitz_term(term: Term, inputs: int) -> Term:
    """The slopes of the operator L[u] = residual(u) - residual(0), along the term's points."""
    axes = [axis for axis in range(inputs) if axis not in dict(term.site)]
    slopes = []
    for residual in term.residuals:
        source = without_jets(residual)
        operator = residual if source.has(sp.zoo, sp.nan) else residual - source
        slopes += [derivative(operator, along(axis, 1, inputs)) for axis in axes]
    title = f"The Lipschitz regulariser of {term.title}"
    return replace(
        term,
        name=f"{term.name}_slopes",
        title=title,
        residuals=tuple(slopes),
        reduction="largest_square",
    )
