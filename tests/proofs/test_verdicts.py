"""Verdicts on chosen cases, with the witness that each refusal must name."""

import math
import threading

import pytest
import sympy as sp
from support.problems import at, decay, heat, k, poisson, t, u, x, y, z
from sympy import Abs, Eq, Rational, cos, exp, log, pi, sin, sqrt

import pinncc
from pinncc import OnBoundary, Problem, Region, limits

ROD = {u(x, 0): sin(pi * x), u(0, t): 0, u(1, t): 0}
ZERO_EDGE = [OnBoundary(Eq(u(x, z), 0))]
DISC = Region({x: (-1, 1), z: (-1, 1)}, x**2 + z**2 <= 1)
HALF_DISC = Region({x: (0, 1), z: (-1, 1)}, x**2 + z**2 <= 1)
RIM = 1 - x**2 - z**2


def two_point(conditions=None, **options):
    conditions = conditions or {y(0): 1, y(1): 2}
    return Problem(y(t).diff(t, 2) - y(t), domain={t: (0, 1)}, conditions=conditions, **options)


ADMISSIBLE = {
    "a near miss": lambda: decay(
        phi=sp.expand(t * ((t - Rational(1, 3)) ** 2 + Rational(1, 10**30)))
    ),
    "a zero just past the end": lambda: decay((0, 3.14159), phi=sin(t)),
    "abs that is a straight line here": lambda: decay(phi=Abs(t)),
    "a kink of a higher order": lambda: decay((-1, 1), phi=t + t * Abs(t) / 2),
    "a spline": lambda: decay(phi=sp.Piecewise((t, t < 0.5), (t**2 + 0.25, True))),
    "a fractional power, smooth enough": lambda: decay(phi=t + t**1.5),
    "a Bessel function": lambda: decay((0, 3), phi=sp.besselj(1, t)),
    "an irrational start": lambda: decay((1, 2), sqrt(2), phi=t**2 - 2),
    "a start that is a long float": lambda: decay((0, 3), math.e, phi=log(t + 1) - log(1 + sp.E)),
    "a lift with a parameter": lambda: two_point(
        {y(0): k, y(1): 0}, lift=k * cos(pi * t / 2), parameters={k: 2}
    ),
    "a lift under a Neumann condition": lambda: two_point({at(y(t), t, 0, 1): 1, y(1): 1}, lift=t),
    "no product of factors": lambda: heat(ROD, phi=1 - exp(-t * sin(pi * x))),
    "a multiple of the rim": lambda: poisson(DISC, ZERO_EDGE, phi=sp.expand(RIM * (2 + x))),
    "a half disc": lambda: poisson(HALF_DISC, ZERO_EDGE, phi=sin(x) * RIM),
}

REFUTED = {
    "phi = 0 at t = 1/5": lambda: decay(phi=t * (t - 0.2)),
    "phi = 0 at t = pi/6": lambda: decay(phi=t * (1 - sin(3 * t))),
    "phi = 0 at t = 0.707106781187": lambda: decay(phi=sp.expand(t * (2 * t**2 - 1) ** 2)),
    "phi = 0 at t = pi,": lambda: decay((0, math.pi), phi=sin(t)),
    "phi = 0 at t = 0.7": lambda: decay((0, 0.7), phi=t * (1 - exp(t - 0.7))),
    "phi = 1e-30 at t = 0": lambda: decay(phi=t + 1e-30),
    "phi = 1 at t = 0": lambda: decay(phi=sp.sign(t) + t),
    "phi' = 0 at t = 0, which also fixes y'(0)": lambda: decay(phi=t**2),
    "phi' = 0 at t = 0.1": lambda: decay((0.1, 1), 0.1, phi=(1 - exp(-(t - 0.1))) ** 2),
    "phi = 0 at t = 0, which": lambda: two_point({y(0.5): 0, y(1): 0}, phi=t * (1 - t) * (t - 0.5)),
    "phi' = 1 at t = 0, so a condition is not met": lambda: decay(order=2, phi=t),
    "phi is unbounded at t = pi/2": lambda: decay((0, 2), phi=sp.tan(t)),
    "phi' is unbounded at t = 0": lambda: decay(phi=t + sqrt(t)),
    "phi'' is unbounded at t = 1": lambda: decay(order=2, phi=t**2 * (2 + (1 - t) ** 1.5)),
    "phi is not real": lambda: decay(phi=t * sqrt(t - 2)),
    "phi' jumps by 1 at t = 1/2": lambda: decay(phi=t * (1 + Abs(t - 0.5))),
    "phi' jumps at t = 0.739085": lambda: decay(phi=t * (1 + Abs(t - cos(t)))),
    "the lift misses it by 1": lambda: two_point(lift=1 + 2 * t),
    "y(0) = k for any weights": lambda: two_point({y(0): k, y(1): 2}, lift=2, parameters={k: 2}),
    "also fixes y(0)": lambda: two_point({at(y(t), t, 0, 1): 0, y(1): 0}, phi=t**2 * (1 - t)),
    "lift_x jumps by -4": lambda: heat(
        ROD | {u(x, 0): 1 - Abs(2 * x - 1)}, lift=1 - Abs(2 * x - 1)
    ),
    "phi = 0 at x = 1/2": lambda: heat(ROD, phi=t * sin(2 * pi * x)),
    "its zero is of a higher order": lambda: heat(ROD, phi=t * x * (1 - x) * (t + x)),
    "its gradient is 0 there too": lambda: poisson(DISC, ZERO_EDGE, phi=RIM**2),
    "phi = 1 at x = ": lambda: poisson(DISC, ZERO_EDGE, phi=RIM + 1),
    "phi = 0 at x = 0": lambda: poisson(DISC, ZERO_EDGE, phi=RIM * (x**2 + z**2)),
    "order 1 at x = 0": lambda: poisson(HALF_DISC, ZERO_EDGE, phi=RIM),
    "the lift misses it by": lambda: poisson(DISC, ZERO_EDGE, lift=x),
    "its gradient is 0 at x = 0, z = 0": lambda: poisson(Region(DISC.box, x * z >= 0), ZERO_EDGE),
}


