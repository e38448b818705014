"""Certificates for linear elliptic and parabolic problems with Dirichlet data.

If w >= 0 and L w <= -1, then any function's error is at most sup w times its residual, plus its
error on the boundary.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from pinncc.bands.band import UP, Band
from pinncc.bands.cells import Cells, Setting, ceiling
from pinncc.bands.polynomials import Polynomials
from pinncc.certificates.certificate import Certificate, Figure
from pinncc.certificates.collocation import Family, Sheets, Splines, least_squares
from pinncc.certificates.operators import Operator, Signs, largest, read_operator, verify_signs
from pinncc.certificates.subject import Subject, assembled, linear_parts
from pinncc.errors import NotCertified
from pinncc.intervals.smoothness import is_smooth
from pinncc.runtime.memory import Array
from pinncc.runtime.pieces import Windows
from pinncc.symbolic.symbols import NETWORK, Jet, substituted, with_lower_orders
from pinncc.trial.trial import build_trial

BARRIER_DEGREES, CORRECTION_DEGREES = (8, 16, 32), (20, 32, 48)
MOST_PIECES = 150
SMALL = 0.05  # of the correction: a remainder that is not worth more work


@dataclass(frozen=True, eq=False)
class _Function:
    """A trial solution with a polynomial in place of the network."""

    trial: sp.Expr
    polynomials: Polynomials
    operator: Operator

    def _bands(self, cells: Cells, expression: sp.Expr) -> Band:
        plain = (0,) * cells.basis.inputs
        wanted = with_lower_orders(jet.orders for jet in linear_parts(expression, plain)[1])
        jets = self.polynomials.jets(cells, list(wanted))
        return cells.rows([assembled(expression, plain, cells.scope, lambda n: jets[n.orders][0])])

    def values(self, cells: Cells) -> Band:
        return self._bands(cells, self.trial)

    def residual(self, cells: Cells) -> Band:
        return self._bands(cells, substituted(self.operator.residual, [self.trial]))

    def cells(self, setting: Setting) -> Cells:
        return setting.cells(self.polynomials.edges)


def _families(subject: Subject, degrees: tuple[int, ...]) -> Iterator[Family]:
    box = np.array(subject.setting.domain.box)
    if len(box) == 2:
        yield from (Sheets(box, degree) for degree in degrees)
        return
    windows, _ = subject.solved_closely()
    edges = np.linspace(box[0, 0], box[0, 1], 9) if windows is None else windows.edges
    yield Splines(np.append(edges[: -1 : math.ceil(len(edges) / MOST_PIECES)], edges[-1]))


def _barrier(subject: Subject, operator: Operator, signs: Signs) -> float:
    """The C with |e| <= C sup |L e| for any e that is 0 on the boundary."""
    setting, plain = subject.setting, Jet(NETWORK, 0, (0,) * subject.setting.statement.inputs)
    zeros = dict.fromkeys(operator.data, sp.S.Zero)
    for family in _families(subject, BARRIER_DEGREES):
        weights, missed = least_squares(
            setting, family, operator.coefficients, -sp.S.One, zeros, 0.3
        )
        if missed < 0.3:
            break
    w = _Function(plain, family.polynomials(weights), replace(operator, source=sp.S.Zero))
    cells = w.cells(setting)
    high = ceiling(w.values, cells, signed=True).bound
    lift = max(0.0, ceiling(lambda c: -w.values(c), cells, abs(high) / 50, signed=True).bound)
    found = ceiling(w.residual, cells, signed=True)
    descent = -found.bound / UP - signs.reaction * lift * UP  # of w + lift, which is not negative
    if not descent > 0:
        raise NotCertified(f"no barrier w with L w < 0 was verified near {found.worst_place}")
    return (high + lift) / descent * UP


def _form(setting: Setting) -> sp.Expr:
    """On a curved boundary the data must be built in; on a box the mismatch can be bounded."""
    statement = setting.statement
    if not statement.levels:
        return Jet(NETWORK, 0, (0,) * statement.inputs)
    if not all(is_smooth(level, statement.space, 2) for level in statement.space.levels):
        raise NotCertified("the region's inequalities are not provably smooth")
    trial = build_trial(replace(statement, phi=(None,), lift=(None,), soft=False))
    if trial.penalties:
        raise NotCertified(f"the boundary condition is out of scope: {trial.penalties[0].reason}")
    return trial.expressions[0]


def _corrected(subject: Subject, operator: Operator, constant: float) -> tuple[_Function, float]:
    """A function v near the true solution, and a guess of its distance from the subject."""
    setting, trial, found = subject.setting, _form(subject.setting), []
    plain = (0,) * setting.statement.inputs
    offset, factors = linear_parts(substituted(operator.residual, [trial]), plain)
    coefficients = {jet.orders: factor for jet, factor in factors.items()}
    data = {site: value for site, value in operator.data.items() if site}
    for family in _families(subject, CORRECTION_DEGREES):
        setting.require_time()
        weights, missed = least_squares(setting, family, coefficients, -offset, data, 30)
        v, points = _Function(trial, family.polynomials(weights), operator), family.points(setting)
        points = points[:, :: 1 + points.shape[1] // 200]
        probes = Cells(setting, np.repeat(points.T[..., None], 2, axis=2))
        distance = np.nanmax(abs(v.values(probes).centre[0] - subject.solution(*points)))
        found.append((missed, v, distance))
        if constant * missed < SMALL * distance:
            break
    return min(found, key=lambda attempt: attempt[0])[1:]


def _mismatch(setting: Setting, operator: Operator, v: _Function, enough: float) -> float:
    worst = 0.0
    for site, value in operator.data.items():
        for axis, at in site:
            edges: list[Array] = list(v.polynomials.edges)
            edges[axis] = np.full(2, float(at))

            def gap(cells: Cells, value: sp.Expr = value) -> Band:
                return v.values(cells) - cells.scope.all([value])[0]

            worst = max(worst, ceiling(gap, setting.cells(edges), enough).bound)
    return worst


def certify_by_barrier(subject: Subject) -> Certificate:
    setting, [name, *_] = subject.setting, subject.solution.unknowns
    operator = read_operator(setting, subject.solution.model.equations.interior.linear)
    signs = verify_signs(setting, operator)
    constant = _barrier(subject, operator, signs)
    v, guess = _corrected(subject, operator, constant)
    defect = ceiling(v.residual, v.cells(setting), SMALL * guess / constant)
    mismatch = _mismatch(setting, operator, v, SMALL * guess)
    remainder = (constant * (defect.bound + signs.reaction * mismatch) + mismatch) * UP
    if not remainder < np.inf:
        place = "on the boundary" if defect.bound < np.inf else f"near {defect.worst_place}"
        raise NotCertified(f"the equation or its data are singular {place}")
    [distance] = subject.distance(v.values, v.polynomials.edges[0])
    residual, bound = subject.residual([operator.residual]).bound, (distance + remainder) * UP
    further: tuple[Figure, ...] = ()
    if _is_smooth_and_exact(subject):
        direct = (constant * residual + subject.rounding()) * UP
        bound = min(bound, direct)
        further = (
            Figure("C sup |r|", direct, "the max error, with rounding but no correction"),
            _second_papers_figure(setting, operator, signs, constant, residual, bound),
        )
    return Certificate(
        {name: float(bound)},
        "the maximum principle, for the solution less a computed correction, v",
        (*signs.lines, "a barrier w >= 0 has L w <= -1 everywhere"),
        (
            Figure("C", constant, "sup w"),
            Figure("residual", residual, "sup |r| of the solution"),
            Figure("correction", distance, "sup |solution - v|, with jumps and rounding"),
            Figure("remainder", remainder, "C sup |L v - f| + v's error on the boundary"),
        ),
        further,
    )


def _is_smooth_and_exact(subject: Subject) -> bool:
    surface = subject.solution.surface
    one_piece = len(surface.boxes) == 1 and not isinstance(surface, Windows)
    return one_piece and subject.solution.verdict == "admissible" and not subject.trial.penalties


def _second_papers_figure(
    setting: Setting,
    operator: Operator,
    signs: Signs,
    constant: float,
    residual: float,
    bound: float,
) -> Figure:
    """From the energy identity: lambda |grad e|^2 <= |r| |e| + B |grad e| |e| + c |e|^2."""
    drift = math.sqrt(max(0, largest(setting, operator.drift).bound))
    volume, least = math.prod(setting.cells().widths[0]), signs.ellipticity

    def h1(error: float, size: float) -> float:
        slope = drift * error / least + math.sqrt((size + signs.reaction * error) * error / least)
        return math.sqrt(volume) * math.hypot(error, slope) * UP

    norm = "H1" if len(operator.space) == setting.statement.inputs else "L2(H1)"
    meaning = f"before rounding; at most {h1(constant, 1) * 1.01:.3g} sup |r|"
    return Figure(f"{norm} error", h1(min(bound, constant * residual), residual), meaning)
