"""Certificates for initial-value problems."""

from dataclasses import replace

import numpy as np

from pinncc.bands.band import UP
from pinncc.bands.cells import Ceiling, Cells, ceiling
from pinncc.certificates.certificate import Certificate, Figure
from pinncc.certificates.first_order import Curve, FirstOrder
from pinncc.certificates.gronwall import bound_leg
from pinncc.certificates.subject import Subject
from pinncc.errors import NotCertified
from pinncc.text import counted, printable

SAMPLES = 1000  # for the first paper's Theorem 5


def _legs(cells: Cells, start: float) -> list[Cells]:
    later = cells.middles[0] > start
    earlier = replace(cells, boxes=cells.boxes[~later][::-1, :, ::-1])
    return [leg for leg in (earlier, cells[later]) if len(leg)]


def certify_initial_values(subject: Subject) -> Certificate:
    setting, names = subject.setting, subject.solution.unknowns
    system = FirstOrder.of(setting)
    windows, failure = subject.solved_closely()
    if windows is None:
        raise NotCertified(f"the true solution could not be followed over the domain: {failure}")
    curve = Curve.following(system, windows, subject.solution)
    cells = setting.cells([curve.edges])
    legs = [bound_leg(curve, leg) for leg in _legs(cells, float(system.start))]
    by_state = np.max([leg.errors.max(axis=1) for leg in legs], axis=0)
    remainders = by_state[[not any(state.orders) for state in system.states]]
    distances = subject.distance(curve.values, curve.edges)
    bounds = (distances + remainders) * UP

    highest = [defect for defect in system.defects if defect != 0]
    residual = subject.residual(highest)
    constants = [
        Figure("residual", residual.bound, "sup |r| of the solution, in explicit form"),
        Figure("growth", max(leg.growth for leg in legs), "the integral of max(kappa, 0)"),
    ]
    for name, distance, remainder in zip(map(printable, names), distances, remainders, strict=True):
        constants += [
            Figure(f"correction({name})", distance, "sup |solution - v|, with jumps and rounding"),
            Figure(f"remainder({name})", remainder, "sup |v - truth|, from v's defect and jumps"),
        ]
    scalar = len(system.states) == 1 and subject.solution.verdict == "admissible"
    return Certificate(
        dict(zip(names, bounds.tolist(), strict=True)),
        "Grönwall's inequality in a moving norm, for the solution less a computed correction, v",
        (
            f"the equations are explicit in {counted(len(system.states), 'state')}, and finite",
            "their one-sided Lipschitz constant kappa holds on a tube around v, on "
            + counted(sum(len(leg.cells) for leg in legs), "cell"),
            "the bound stays inside the tube, so the true solution exists and is unique",
        ),
        tuple(constants),
        _first_papers_figures(subject, curve, residual, bounds[0]) if scalar else (),
    )


def _jumps(subject: Subject, system: FirstOrder) -> float:
    """The sum of the solution's jumps between pieces, and of its mismatch at the start."""
    start = float(system.start)
    pieces, total = subject.cells(np.array([start])), 0.0
    for leg in _legs(pieces, start):
        ends = [
            replace(leg, boxes=leg.boxes @ m)
            for m in ([[1, 0.999], [0, 0.001]], [[0.001, 0], [0.999, 1]])
        ]
        first, last = (
            subject.values(cells).at_end(s)[0] for cells, s in zip(ends, (-1, 1), strict=True)
        )
        total += (first[0] - leg.scope.all(system.initial)[0]).size + (
            first[1:] - last[:-1]
        ).size.sum()
    return float(total)


def _first_papers_figures(
    subject: Subject, curve: Curve, residual: Ceiling, bound: float
) -> tuple[Figure, ...]:
    """For y' = G(t, y) in one unknown, with the two-sided Lipschitz constant."""
    system, solution = curve.system, subject.solution
    kappa = ceiling(
        lambda cells: system.slopes(cells, curve.states(cells).widened(bound))[0],
        subject.setting.cells([curve.edges]),
    ).bound
    [(low, high)], start = subject.setting.domain.box, float(system.start)
    growth = np.exp(kappa * max(high - start, start - low) * UP) * UP
    integral = float(residual.uppers[0] @ residual.cells.widths[:, 0])

    places = np.random.default_rng(0).uniform(low, high, (1, SAMPLES))
    jets = [solution.derivative((order,), places)[0] for order in (0, 1)]
    [defect], slopes = solution.model.equations.interior(places, solution.parameter_values, jets)
    sizes = abs(defect / slopes[-1])
    sampled = (high - low) * (np.sqrt(np.mean(sizes**2)) + sizes.std() / SAMPLES**0.5)
    return (
        Figure(
            "Theorem 4",
            growth * (integral + _jumps(subject, system)) * UP,
            f"exp(K |t - t0|) (integral of |r| + jumps), before rounding; K = {kappa:.3g}",
        ),
        Figure("Theorem 5", growth * sampled, f"the same from {SAMPLES:,} samples", proved=False),
    )
