"""Bands around the solution that is to be certified. They follow its own evaluation, step by
step, so they hold its rounding errors too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp

from pinncc import limits
from pinncc.bands.band import UNIT, Band, chosen, joined, total
from pinncc.bands.cells import Ceiling, Cells, Function, Setting, ceiling
from pinncc.bands.expressions import Scope
from pinncc.derive import layers
from pinncc.errors import NotCertified
from pinncc.runtime.features import Features
from pinncc.runtime.memory import Array
from pinncc.runtime.parts import Part, nearest_box
from pinncc.runtime.pieces import Windows
from pinncc.runtime.solution import Solution
from pinncc.solving.strategy import solve_windows
from pinncc.solving.task import Task
from pinncc.symbolic.functions import Where
from pinncc.symbolic.symbols import (
    COORDINATES,
    NETWORK,
    SCALAR,
    UNKNOWN,
    Jet,
    Orders,
    derivative,
    jets_in,
    with_lower_orders,
    without_jets,
)
from pinncc.trial.trial import Trial, build_trial, window_trials

REFERENCE_TOLERANCES = (1e-12, 1e-9, 1e-6)
MOST_WINDOWS = limits.CERTIFICATE_CELLS // 2


@lru_cache(maxsize=256)
def linear_parts(expression: sp.Expr, orders: Orders) -> tuple[sp.Expr, dict[Jet, sp.Expr]]:
    """A derivative of a trial solution: its offset, and its coefficient of each jet."""
    value = derivative(expression, orders)
    return without_jets(value), {jet: value.diff(jet) for jet in jets_in(value)}


def assembled(
    expression: sp.Expr, orders: Orders, scope: Scope, read: Callable[[Jet], Band]
) -> Band:
    offset, factors = linear_parts(expression, orders)
    parts = zip(factors, scope.all(factors.values()), strict=True)
    return total([*scope.all([offset]), *(factor * read(jet) for jet, factor in parts)])


@dataclass(frozen=True, eq=False)
class Subject:
    solution: Solution
    setting: Setting

    @cached_property
    def trial(self) -> Trial:
        return build_trial(self.setting.statement)

    @cached_property
    def edges(self) -> list[Array]:
        """Of the pieces, along each axis."""
        boxes = np.concatenate([[self.setting.domain.box], *(part.boxes for part in self._parts)])
        return [np.unique(ends) for ends in boxes.swapaxes(0, 1)]

    def cells(self, *more_edges: Array) -> Cells:
        """Each lies within one piece, and between the further edges of the first input."""
        first = np.unique(np.concatenate([self.edges[0], *more_edges]))
        return self.setting.cells([first, *self.edges[1:]])

    def solved_closely(self) -> tuple[Windows | None, str | None]:
        """With one input: a far more accurate solution, or what prevents it."""
        model, setting = self.solution.model, self.setting
        for tolerance in REFERENCE_TOLERANCES:
            task = Task(model, setting.parameters, tolerance, None, 0, setting.deadline)
            outcome = solve_windows(task, hidden=None)[0]
            setting.require_time()
            windows, close = outcome.surface, outcome.relative_error < 1e3 * tolerance
            if isinstance(windows, Windows) and close and len(windows.starts) < MOST_WINDOWS:
                return windows, None
        return None, outcome.failure or f"it takes over {MOST_WINDOWS:,} windows"

    def values(self, cells: Cells) -> Band:
        plain = (0,) * cells.basis.inputs
        unknowns = [Jet(UNKNOWN, k, plain) for k in range(len(self.solution.unknowns))]
        return cells.rows(self.jets(cells, unknowns))

    def distance(self, other: Function, edges: Array) -> Array:
        found = ceiling(lambda cells: self.values(cells) - other(cells), self.cells(edges))
        if found.bound == np.inf:
            raise NotCertified(f"the solution is not provably finite near {found.worst_place}")
        return found.bounds

    def rounding(self) -> float:
        """The exact value and the computed one both lie in a band."""
        return ceiling(
            lambda cells: Band.constant(cells.basis, 0, 2 * self.values(cells).radius), self.cells()
        ).bound

    def residual(self, expressions: Sequence[sp.Expr]) -> Ceiling:
        jets = jets_in(*expressions)

        def bands(cells: Cells) -> Band:
            known = dict(zip(jets, self.jets(cells, jets), strict=True))
            return cells.rows(cells.scope.given(known).all(expressions))

        return ceiling(bands, self.cells())

    @cached_property
    def _parts(self) -> list[Part]:
        return self.solution.surface.parts(self.solution.model)

    def jets(self, cells: Cells, wanted: Sequence[Jet]) -> list[Band]:
        """NaN on cells that no piece covers."""
        found = [Band.constant(cells.basis, np.nan)] * len(wanted)
        for part in reversed(self._parts):
            owners, middles = nearest_box(part.boxes, cells.middles), cells.middles.T
            covered = (middles.clip(*part.boxes[owners].transpose(2, 0, 1)) == middles).all(axis=1)
            pairs = zip(self._of_part(part, owners, cells, wanted), found, strict=True)
            found = [chosen(covered, *pair) for pair in pairs]
        return found

    def _features(
        self, features: Features, inputs: list[Band], wanted: Sequence[Jet], cells: Cells
    ) -> dict[Orders, Band]:
        """[feature][cell] in each channel, by the network's own inputs. Feature 0 is 1."""
        channels = with_lower_orders(jet.orders for jet in wanted)
        trip, one = layers.Pass(channels, ()), inputs[0].like(1)
        neuron = layers.derive_neuron(self.setting.statement.activation, trip, *[False] * 4)
        # An activation has no kink, so a switch only guards against overflow: any branch will do.
        activate = neuron.activate.mapped(lambda e: e.replace(Where, lambda _, __, low: low))
        start = {
            c: cells.rows([one.like(sum(c) == 1 == k) for k in c] if any(c) else inputs)
            for c in channels
        }
        jets = {c: joined([cells.rows([one.like(not any(c))]), start[c]]) for c in channels}
        for number, (matrix, biases) in enumerate(features.layers):
            weights = np.column_stack([biases, matrix])
            sums = {layers.product(c): jet.combined(weights) for c, jet in jets.items()}
            scope = Scope(cells.basis, sums | {layers.BIAS: one.like(0)})
            scope = scope.given(dict(zip(neuron.kept, scope.run(activate), strict=True)))
            for c, band in zip(channels, scope.run(neuron.forward), strict=True):
                band = band.widened(np.zeros((len(biases), len(cells))))
                if features.input_skip and number == 0:
                    band = total([band, *(start[c][axis] for axis in range(len(c)))])
                jets[c] = joined([jets[c][:1], band])
        return jets

    def _of_part(
        self, part: Part, owners: Array, cells: Cells, wanted: Sequence[Jet]
    ) -> list[Band]:
        origins, basis = part.origins[owners].T, cells.basis
        scales = [
            Band.constant(basis, scale, 2 * UNIT * abs(scale)) for scale in part.scales[owners].T
        ]
        inputs = [cells.offset(axis, origins[axis]) * scale for axis, scale in enumerate(scales)]
        trials, scope, stretches, outer = (
            self.trial.expressions,
            cells.scope,
            scales,
            scales[0].like(1),
        )
        if part.is_windows:
            trials, scope = (
                window_trials(self.setting.statement),
                Scope(basis, {COORDINATES[0]: inputs[0]}),
            )
            inputs, stretches, outer = [2 * inputs[0] - 1], [outer.like(2)], scales[0]
        forms = [(trials[jet.index], jet.orders) for jet in wanted]
        needed = [n for form in forms for n in linear_parts(*form)[1] if n.family == NETWORK]
        passes = {}
        for site in {jet.site for jet in needed}:
            own = list(inputs)
            for axis, _ in site:  # a linked point is the middle, up to rounding
                own[axis] = Band.constant(
                    basis, 0, 4 * UNIT * (1 + abs(origins[axis]) * scales[axis].size)
                )
            passes[site] = self._features(
                part.features, own, [n for n in needed if n.site == site], cells
            )

        def read(jet: Jet) -> Band:
            weights = part.weights[jet.index, jet.family == SCALAR][owners].T
            if jet.family == SCALAR:
                return Band.constant(basis, weights[0])
            band = passes[jet.site][jet.orders][: len(weights)].combined(weights[None])[0]
            for stretch, order in zip(stretches, jet.orders, strict=True):
                band = band * stretch**order
            return band

        return [
            assembled(trial, orders, scope, read) * outer ** sum(orders) for trial, orders in forms
        ]
