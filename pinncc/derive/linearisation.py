"""What `solve` needs of a problem: its relations with their partial derivatives, the trial
solution as a linear form, and the places where a coefficient may change abruptly."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from pinncc.derive.layers import Neuron, Pass, derive_neuron
from pinncc.derive.terms import power_rule
from pinncc.problem.statement import Flux, Statement
from pinncc.problem.wellposed import jumps
from pinncc.symbolic.block import Block
from pinncc.symbolic.floats import exactly
from pinncc.symbolic.functions import Where, lowered
from pinncc.symbolic.symbols import (
    COORDINATES,
    NETWORK,
    UNKNOWN,
    Jet,
    Orders,
    axes_in,
    derivative,
    jets_in,
    with_lower_orders,
    without_jets,
)
from pinncc.trial.trial import Trial

SHARP_POWER = 16


@dataclass(frozen=True)
class Linearised:
    jets: tuple[Jet, ...]
    rows: int
    partials: tuple[tuple[int, int], ...]  # (row, jet) of each that is not zero
    block: Block  # the rows, then the partial derivatives
    linear: bool


@dataclass(frozen=True)
class Reading:
    """Derivatives of the trial solution, as an offset plus a coefficient for each network jet."""

    orders: tuple[Orders, ...]
    channels: tuple[Orders, ...]
    neuron: Neuron
    entries: tuple[tuple[Jet, Jet], ...]  # (derivative of an unknown, jet that it reads)
    block: Block  # the offsets [orders][unknown], then the coefficient of each entry


@dataclass(frozen=True)
class Linearisation:
    equations: Linearised
    conditions: tuple[Linearised, ...]
    fluxes: tuple[tuple[Flux, Linearised], ...]  # those whose coefficient really jumps
    landmarks: tuple[tuple[int, sp.Expr], ...]  # (axis, function)


def derive_linearisation(statement: Statement) -> Linearisation:
    fluxes = [
        f for f in dict.fromkeys(statement.fluxes) if jumps(f.value, statement) and f.value.has(Jet)
    ]
    return Linearisation(
        _linearised_equations(statement),
        tuple(_linearised([condition.residual]) for condition in statement.conditions),
        tuple((flux, _linearised([lowered(exactly(flux.value))])) for flux in fluxes),
        tuple(_landmarks(statement)),
    )


def _linearised(residuals: Sequence[sp.Expr], jets: Sequence[Jet] | None = None) -> Linearised:
    jets = jets or jets_in(*residuals)
    slopes = {
        (row, jets.index(jet)): power_rule(residual.diff(jet))
        for row, residual in enumerate(residuals)
        for jet in jets_in(residual)
    }
    tests = [switch.args[0] for residual in residuals for switch in residual.atoms(Where)]
    linear = not any(part.has(Jet) for part in (*slopes.values(), *tests))
    block = Block.computing([*residuals, *slopes.values()])
    return Linearised(tuple(jets), len(residuals), tuple(slopes), block, linear)


def _linearised_equations(statement: Statement) -> Linearised:
    """With one input, the jets are every derivative of each unknown in turn, up to its order."""
    residuals = [equation.residual for equation in statement.equations]
    if statement.inputs > 1:
        return _linearised(residuals)
    unknowns = range(len(statement.unknowns))
    jets = [Jet(UNKNOWN, k, (j,)) for k in unknowns for j in range(statement.order(k) + 1)]
    return _linearised(residuals, jets)


def derive_reading(trial: Trial, wanted: Iterable[Orders]) -> Reading:
    orders = with_lower_orders(wanted)
    values = {
        Jet(UNKNOWN, k, own): derivative(expression, own)
        for own in orders
        for k, expression in enumerate(trial.expressions)
    }
    entries = {(u, jet): value.diff(jet) for u, value in values.items() for jet in jets_in(value)}
    channels = with_lower_orders([*orders, *(n.orders for _, n in entries if n.family == NETWORK)])
    neuron = derive_neuron(
        trial.statement.activation, Pass(channels, ()), False, False, False, False
    )
    block = Block.computing([*map(without_jets, values.values()), *entries.values()])
    return Reading(orders, channels, neuron, tuple(entries), block)


def _landmarks(statement: Statement) -> list[tuple[int, sp.Expr]]:
    """Functions of one input, with a root wherever a coefficient may switch, turn or peak.

    A piece's edge goes at each root. So no jump lies inside a piece, and a narrow pulse like
    exp(-(1e6 * (t - 1))**2) cannot fall between the points.
    """
    parts = [relation.residual for relation in (*statement.equations, *statement.conditions)]
    parts += [lowered(exactly(flux.value)) for flux in statement.fluxes]
    found = {
        (axes_in(mark)[0], mark)
        for part in parts
        for node in sp.preorder_traversal(part)
        for mark in _marks(node)
        if len(axes_in(mark)) == 1 and not mark.has(Jet)
    }
    return sorted(found, key=sp.default_sort_key)


def _marks(node: sp.Basic) -> Iterator[sp.Expr]:
    if isinstance(node, Where | sp.exp | sp.tanh | sp.erf | sp.erfc | sp.atan | sp.cosh):
        yield node.args[0]
    mild = node.is_Pow and node.exp.is_Integer and 0 < node.exp < SHARP_POWER
    if isinstance(node, sp.exp | sp.Pow) and not mild:
        yield from (part.diff(COORDINATES[axis]) for part in node.args for axis in axes_in(part))
