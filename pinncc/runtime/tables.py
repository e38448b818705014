"""A term's weight-independent values, computed by numpy and laid out in tiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pinncc.runtime.memory import Array, DType, address, aligned_zeros
from pinncc.runtime.model import Term
from pinncc.runtime.simd.target import TARGET

BLOCK = 48 * 512  # points whose temporaries numpy holds at once; a whole number of tiles


@dataclass(frozen=True, eq=False)
class Scaling:
    """The network's inputs are (x - centre) * scale."""

    centre: Array
    scale: Array

    @classmethod
    def of_box(cls, box: Any) -> "Scaling":
        """Maps it onto [-1, 1] along each axis."""
        low, high = np.transpose(box)
        return cls((low + high) / 2, 2 / (high - low))


@dataclass(frozen=True, eq=False)
class Table:
    constants: Array  # [constant][lane]
    columns: Array  # [tile][column][lane]; column 0 is each point's weight in the loss
    count: int  # points; the last tile is filled up with copies that have no weight

    @property
    def tiles(self) -> int:
        return len(self.columns)

    @property
    def addresses(self) -> tuple[int, int]:
        return address(self.constants), address(self.columns)


def table_entries(term: Term, points: Array, parameters: Array, scaling: Scaling) -> list[Any]:
    # A branch that is not chosen may be undefined; a loss that is not finite is reported later.
    with np.errstate(all="ignore"):
        return term.table(points, parameters, scaling.centre, scaling.scale)


def build_table(
    term: Term,
    points: Array,
    parameters: Array,
    scaling: Scaling,
    dtype: DType,
    weight: float = 0,
    lanes: int | None = None,
) -> Table:
    lanes, count = lanes or TARGET.tile_lanes(dtype.itemsize), points.shape[1]
    constants = aligned_zeros((term.constants, lanes), dtype)
    columns = aligned_zeros((-(-count // lanes), term.columns, lanes), dtype)
    for first in range(0, count, BLOCK):
        block = points[:, first : first + BLOCK]
        if spare := -block.shape[1] % lanes:
            block = np.concatenate([block, block[:, -1:].repeat(spare, axis=1)], axis=1)
        entries = table_entries(term, block.reshape(len(block), -1, lanes), parameters, scaling)
        with np.errstate(over="ignore"):
            for k, entry in enumerate([weight, *entries[term.constants :]]):
                columns[first // lanes : (first + BLOCK) // lanes, k] = entry
            constants[...] = np.array(entries[: term.constants])[:, None]
    if count % lanes:
        columns[-1, 0, count % lanes :] = 0
    return Table(constants, columns, count)


def run_on_table(
    routine: Any, term: Term, table: Table, weights: Array, per_point: int = 1
) -> Array:
    """Calls an `evaluate` or `jacobian` kernel. Returns [residual][tile][per_point][lane]."""
    dtype, lanes = table.columns.dtype, table.columns.shape[2]
    scratch = aligned_zeros((term.scratch, lanes), dtype)
    out = aligned_zeros((term.residuals, table.tiles, per_point, lanes), dtype)
    routine.entry(dtype)(
        address(weights), *table.addresses, address(scratch), table.tiles, address(out)
    )
    return out
