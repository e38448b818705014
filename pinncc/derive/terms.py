"""Everything is a term: some expressions of the unknowns, on some set of points.

A term is split in two. What does not depend on the weights goes into a table, computed once per
point. The rest, with its derivatives by the network's jets, becomes a kernel.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import sympy as sp

from pinncc.derive.layers import COMBINED, Pass
from pinncc.symbolic.block import Block
from pinncc.symbolic.functions import Where, lowered
from pinncc.symbolic.symbols import (
    COORDINATES,
    NETWORK,
    SCALAR,
    Jet,
    Orders,
    Site,
    axes_in,
    jets_in,
    substituted,
    with_lower_orders,
    without_jets,
)
from pinncc.trial.trial import Trial

# How a term enters the loss. A term that is only evaluated does not.
Reduction = Literal["mean_square", "largest_square"] | None


@dataclass(frozen=True)
class Term:
    name: str
    title: str
    residuals: tuple[sp.Expr, ...]
    reduction: Reduction = None
    site: Site = ()  # its points lie where these inputs are fixed,
    on_boundary: tuple[int, ...] = ()  # or on the boundary of the region, which these axes cross


@dataclass(frozen=True)
class Probe:
    """One pass through the network, at the term's point or at a point linked to it."""

    site: Site
    trip: Pass

    @property
    def jets(self) -> list[Jet]:
        return [
            Jet(NETWORK, o, c, self.site) for o in self.trip.outputs for c in self.trip.channels
        ]


@dataclass(frozen=True)
class TermProgram:
    term: Term
    probes: tuple[Probe, ...]
    jets: tuple[Jet, ...]  # of each probe in turn, then the trainable scalars
    constants: tuple[sp.Symbol, ...]  # the same at every point
    columns: tuple[sp.Symbol, ...]
    table: Block  # the constants; each probe's inputs and mixing coefficients; the columns
    kernel: Block  # the residuals, then the partial derivatives
    partials: tuple[tuple[int, int], ...]  # (residual, jet) of each that is not zero


def centre(axis: int) -> sp.Symbol:
    return sp.Symbol(f"centre{axis}", real=True)


def scale(axis: int) -> sp.Symbol:
    """The network's input is (x - centre) * scale. Both are data, given at run time."""
    return sp.Symbol(f"scale{axis}", real=True)


class _Table:
    """Names each distinct expression that does not depend on the weights."""

    def __init__(self) -> None:
        self.constants: dict[sp.Expr, sp.Symbol] = {}
        self.columns: dict[sp.Expr, sp.Symbol] = {}

    def hoisted(self, node: sp.Expr) -> sp.Expr:
        if not node.free_symbols:
            return node
        if not node.has(Jet):
            entries, prefix = (self.columns, "col") if axes_in(node) else (self.constants, "const")
            return entries.setdefault(node, sp.Symbol(f"{prefix}{len(entries)}", real=True))
        if node.is_Add or node.is_Mul:
            fixed = node.func(*(part for part in node.args if not part.has(Jet)))
            return node.func(
                self.hoisted(fixed), *(self.hoisted(p) for p in node.args if p.has(Jet))
            )
        return node.func(*map(self.hoisted, node.args)) if node.args else node


def derive_term(term: Term, trial: Trial) -> TermProgram:
    residuals = [lowered(residual) for residual in term.residuals]
    # Each derivative of an unknown is an offset plus a linear form in the network's jets.
    whole = {u: substituted(u, trial.expressions) for u in jets_in(*residuals)}
    forms = {u: _linear_form(value) for u, value in whole.items()}
    probes, mixtures = _probes(residuals, forms, combine=term.reduction is not None)
    for site, mixture in mixtures.items():
        forms = {
            u: {n: c for n, c in form.items() if n not in mixture} for u, form in forms.items()
        }
        residuals[0] += Jet(NETWORK, next(iter(mixture)).index, COMBINED, site)

    table = _Table()
    named = {
        u: table.hoisted(without_jets(whole[u]))
        + sp.Add(*(table.hoisted(c) * n for n, c in form.items()))
        for u, form in forms.items()
    }
    residuals = [table.hoisted(residual) for residual in residuals]
    scalars = [jet for jet in jets_in(*named.values()) if jet.family == SCALAR]
    jets = (*(jet for probe in probes for jet in probe.jets), *scalars)
    partials = _partials(residuals, named, jets) if term.reduction else {}
    inputs = [
        entry
        for probe in probes
        for entry in (*_inputs(probe), *mixtures.get(probe.site, {}).values())
    ]
    return TermProgram(
        term,
        probes,
        jets,
        constants=tuple(table.constants.values()),
        columns=tuple(table.columns.values()),
        table=Block.computing([*table.constants, *inputs, *table.columns]),
        kernel=Block.computing([*residuals, *partials.values()], named),
        partials=tuple(partials),
    )


