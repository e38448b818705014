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
from pinncc.runtime.pieces import OutputLayer, Patches, Windows, nearest_box
from pinncc.runtime.solution import Solution
from pinncc.runtime.trained import Trained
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
from pinncc.trial.trial import Trial, build_trial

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
        surface, box = self.solution.surface, np.array(self.setting.domain.box)
        if isinstance(surface, Trained):
            return list(box)
        return [
            np.unique([*ends, *surface.boxes[:, axis].ravel()]) for axis, ends in enumerate(box)
        ]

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

    def residual(self, expressions: Sequence[sp.Expr]) -> Ceiling:
        jets = jets_in(*expressions)

        def bands(cells: Cells) -> Band:
            known = dict(zip(jets, self.jets(cells, jets), strict=True))
            return cells.rows(cells.scope.given(known).all(expressions))

        return ceiling(bands, self.cells())

    def jets(self, cells: Cells, wanted: Sequence[Jet]) -> list[Band]:
        """NaN on cells that no piece covers."""
        surface = self.solution.surface
        if isinstance(surface, Windows):
            return self._of_windows(surface, cells, wanted)
        if isinstance(surface, Trained):
            return self._of_trained(surface, cells, wanted)
        assert isinstance(surface, Patches)
        return self._of_patches(surface, cells, wanted)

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

    def _of_windows(self, windows: Windows, cells: Cells, wanted: Sequence[Jet]) -> list[Band]:
        [middles] = cells.middles
        own = np.searchsorted(windows.edges[1:-1], middles)
        beyond = np.where((middles < windows.edges[0]) | (middles > windows.edges[-1]), np.nan, 0)
        unit = 1 / (windows.ends - windows.starts)[own]
        unit = Band.constant(cells.basis, unit, 2 * UNIT * abs(unit))
        fraction = cells.offset(0, windows.starts[own]) * unit
        features = self._features(windows.features, [2 * fraction - 1], wanted, cells)
        f, scope, found = COORDINATES[0], Scope(cells.basis, {COORDINATES[0]: fraction}), []
        for k, orders in ((jet.index, jet.orders) for jet in wanted):

            def read(jet: Jet, k: int = k) -> Band:
                if jet.family == SCALAR:
                    return fraction.like(windows.taylor[own, k, jet.index])
                weights = windows.weights[own, k].T[None] * 2.0 ** sum(jet.orders)
                return features[jet.orders].combined(weights)[0]

            order = self.setting.statement.order(k)
            terms = [Jet(SCALAR, j, (0,), ((0, sp.S.Zero),)) * f**j for j in range(order)]
            trial = sp.Add(*terms, f**order * Jet(NETWORK, 0, (0,)))
            found.append(
                (assembled(trial, orders, scope, read) * unit ** sum(orders)).widened(beyond)
            )
        return found

    def _of_trained(self, trained: Trained, cells: Cells, wanted: Sequence[Jet]) -> list[Band]:
        (*hidden, (matrix, biases)), scalars = self.solution.model.layout.unpacked(trained.weights)
        features = Features(tuple(hidden), self.setting.statement.input_skip)

        def weights(jet: Jet) -> Array:
            if jet.family == SCALAR:
                return np.asarray(scalars[jet.index, None])
            return np.append(biases[jet.index], matrix[jet.index])

        scaling = trained.scaling.centre, trained.scaling.scale
        return self._of_trial(features, *scaling, weights, cells, wanted)

    def _of_patches(self, surface: Patches, cells: Cells, wanted: Sequence[Jet]) -> list[Band]:
        boxes = np.array([patch.box for patch in surface.patches])
        owners = nearest_box(boxes, cells.middles)
        own = [surface.patches[k] for k in owners]
        columns = OutputLayer(self.solution.model, surface.features).columns
        table = np.transpose([patch.weights for patch in own])
        bands = self._of_trial(
            surface.features,
            np.transpose([patch.scaling.centre for patch in own]),
            np.transpose([patch.scaling.scale for patch in own]),
            lambda jet: table[columns[jet.index, jet.family == SCALAR]],
            cells,
            wanted,
        )
        covered = (cells.middles.T.clip(*boxes[owners].transpose(2, 0, 1)) == cells.middles.T).all(
            1
        )
        others = [bands[0].like(np.nan)] * len(bands)
        if surface.elsewhere is not None:
            others = self._of_windows(surface.elsewhere, cells, wanted)
        return [chosen(covered, *pair) for pair in zip(bands, others, strict=True)]

    def _of_trial(
        self,
        features: Features,
        centre: Array,
        scale: Array,
        weights: Callable[[Jet], Array],
        cells: Cells,
        wanted: Sequence[Jet],
    ) -> list[Band]:
        """The problem's own trial solution. The data may have a last axis for the cells."""
        trials = [(self.trial.expressions[jet.index], jet.orders) for jet in wanted]
        needed = [n for trial in trials for n in linear_parts(*trial)[1] if n.family == NETWORK]
        passes = {}
        for site in {jet.site for jet in needed}:
            inputs = [  # a linked point is the middle, up to rounding
                Band.constant(cells.basis, 0, 4 * UNIT * (1 + abs(centre[axis]) * scale[axis]))
                if axis in dict(site)
                else cells.offset(axis, centre[axis]) * scale[axis]
                for axis in range(cells.basis.inputs)
            ]
            passes[site] = self._features(
                features, inputs, [n for n in needed if n.site == site], cells
            )

        def read(jet: Jet) -> Band:
            own = weights(jet)
            if jet.family == SCALAR:
                return Band.constant(cells.basis, own[0])
            band = passes[jet.site][jet.orders][: len(own)].combined(own[None])[0]
            for axis, order in enumerate(jet.orders):
                band = band * band.like(scale[axis]) ** order
            return band

        return [assembled(*trial, cells.scope, read) for trial in trials]
