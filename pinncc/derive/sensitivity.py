"""A problem together with the equations for its derivative along a direction of the parameters."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from pinncc.derive.terms import power_rule
from pinncc.errors import UsageError
from pinncc.problem.statement import Flux, Relation, Statement
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import lowered
from pinncc.symbolic.switches import jumps_with
from pinncc.symbolic.symbols import UNKNOWN, Jet, jets_in, parameter


def with_sensitivity(statement: Statement, chosen: Sequence[int]) -> Statement:
    """The direction is given by further parameters, so one solver serves every direction."""
    unknowns, count = len(statement.unknowns), len(statement.parameters)
    direction = {parameter(k): parameter(count + j) for j, k in enumerate(chosen)}
    for relation in (*statement.equations, *statement.conditions):
        if jumps_with(relation.residual, [*relation.jets, *direction]):
            raise UsageError(
                f"the estimated parameters move a jump in {statement.spelled(relation)}, so "
                "it has no derivative by them; smooth the switch, as with tanh"
            )
    if any(jumps_with(flux.value, list(direction)) for flux in statement.fluxes):
        raise UsageError("the estimated parameters move a jump in a flux; smooth it, as with tanh")

    def varied(value: sp.Expr) -> sp.Expr:
        rates = {j: Jet(UNKNOWN, unknowns + j.index, j.orders, j.site) for j in jets_in(value)}
        return sp.Add(
            *(power_rule(value.diff(s)) * rate for s, rate in (rates | direction).items())
        )

    def extended(relations: tuple[Relation, ...]) -> tuple[Relation, ...]:
        return (
            *relations,
            *(Relation(varied(r.residual), sp.S.Zero, r.on_boundary) for r in relations),
        )

    derived = (None,) * 2 * unknowns
    fluxes = [Flux(varied(lowered(exactly(flux.value))), flux.axis) for flux in statement.fluxes]
    return replace(
        statement,
        unknowns=(*statement.unknowns, *(f"the sensitivity of {u}" for u in statement.unknowns)),
        parameters=(*statement.parameters, *(f"d {statement.parameters[k]}" for k in chosen)),
        defaults=(*statement.defaults, *[1.0] * len(chosen)),
        equations=extended(statement.equations),
        conditions=extended(statement.conditions),
        fluxes=(*statement.fluxes, *fluxes),
        phi=derived,
        lift=derived,
        exact=derived,
        soft=statement.inputs == 1,  # windows have trial solutions of their own
        network_given=False,
    )
