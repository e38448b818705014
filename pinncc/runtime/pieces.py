"""The functions that solutions are made of. Each gives derivatives of all unknowns at points."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pinncc.runtime.equations import Orders, Reading, Site
from pinncc.runtime.features import Features
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.tables import Scaling

BLOCK_NUMBERS = 2**16  # features times points, computed while in cache


@dataclass(frozen=True, eq=False)
class Part:
    """Pieces that share a formula and their hidden layers: the plain form of any surface.

    A piece's own variables are (x - origin) * scale. They are the network's inputs or, on
    windows, the fraction f.
    """

    features: Features
    boxes: Array  # [piece][axis][low, high]
    origins: Array  # [piece][axis]
    scales: Array
    weights: dict[tuple[int, bool], Array]  # [piece][feature], by (index, whether it is a scalar)
    is_windows: bool = False


class Surface(Protocol):
    @property
    def boxes(self) -> Array:
        """[piece][axis][low, high]."""

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        """[unknown][point], for points [axis][point]."""

    def parts(self, model: Model) -> list[Part]:
        """At any point, the first with a piece there counts."""


def _blocks(count: int, features: Features) -> Iterator[slice]:
    size = max(64, BLOCK_NUMBERS // features.count)
    return (slice(first, first + size) for first in range(0, count, size))


def window_basis(
    features: Mapping[Orders, Array], fraction: Array, order: int, derivative: int
) -> Array:
    """A derivative of f^order * feature(2 f - 1) by f, from Leibniz's rule; [point][feature]."""
    terms = (
        (
            math.comb(derivative, j)
            * math.perm(order, j)
            * 2.0 ** (derivative - j)
            * fraction ** (order - j)
        )[:, None]
        * features[(derivative - j,)]
        for j in range(min(order, derivative) + 1)
    )
    return np.asarray(sum(terms))


def taylor_basis(fraction: Array, terms: int, derivative: int) -> Array:
    """A derivative of 1, f, f^2, ...; [point][term]."""
    powers = np.arange(terms)
    return np.array([math.perm(k, derivative) for k in powers]) * fraction[:, None] ** (
        powers - derivative
    ).clip(0)


@dataclass(frozen=True, eq=False)
class Windows:
    """On each window, the trial solution of an initial-value problem of order k:

        u = Taylor polynomial of degree k - 1 in f  +  f^k N(2 f - 1),

    where f runs from 0 at its start to 1 at its end. Windows lie in ascending order, and may
    start at either side. Beyond them the function is NaN.
    """

    features: Features
    starts: Array
    ends: Array
    taylor: Array  # [window][unknown][term]
    weights: Array  # [window][unknown][feature]

    @cached_property
    def edges(self) -> Array:
        return np.append(np.minimum(self.starts, self.ends), max(self.starts[-1], self.ends[-1]))

    @property
    def boxes(self) -> Array:
        return np.stack([self.edges[:-1], self.edges[1:]], axis=1)[:, None]

    def parts(self, model: Model) -> list[Part]:
        """The scalars are each unknown's Taylor terms in turn."""
        terms = [(k, j) for k, (order,) in enumerate(model.equations.orders) for j in range(order)]
        weights = {(k, False): self.weights[:, k] for k in range(len(model.unknowns))}
        weights |= {(index, True): self.taylor[:, k, j, None] for index, (k, j) in enumerate(terms)}
        scaling = self.starts[:, None], 1 / (self.ends - self.starts)[:, None]
        return [Part(self.features, self.boxes, *scaling, weights, is_windows=True)]

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        [order], [x], reading = orders, points, model.reading(orders)
        own_orders = np.array(model.equations.orders)[:, 0]
        values = np.empty((len(own_orders), len(x)))
        for block in _blocks(len(x), self.features):
            window = np.searchsorted(self.edges[1:-1], x[block], side="right")
            length = self.ends[window] - self.starts[window]
            fraction = (x[block] - self.starts[window]) / length
            features = self.features.jets(reading, 2 * fraction[None] - 1)
            bases = {
                k: window_basis(features, fraction, k, order) for k in set(own_orders.tolist())
            }
            part = np.einsum(
                "put,pt->up",
                self.taylor[window],
                taylor_basis(fraction, self.taylor.shape[2], order),
            )
            for unknown, k in enumerate(own_orders):
                part[unknown] += np.einsum("pf,pf->p", self.weights[window, unknown], bases[k])
            values[:, block] = np.where(abs(fraction - 0.5) < 0.5001, part / length**order, np.nan)
        return values


@dataclass(frozen=True, eq=False)
class Patch:
    """The problem's own trial solution on one box, with an output layer of its own."""

    box: Array  # [axis][low, high]
    scaling: Scaling
    weights: Array  # as `OutputLayer` lays them out


@dataclass(frozen=True, eq=False)
class OutputLayer:
    """Which features each output reads. One read at a linked point has fewer inputs that vary,
    so it needs only the first few. A trainable scalar reads the constant."""

    model: Model
    features: Features

    @cached_property
    def columns(self) -> dict[tuple[int, bool], slice]:
        """By (index, whether it is a scalar)."""
        inputs, start, columns = len(self.model.variables), 0, {}
        for _, _, output, orders, site in self.model.readings[0].entries:
            if (output, orders is None) not in columns:
                few = math.ceil(2.5 * self.features.count ** (1 - len(site) / inputs))
                count = 1 if orders is None else min(self.features.count, few)
                columns[output, orders is None], start = slice(start, start + count), start + count
        return columns

    @property
    def size(self) -> int:
        return max(columns.stop for columns in self.columns.values())


