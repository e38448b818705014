"""What a generated module hands to the runtime."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pinncc.errors import UsageError
from pinncc.names import position
from pinncc.runtime import reductions
from pinncc.runtime.cuda.linking import DeviceFunction
from pinncc.runtime.domain import Domain
from pinncc.runtime.equations import Equations, Orders, Reading
from pinncc.runtime.extensions import extension
from pinncc.runtime.layout import Layout
from pinncc.runtime.memory import Array
from pinncc.runtime.options import real
from pinncc.runtime.simd.kernel import Kernel
from pinncc.runtime.simd.tile import accumulate_by_point


@dataclass(frozen=True, kw_only=True, eq=False)
class Term:
    """Residuals on a set of points. Sizes count tiles."""

    table: Callable[[Array, Array, Array, Array], list[Any]]
    forward: Kernel
    backward: Kernel | None = None
    reduction: Kernel | None = None
    site: Mapping[int, float] = field(default_factory=dict)
    on_boundary: tuple[int, ...] = ()  # the axes that cross the curved boundary it lies on
    residuals: int
    jets: int
    channels: int  # summed over the passes through the network; the cost of a point
    constants: int
    columns: int
    scratch: int

    @property
    def is_peak(self) -> bool:
        return self.reduction is reductions.largest_square

    @property
    def is_interior(self) -> bool:
        return not (self.site or self.on_boundary)

    def _bound(self, routine: Kernel, **names: Any) -> Kernel:
        sizes = {"RESIDUALS": self.residuals, "JETS": self.jets, "COLUMNS": self.columns}
        return routine.bind(forward=self.forward, backward=self.backward, **sizes, **names)

    def reducer(self, loss_index: int) -> Kernel:
        assert self.reduction is not None
        return self._bound(self.reduction, LOSS=loss_index)

    @cached_property
    def evaluator(self) -> Kernel:
        return self._bound(reductions.evaluate)

    def jacobian(self, weights: int) -> Kernel:
        """The training kernels again, with the sums over points left undone."""
        by_point = {"accumulate": accumulate_by_point, "add_outer": reductions.add_outer_by_point}
        return self._bound(reductions.jacobian, WEIGHTS=weights, **by_point)


@dataclass(frozen=True, kw_only=True)
class LossFunction:
    terms: tuple[Term, ...]  # the equations come first
    gradient: Kernel
    combine: Kernel
    adam: Kernel
    cuda_gradient: DeviceFunction


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    module: str
    tree: Mapping[str, Any]
    description: tuple[tuple[str, str], ...]
    verdict: str
    variables: tuple[str, ...]
    unknowns: tuple[str, ...]
    parameters: tuple[str, ...]
    defaults: tuple[float, ...]
    domain: Domain
    layout: Layout
    loss: LossFunction
    derivatives: dict[Orders, Term]
    exact: Callable[[Array, Array], list[Any]]
    exact_unknowns: tuple[int, ...]
    equations: Equations
    readings: list[Reading]  # the first has every derivative that the problem names

    def parameter_values(
        self, given: Mapping[Any, Any] | None, defaults: Array | None = None
    ) -> Array:
        if not isinstance(given, Mapping | None):
            raise UsageError(f'parameters must be a dict like {{"r": 2.0}}, not {given!r}')
        values = np.array(self.defaults if defaults is None else defaults, float)
        for key, value in (given or {}).items():
            index = position(key, self.parameters, "parameter")
            values[index] = real(value, f"the value of {self.parameters[index]}")
        return values

    def derivative(self, orders: Orders) -> Term:
        if orders not in self.derivatives:
            self.derivatives.update(extension(self.tree, orders).DERIVATIVES)
        return self.derivatives[orders]

    def reading(self, orders: Orders) -> Reading:
        """The smallest that has this derivative."""
        if not any(orders in reading.orders for reading in self.readings):
            self.readings.extend(extension(self.tree, orders).READINGS)
        return min((r for r in self.readings if orders in r.orders), key=lambda r: len(r.orders))

    @cached_property
    def regularised_loss(self) -> LossFunction:
        loss: LossFunction = extension(self.tree, None).LOSS_FUNCTION
        return loss
