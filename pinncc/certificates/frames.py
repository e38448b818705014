"""Chooses the norm |S(t) e| in which Grönwall's inequality is applied. Nothing here is trusted:
a poor choice only gives a poor bound.

With Q' = A Q + Q A^T + I and S = Q^(-1/2), the one-sided constant of A is negative, however the
errors turn, shear or grow. Their growth shows in Q instead.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from pinncc import limits
from pinncc.bands.cells import Cells
from pinncc.runtime.memory import Array
from pinncc.solving.window_space import radau_nodes

STAGES = 11
MOST_STATES = 12  # Q costs their sixth power, so larger systems keep one fixed norm
DEEPEST = 16  # halvings of a cell
ALLOWED_LOSS = 0.003  # e-foldings that a step may waste

# Radau's nodes damp stiff modes.
_NODES = np.append(-1, radau_nodes(STAGES))
_CHECKS = np.array([-1, *(_NODES[1:] + _NODES[:-1]) / 2])
_FITTING = np.linalg.inv(chebyshev.chebvander(_NODES, STAGES))


def _table(places: Array, order: int) -> Array:
    """From values at the nodes to a derivative at these places."""
    return np.asarray(chebyshev.chebval(places, chebyshev.chebder(_FITTING, order)).T)


_SLOPES, _AT_CHECKS, _SLOPES_AT_CHECKS = _table(_NODES, 1), _table(_CHECKS, 0), _table(_CHECKS, 1)


@dataclass(frozen=True, eq=False)
class Frames:
    cells: Cells
    forward: Array  # Chebyshev series of S, [term][row][column][cell]
    backward: Array  # the same for about its inverse
    moving: Array  # [cell]: whether it follows Q


def _roots(ellipsoids: Array) -> tuple[Array, Array]:
    """Q^(-1/2) and Q^(1/2); NaN unless Q is positive."""
    values, vectors = np.linalg.eigh(np.nan_to_num(ellipsoids))
    lengths, turned = np.sqrt(values)[:, None], vectors.swapaxes(1, 2)
    return vectors / lengths @ turned, vectors * lengths @ turned


@cache
def _packing(size: int) -> tuple[tuple[Array, ...], Array]:
    """The upper triangle's indices, and the symmetric matrix of each of its entries."""
    upper = np.triu_indices(size)
    halves = np.eye(size)[upper[0], :, None] * np.eye(size)[upper[1], None]
    return upper, np.maximum(halves, halves.swapaxes(1, 2))


def _collocated(start: Array, slopes: Array, half: float) -> Array:
    """Q at the nodes, given A there."""
    (rows, columns), units = _packing(len(start))
    images = half * slopes[1:, None] @ units  # [stage][entry][row][column]
    matrix = _SLOPES[1:, None, 1:, None] * np.eye(len(units))[:, None]
    for k, image in enumerate(images):
        matrix[k, :, k] -= (image[:, rows, columns] + image[:, columns, rows]).T
    side = half * (rows == columns) - np.outer(_SLOPES[1:, 0], start[rows, columns])
    later = np.linalg.solve(matrix.reshape(side.size, -1), side.ravel())
    return np.concatenate([start[None], np.tensordot(later.reshape(side.shape), units, 1)])


def _step(start: Array, slopes: Array, half: float) -> Array | None:
    """Q at the nodes, unless the step is too long. `slopes` is A there, then at the checks."""
    unit, at_checks = np.eye(len(start)), half * slopes[len(_NODES) :]
    try:
        ellipsoids = _collocated(start, slopes[: len(_NODES)], half)
        forward, backward = _roots(ellipsoids)
        s, w = np.tensordot(_AT_CHECKS, forward, 1), np.tensordot(_AT_CHECKS, backward, 1)
        rate = (np.tensordot(_SLOPES_AT_CHECKS, forward, 1) + s @ at_checks) @ np.linalg.inv(s)
    except np.linalg.LinAlgError:
        return None
    loss = rate + rate.swapaxes(1, 2) + half * s @ s.swapaxes(1, 2)
    return ellipsoids if abs(loss).max() < ALLOWED_LOSS and abs(s @ w - unit).max() < 1e-5 else None


def choose_frames(cells: Cells, slopes: Array) -> Frames:
    """`slopes` is the Chebyshev series of A on each cell, in order: [term][row][column][cell]."""
    size, span = slopes.shape[1], cells.widths.sum()
    ellipsoid = np.eye(size) / (1 / span + abs(slopes[..., 0]).sum(axis=(0, 2)).max())
    boxes, found, moving = list[object](), [], list[bool]()
    for number, [(start, end)] in enumerate(cells.boxes):
        waiting = [(-1.0, 1.0, start, end)]
        while waiting:
            cells.setting.require_time()
            low, high, first, last = waiting.pop()
            step, places = None, low + (high - low) * (1 + np.append(_NODES, _CHECKS)) / 2
            if size <= MOST_STATES and len(boxes) < limits.CERTIFICATE_CELLS:
                table = chebyshev.chebvander(places, len(slopes) - 1)
                step = _step(
                    ellipsoid, np.tensordot(table, slopes[..., number], 1), abs(last - first) / 2
                )
                if step is None and high - low > 2.0**-DEEPEST:
                    middle, between = (low + high) / 2, (first + last) / 2
                    waiting += [(middle, high, between, last), (low, middle, first, between)]
                    continue
            moving.append(step is not None)
            step = np.array([ellipsoid] * len(_NODES)) if step is None else step
            ellipsoid = step[-1]
            boxes.append([(first, last)])
            found.append([np.tensordot(_FITTING, root, 1) for root in _roots(step)])
    forward, backward = np.moveaxis(np.array(found), 0, -1)
    return Frames(replace(cells, boxes=np.array(boxes)), forward, backward, np.array(moving))
