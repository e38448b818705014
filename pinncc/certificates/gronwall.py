"""Grönwall's inequality in a moving norm, from the initial place towards one end.

With v the curve, A a polynomial near G_y along it, and e = v - y: e' = A e + s. While y stays in a
tube, s is the defect of v plus (G_y - A) e. docs/certificates.md derives the bound on N = |S e|.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from pinncc.bands.band import UNDERFLOW, UNIT, UP, Band, joined
from pinncc.bands.cells import Cells, subdivided
from pinncc.certificates.first_order import Curve
from pinncc.certificates.frames import Frames, choose_frames
from pinncc.errors import NotCertified
from pinncc.runtime.memory import Array

TUBE_MARGIN, TUBE_TRIES = 1.5, 4
SLIGHT = 1e-15  # a cell may add this much relative error through the radius of its defect


@dataclass(frozen=True, eq=False)
class Leg:
    cells: Cells
    errors: Array  # [state][cell]
    growth: float  # the integral of kappa where that is positive


def _length(vectors: Array) -> Array:
    return np.asarray(np.sqrt((vectors**2).sum(axis=0)) * UP + 1e-150)


def _operator_norm(sizes: Array) -> Array:
    """Of matrices [row][column][cell], from the sizes of their entries."""
    return np.asarray(np.sqrt(sizes.sum(axis=0).max(axis=0) * sizes.sum(axis=1).max(axis=0)) * UP)


@dataclass(frozen=True, eq=False)
class _Norm:
    """The frames as bands. They act on states that are divided by `scales`."""

    curve: Curve
    frames: Frames
    scales: Array  # powers of two

    @cached_property
    def forward(self) -> Band:
        series = self.frames.forward
        return Band(self.frames.cells.basis, series, np.zeros(series.shape[1:]))

    @cached_property
    def backward(self) -> Band:
        """The true inverse, by a Newton step and then Neumann's series."""
        s, unit = self.forward, np.eye(len(self.scales))[..., None]
        rough = replace(s, centre=self.frames.backward)
        close = replace(rough - rough @ (s @ rough - unit), radius=s.radius)
        gap = _operator_norm((s @ close - unit).size)
        excess = np.where(gap < 0.5, 2 * gap, np.inf)
        return close.widened(_length(close.size.swapaxes(0, 1))[:, None] * excess)

    @cached_property
    def turning(self) -> Band:
        """S', by the distance from the initial place."""
        series, cells = self.frames.forward, self.frames.cells
        rounding = 2 * len(series) ** 3 * UNIT * abs(series[1:]).sum(axis=0)
        blur = (cells.widths[:, 0] / np.ptp(cells.boxes[:, 0], axis=1) - 1) + 4 * UNIT
        unit = Band.constant(cells.basis, 2 / cells.widths[:, 0], 8 * blur / cells.widths[:, 0])
        return Band(cells.basis, chebyshev.chebder(series), rounding) * unit

    def excess(self, slopes: Band) -> Array:
        """Above the eigenvalues of sym((S' + S A) S^-1) + S S^T / 2, which Q's equation makes 0."""
        s = self.forward
        rate = (self.turning + s @ slopes) @ self.backward
        rest = (rate + rate.swapped() + (s @ s.swapped()) * self.frames.moving) * 0.5
        diagonal = np.eye(len(self.scales), dtype=bool)[..., None]
        discs = np.where(diagonal, rest.upper, rest.size).sum(axis=1).max(axis=0)
        return np.asarray(discs + (UP - 1) * rest.size.sum(axis=1).max(axis=0))

    @property
    def damping(self) -> Array:
        """Below the eigenvalues of S S^T / 2, where that was added."""
        return np.asarray(self.frames.moving / _operator_norm(self.backward.size) ** 2 / (2 * UP))

    def scaled(self, vectors: Band) -> Band:
        return vectors * (1 / self.scales[:, None])


def _applied(matrices: Band, vectors: Band) -> Array:
    return _length((matrices @ vectors[:, None]).size[:, 0])


def _resolved(curve: Curve, cells: Cells, scales: Array) -> Cells:
    """Halves cells until the radius of the defect is no longer what counts; keeps their order."""
    noise, span = cells.noise(curve.defects), cells.widths.sum()
    first, direction = cells.boxes[0, 0, 0], np.sign(np.diff(cells.boxes[0, 0]))
    reaches = abs(cells.boxes[:-1, 0, 1] - first)

    def examine(batch: Cells) -> tuple[Array, Array]:
        defects, [widths] = curve.defects(batch), batch.widths.T
        floor = noise[:, np.searchsorted(reaches, abs(batch.middles[0] - first))]
        floor = np.maximum(floor, SLIGHT * scales[:, None] / np.sqrt(span * widths))
        return defects.size, ~(defects.radius <= defects.norm + floor).all(axis=0)

    cells, sizes = subdivided(cells, examine)
    order = np.argsort(direction * cells.middles[0])
    if not (finite := np.isfinite(sizes.sum(axis=0))[order]).all():
        raise NotCertified(
            f"the equations are singular or undefined near {cells[order].place(finite.argmin())}"
        )
    return cells[order]


