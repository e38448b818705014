"""A problem as `solve` sees it. Generated modules fill these in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pinncc.runtime.memory import Array
from pinncc.runtime.simd.kernel import Kernel

Orders: TypeAlias = tuple[int, ...]
Site: TypeAlias = tuple[tuple[int, float], ...]

NODES = 24  # that the kernel of an ODE evaluates at once; a whole number of tiles on any target


@dataclass(frozen=True, eq=False)
class Relation:
    """Equations, a condition or a flux."""

    function: Callable[[Any, Array, Sequence[Any]], list[Any]]
    jets: tuple[tuple[int, Orders, Site], ...]  # (unknown, orders, site) of each argument
    rows: int
    partials: tuple[tuple[int, int], ...]  # (row, jet) of each result after the rows
    linear: bool = True
    hard: bool = False  # the trial solution meets this condition for any weights
    on_boundary: tuple[int, ...] = ()  # the axes that cross the curved boundary it holds on
    axis: int = 0  # along which this flux is continuous

    @cached_property
    def sites(self) -> list[Site]:
        return list(dict.fromkeys(site for _, _, site in self.jets))

    def __call__(
        self, points: Any, parameters: Array, jets: Sequence[Any]
    ) -> tuple[list[Any], list[Any]]:
        with np.errstate(all="ignore"):
            results = self.function(points, parameters, jets)
        return results[: self.rows], results[self.rows :]


@dataclass(frozen=True, eq=False)
class Reading:
    """How to get some derivatives of the trial solution from the jets of any dense network."""

    activation: Callable[[Sequence[Any], Array], list[Any]]
    trial: Callable[[Array, Array], list[Any]]
    on_tiles: Kernel  # the activation again, compiled
    orders: tuple[Orders, ...]
    channels: tuple[Orders, ...]
    # (unknown, its orders, output, its orders, its site); a trainable scalar has no orders.
    entries: tuple[tuple[int, Orders, int, Orders | None, Site], ...]

    @cached_property
    def heads(self) -> dict[Site, tuple[int, ...]]:
        """The network's outputs that are read at each site."""
        read = {(site, output) for _, _, output, orders, site in self.entries if orders is not None}
        return {site: tuple(sorted(k for own, k in read if own == site)) for site, _ in read}


@dataclass(frozen=True, kw_only=True, eq=False)
class Equations:
    interior: Relation
    on_nodes: Kernel | None  # the same function, compiled; for one input only
    conditions: Sequence[Relation]
    fluxes: Sequence[Relation]
    landmarks: Callable[[Array, Array], list[Any]]
    landmark_axes: tuple[int, ...]
    orders: tuple[Orders, ...]  # [unknown][axis]
    own_trial: bool  # the user gave a phi or a lift
    hidden: tuple[int, ...] | None  # the user's widths, if a network was given
    input_skip: bool

    @cached_property
    def linear(self) -> bool:
        return all(relation.linear for relation in (self.interior, *self.conditions, *self.fluxes))