@pytest.mark.parametrize("name", ADMISSIBLE)
def test_admissible(name):
    report = pinncc.check(ADMISSIBLE[name]())
    assert report.verdict == "admissible", report


@pytest.mark.parametrize("witness", REFUTED)
def test_a_refusal_names_its_witness(witness):
    report = pinncc.check(REFUTED[witness]())
    assert report.verdict == "inadmissible", report
    assert witness in str(report)


@pytest.mark.parametrize(
    "phi", [t + t**2 * sin(1 / t), t * (1 - sin(t + 1 + t**3)), t * sp.gamma(t - 0.5)]
)
def test_what_cannot_be_proved_is_undecided(phi):
    assert pinncc.check(decay(phi=phi)).verdict == "undecided"


@pytest.mark.parametrize(
    "trial", [{"phi": 1 - exp(-(t - 0.1))}, {"lift": exp(-(t - 0.1))}], ids=["phi", "lift"]
)
def test_an_offset_from_rounding_is_subtracted_and_reported(trial):
    report = pinncc.check(decay((0.1, 1), 0.1, **trial))
    assert report.verdict == "admissible"
    assert "by rounding alone; that offset was subtracted" in str(report)


def test_too_many_cells_is_undecided(monkeypatch):
    monkeypatch.setattr(limits, "PROOF_CELLS", 50)
    report = pinncc.check(decay(phi=t * (sin(400 * t) + cos(400 * t) + 1.5)))
    assert report.verdict == "undecided"
    assert "50 cells were not enough" in str(report)


# The interruption may land in a callback of the garbage collector; it is then repeated.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_too_much_time_is_undecided_in_any_thread(monkeypatch):
    problem, reports = decay(phi=t * (sin(1e6 * t) + cos(1e6 * t) + 1.5)), []
    monkeypatch.setattr(limits, "PROOF_CELLS", 10**12)
    monkeypatch.setattr(limits, "PROOF_SECONDS", 0.3)
    thread = threading.Thread(target=lambda: reports.append(pinncc.check(problem)))
    thread.start()
    thread.join()
    assert reports[0].verdict == "undecided"
    assert "budget of 0.3 s ran out" in str(reports[0])


def test_compile_refuses_unless_allowed_and_then_marks_the_result():
    problem = decay(phi=t**2)
    solver = pinncc.compile(problem, allow_inadmissible=True)
    solution = solver.train(pinncc.Adam(1))
    assert solver.verdict == solution.verdict == "inadmissible"
    assert "INADMISSIBLE" in repr(solution)
    with pytest.raises(pinncc.Inadmissible, match="phi' = 0 at t = 0") as refusal:
        pinncc.compile(problem)
    assert refusal.value.report.verdict == "inadmissible"


def test_subtracting_a_rounding_error_does_not_hide_a_double_zero():
    for sign in (1, -1):
        phi = (1 / (1 + sp.exp(1.12 - t)) - 0.5) * (t - 2.8) ** 2 * sign
        assert pinncc.check(decay(span=(1.12, 4), start=1.12, phi=phi)).verdict == "inadmissible"