def _linear_form(value: sp.Expr) -> dict[Jet, sp.Expr]:
    """The coefficient of each jet, once jets are taken by the network's own inputs."""
    slopes = ((jet, value.diff(jet)) for jet in jets_in(value))
    return {
        jet: slope * sp.Mul(*(scale(axis) ** order for axis, order in enumerate(jet.orders)))
        for jet, slope in slopes
        if slope != 0
    }


def _inputs(probe: Probe) -> list[sp.Expr]:
    fixed, axes = dict(probe.site), range(probe.trip.inputs)
    return [(fixed.get(axis, COORDINATES[axis]) - centre(axis)) * scale(axis) for axis in axes]


def _probes(
    residuals: Sequence[sp.Expr], forms: Mapping[Jet, Mapping[Jet, sp.Expr]], combine: bool
) -> tuple[tuple[Probe, ...], dict[Site, dict[Jet, sp.Expr]]]:
    """A pass for each site, and the coefficients of the jets that each merges into one channel."""
    needed = jets_in(*(jet for form in forms.values() for jet in form if jet.family == NETWORK))
    probes, mixtures = [], {}
    for site in sorted({jet.site for jet in needed}, key=lambda site: (len(site), str(site))):
        jets = [jet for jet in needed if jet.site == site]
        outputs = tuple(sorted({jet.index for jet in jets}))
        orders = with_lower_orders(jet.orders for jet in jets)
        combined: tuple[Orders, ...] = ()
        if combine and len(residuals) == len(outputs) == 1:
            mixture = _mixture(residuals[0], forms, jets)
            if len(mixture) > 1:
                mixtures[site], combined = mixture, tuple(jet.orders for jet in mixture)
        probes.append(
            Probe(site, Pass(tuple(o for o in orders if o not in combined), outputs, combined))
        )
    return tuple(probes), mixtures


def _mixture(
    residual: sp.Expr, forms: Mapping[Jet, Mapping[Jet, sp.Expr]], jets: Sequence[Jet]
) -> dict[Jet, sp.Expr]:
    """The jets that no other is built from and that enter linearly, with their coefficients."""
    mixture = {}
    for jet in jets:
        if any(jet.orders in with_lower_orders([other.orders]) for other in jets if other != jet):
            continue
        slopes = {u: residual.diff(u) for u, form in forms.items() if jet in form}
        linear = all(
            not slope.has(Jet) and not _switches_on(residual, u) for u, slope in slopes.items()
        )
        if linear:
            mixture[jet] = sp.Add(*(slope * forms[u][jet] for u, slope in slopes.items()))
    return mixture


def _switches_on(residual: sp.Expr, jet: Jet) -> bool:
    return any(switch.args[0].has(jet) for switch in residual.atoms(Where))


def _partials(
    residuals: Sequence[sp.Expr], named: Mapping[Jet, sp.Expr], jets: Sequence[Jet]
) -> dict[tuple[int, int], sp.Expr]:
    """The chain rule, through the derivatives of the unknowns to the network's jets."""
    partials: dict[tuple[int, int], sp.Expr] = {}
    for row, residual in enumerate(residuals):
        for middle in jets_in(residual):
            slope, value = power_rule(residual.diff(middle)), named.get(middle, middle)
            for jet in jets_in(value):
                at = row, jets.index(jet)
                partials[at] = partials.get(at, 0) + slope * value.diff(jet)
    return {at: partials[at] for at in sorted(partials) if partials[at] != 0}


def power_rule(slope: sp.Expr) -> sp.Expr:
    """sympy differentiates u**p to p * u**p / u, which is NaN at u = 0."""
    symbolic = any(not power.exp.is_number for power in slope.atoms(sp.Pow))
    return sp.powsimp(slope, deep=True, combine="exp") if symbolic else slope