class Sample:
    """The trial solution at some points of a patch, as an affine function of its weights."""

    def __init__(
        self,
        layer: OutputLayer,
        reading: Reading,
        parameters: Array,
        scaling: Scaling,
        points: Array,
    ) -> None:
        self.size, self.count = layer.size, points.shape[1]
        with np.errstate(all="ignore"):
            results = iter(reading.trial(points, parameters))
        self.offsets = {
            (k, orders): next(results)
            for orders in reading.orders
            for k in range(len(layer.model.unknowns))
        }
        self.terms: dict[tuple[int, Orders], list[tuple[slice, Any, Array]]] = {
            key: [] for key in self.offsets
        }
        passes: dict[Site, dict[Orders, Array]] = {}
        for (unknown, own, output, orders, site), factor in zip(
            reading.entries, results, strict=True
        ):
            columns = layer.columns[output, orders is None]
            if orders is None:
                self.terms[unknown, own].append((columns, factor, np.ones((self.count, 1))))
                continue
            if site not in passes:
                inputs = (points - scaling.centre[:, None]) * scaling.scale[:, None]
                inputs[[axis for axis, _ in site]] = 0  # a linked point: the middle of the patch
                passes[site] = layer.features.jets(reading, inputs, columns.stop - columns.start)
            factor = factor * math.prod(scaling.scale**orders)
            self.terms[unknown, own].append((columns, factor, passes[site][orders]))

    def value(self, unknown: int, orders: Orders, weights: Array) -> Array:
        parts = (
            factor * (features @ weights[columns])
            for columns, factor, features in self.terms[unknown, orders]
        )
        return np.asarray(sum(parts, self.offsets[unknown, orders] + np.zeros(self.count)))

    def values(self, weights: Array) -> Array:
        """[unknown][point]."""
        return np.array(
            [self.value(k, orders, weights) for k, orders in self.offsets if not any(orders)]
        )

    def matrix(self, combination: Sequence[tuple[int, Orders, Any]]) -> Array:
        """The derivative by the weights of a sum of (unknown, orders, coefficient)."""
        factors: dict[tuple[int, int], tuple[slice, Any, Array]] = {}
        for unknown, orders, coefficient in combination:
            for columns, factor, features in self.terms[unknown, orders]:
                before = factors.get((columns.start, id(features)), (columns, 0, features))[1]
                factors[columns.start, id(features)] = (
                    columns,
                    before + coefficient * factor,
                    features,
                )
        matrix = np.zeros((self.count, self.size))
        for columns, factor, features in factors.values():
            matrix[:, columns] += np.reshape(factor, (-1, 1)) * features
        return matrix


def nearest_box(boxes: Array, points: Array) -> Array:
    """The first box that holds each point; for a point in none, the nearest."""
    owner, waiting = np.zeros(points.shape[1], int), np.arange(points.shape[1])
    for number, box in enumerate(boxes if len(boxes) > 1 else []):
        remaining = points[:, waiting]
        inside = ((remaining >= box[:, :1]) & (remaining <= box[:, 1:])).all(axis=0)
        owner[waiting[inside]], waiting = number, waiting[~inside]
    if len(boxes) > 1 and len(waiting):
        lows, highs, rest = boxes[:, :, :1], boxes[:, :, 1:], points[:, waiting]
        owner[waiting] = (
            (np.maximum(lows - rest, rest - highs) / (highs - lows)).max(axis=1).argmin(axis=0)
        )
    return owner


@dataclass(frozen=True, eq=False)
class Patches:
    """The problem's trial solution, with N piecewise. `elsewhere` holds where no patch does."""

    features: Features
    patches: tuple[Patch, ...]
    elsewhere: Windows | None = None

    @property
    def boxes(self) -> Array:
        own = np.array([patch.box for patch in self.patches])
        if self.elsewhere is None:
            return own
        others = self.elsewhere.boxes
        return np.concatenate(
            [
                own,
                others[
                    (others < own.min()).any(axis=(1, 2)) | (others > own.max()).any(axis=(1, 2))
                ],
            ]
        )

    def parts(self, model: Model) -> list[Part]:
        rows = ((p.box, p.scaling.centre, p.scaling.scale, p.weights) for p in self.patches)
        boxes, centres, scales, table = map(np.array, zip(*rows, strict=True))
        columns = OutputLayer(model, self.features).columns
        own = Part(
            self.features, boxes, centres, scales, {k: table[:, c] for k, c in columns.items()}
        )
        return [own, *(self.elsewhere.parts(model) if self.elsewhere else [])]

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        layer, reading, unknowns = (
            OutputLayer(model, self.features),
            model.reading(orders),
            range(len(model.unknowns)),
        )
        boxes = np.array([patch.box for patch in self.patches])
        values, owner = np.empty((len(unknowns), points.shape[1])), nearest_box(boxes, points)
        if self.elsewhere is not None:
            beyond = (points[0] < boxes.min()) | (points[0] > boxes.max())
            values[:, beyond] = self.elsewhere.derivative(
                model, parameters, orders, points[:, beyond]
            )
            owner[beyond] = -1
        for number in np.unique(owner[owner >= 0]):
            patch, own = self.patches[number], np.flatnonzero(owner == number)
            for block in _blocks(len(own), self.features):
                sample = Sample(layer, reading, parameters, patch.scaling, points[:, own[block]])
                values[:, own[block]] = [sample.value(k, orders, patch.weights) for k in unknowns]
        return values