def _flow(rate: Array, source: Array, widths: Array) -> tuple[Array, Array]:
    """Over a cell, x' <= rate x + source takes x to at most factor * x + addend."""
    exponent = rate * widths * np.where(rate > 0, UP, 1 / UP)
    mean = np.where(abs(exponent) > 1e-200, np.expm1(exponent) / exponent, 1)
    return np.exp(exponent) * UP, source * widths * mean * UP


def _carried(
    gains: Array, jumps: Array, plain: tuple[Array, ...], squared: tuple[Array, ...]
) -> Array:
    """The largest N on each cell, by the better of the flows of N and N^2. Both are monotone."""
    size, peaks = 0.0, []
    for gain, jump, a, b, c, d in np.array([gains, jumps, *plain, *squared]).T.tolist():
        start = (gain * size + jump) * UP
        ends = a * start + b, math.sqrt(c * start * start + d)
        size = min((end * UP for end in ends if end == end), default=math.inf)
        peaks.append(max(size, start))
    return np.array(peaks)


def _scales(sizes: Array) -> Array:
    """Powers of two. A state that stays 0 takes the largest."""
    fallback = sizes.max() if sizes.max() > 1e-100 else 1.0
    return np.asarray(2.0 ** np.round(np.log2(np.where(sizes > 1e-100, sizes, fallback))))


def _links(norm: _Norm, states: Band) -> tuple[Array, Array]:
    """Where a cell begins, N is multiplied by a gain, and grows by any jump of the curve."""
    cells, entry = norm.frames.cells, norm.forward.at_end(-1)
    initial = cells[:1].rows(cells.scope.all(norm.curve.system.initial))
    before = joined([initial.swapped(), states.at_end(1).swapped()[:-1]]).swapped()
    new_piece = np.diff(norm.curve.polynomials.pieces(cells.middles[0]), prepend=-1) != 0
    jumps = _applied(entry, norm.scaled(states.at_end(-1) - before)) * new_piece
    handover = entry[:, :, 1:] @ norm.backward.at_end(1)[:, :, :-1]
    return np.append(1, _operator_norm(handover.size)), jumps


def bound_leg(curve: Curve, cells: Cells) -> Leg:
    """`cells` run in order from the initial place, each oriented that way."""
    system, direction = curve.system, np.sign(np.diff(cells.boxes[0, 0]))
    scales = _scales(curve.states(cells).norm.max(axis=1))
    scaling = (direction * scales / scales[:, None])[..., None]
    cells = _resolved(curve, cells, scales)
    slopes = system.slopes(cells, curve.states(cells)) * scaling
    norm = _Norm(curve, choose_frames(cells, np.nan_to_num(slopes.centre)), scales)

    cells = norm.frames.cells
    states, defects, [widths] = (
        curve.states(cells),
        norm.scaled(curve.defects(cells)),
        cells.widths.T,
    )
    slopes = system.slopes(cells, states) * scaling
    slopes = Band(cells.basis, np.nan_to_num(slopes.centre), np.zeros_like(slopes.radius))
    links, excess, damping = _links(norm, states), norm.excess(slopes), norm.damping
    reach = _length(norm.backward.size.swapaxes(0, 1))
    tube = np.zeros_like(reach)
    for _ in range(1 + TUBE_TRIES):
        cells.setting.require_time()
        wide = system.slopes(cells, states.widened(tube * scales[:, None])) * scaling
        source = defects.widened(((wide - slopes).size * tube).sum(axis=1) if tube.any() else 0)
        squares = np.where(norm.frames.moving, 2 * _length(source.size) ** 2, np.inf)
        errors = (
            UP
            * reach
            * _carried(
                *links,
                _flow(excess - damping, _applied(norm.forward, source), widths),
                _flow(2 * excess - damping, squares, widths),
            )
        )
        if (inside := (errors < tube).all(axis=0)).all():
            growth = float((excess - damping).clip(0) @ widths) * UP
            return Leg(cells, errors * scales[:, None], growth)
        tube = TUBE_MARGIN * errors + UNDERFLOW
    raise NotCertified(
        f"no tube holds the true solution past {cells.place(inside.argmin())}: the equations are "
        "not Lipschitz there, or amplify errors too much"
    )
