"""The functions that solutions are made of. Each gives derivatives of all unknowns at points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from pinncc.runtime.equations import Orders, Reading, Site
from pinncc.runtime.features import Features
from pinncc.runtime.memory import Array
from pinncc.runtime.model import Model
from pinncc.runtime.parts import Part, evaluated
from pinncc.runtime.tables import Scaling


class Surface(Protocol):
    @property
    def boxes(self) -> Array:
        """[piece][axis][low, high]."""

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        """[unknown][point], for points [axis][point]."""

    def parts(self, model: Model) -> list[Part]:
        """At any point, the first with a piece there counts."""


class _Piecewise:
    __match_args__: ClassVar[tuple[str, ...]]
    _parts: list[Part] | None = None

    def parts(self, model: Model) -> list[Part]:
        raise NotImplementedError

    def derivative(self, model: Model, parameters: Array, orders: Orders, points: Array) -> Array:
        parts = vars(self)["_parts"] = self._parts or self.parts(model)
        return evaluated(parts, model, parameters, orders, points)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached, which has to be aligned in memory."""
        return type(self), tuple(map(vars(self).get, self.__match_args__))


@dataclass(frozen=True, eq=False)
class Windows(_Piecewise):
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
        self.size, self.count, self.plain = layer.size, points.shape[1], reading.orders[0]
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


@dataclass(frozen=True, eq=False)
class Patches(_Piecewise):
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
