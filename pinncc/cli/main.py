"""The commands."""

import gc
import io
import sys
import time
from pathlib import Path
from typing import Any

import click

import pinncc
from pinncc.cli.common import (
    MATHEMATICS_SAID_NO,
    allow_inadmissible,
    certify_flag,
    parameter_values,
    plot_file,
    problem_file,
    reports,
)
from pinncc.text import counted

Result = tuple[str, dict[str, Any], int]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(pinncc.__version__, prog_name="pinncc")
def main() -> None:
    """A compiler for physics-informed neural networks.

    Exit status: 0 done, 1 the mathematics said no, 2 bad usage or input.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a symbol's name may not fit the terminal
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> None:
    """The entry point. Collecting the millions of objects that sympy and numba import, and again
    at exit, would take a fifth of a short run."""
    gc.set_threshold(1_000_000)
    try:
        main(prog_name="pinncc")
    finally:
        gc.freeze()


def _load(file: Path) -> "pinncc.Problem":
    from pinncc.problem.loading import load_problem

    return load_problem(file)


@main.command()
@problem_file
@reports
def check(file: Path) -> Result:
    """Prove the trial solution admissible, or say why not."""
    report = pinncc.check(_load(file))
    return str(report), report.to_json(), MATHEMATICS_SAID_NO * (report.verdict != "admissible")


@main.command("compile")
@problem_file
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="[default: PROBLEM_solver.py]"
)
@allow_inadmissible
@reports
def compile_command(file: Path, output: Path | None, allow_inadmissible: bool) -> Result:
    """Write the problem's solver as a Python module."""
    output = output or file.with_name(f"{file.stem}_solver.py")
    verdict = pinncc.compile(_load(file), output, allow_inadmissible=allow_inadmissible).verdict
    return f"Wrote {output} ({verdict}).", {"solver": str(output), "verdict": verdict}, 0


@main.command()
@problem_file
@click.option(
    "--tol",
    type=float,
    help="Max error over each unknown's largest value.  [default: 1e-8; 1e-4 for PDEs]",
)
@parameter_values
@click.option("--seed", default=0)
@click.option("--time-limit", default=120.0, help="In seconds.")
@certify_flag
@plot_file
@allow_inadmissible
@reports
def solve(
    file: Path, certify: bool, plot: Path | None, allow_inadmissible: bool, **options: Any
) -> Result:
    """Solve to a tolerance, or say why not."""
    from pinncc.cli.summary import summary

    solver = pinncc.compile(_load(file), allow_inadmissible=allow_inadmissible)
    started = time.perf_counter()
    solution = solver.solve(**options)
    seconds, pieces = time.perf_counter() - started, len(solution.surface.boxes)
    lines = [("solved", f"on {counted(pieces, 'piece')} in {seconds:.2f} s, with any compilation")]
    return *summary(solution, lines, {"pieces": pieces, "seconds": seconds}, True, certify, plot), 0


def _lipschitz(_: Any, __: Any, text: str | None) -> float | str | None:
    return text if text in (None, "theory") else click.FLOAT(text)


@main.command()
@problem_file
@click.option("--steps", default=1000, help="Steps of Adam.")
@click.option("--lr", default=0.01, help="Adam's learning rate.")
@click.option("--lbfgs", default=0, metavar="N", help="Steps of L-BFGS, after Adam.")
@click.option("--lm", default=0, metavar="N", help="Steps of Levenberg-Marquardt, last.")
@click.option("--points", default=1000, help="Collocation points.")
@click.option("--sampling", default="uniform", help="uniform, grid, chebyshev or sobol.")
@click.option("--boundary-points", type=int, help="Points on each penalised face.")
@click.option("--batch", type=int, help="Points in each mini-batch of Adam.")
@click.option("--penalty", default=1.0, help="Weight of the soft conditions.")
@click.option(
    "--lipschitz",
    metavar="WEIGHT",
    callback=_lipschitz,
    help='Weight of the regulariser, or "theory".',
)
@click.option("--stop-error", type=float, help="Stop at this max error against `exact`.")
@click.option("--seed", default=0)
@click.option("--init", default="uniform", help="uniform or xavier.")
@click.option("--dtype", default="float64", help="float64 or float32.")
@click.option("--device", default="cpu")
@click.option("--threads", type=int, help="[default: as many as pay]")
@click.option("--estimate", is_flag=True, help="Estimate the error, which takes a solve.")
@parameter_values
@certify_flag
@plot_file
@allow_inadmissible
@reports
def train(
    file: Path,
    steps: int,
    lr: float,
    lbfgs: int,
    lm: int,
    estimate: bool,
    certify: bool,
    plot: Path | None,
    allow_inadmissible: bool,
    **options: Any,
) -> Result:
    """Run exactly the given recipe. This promises no accuracy."""
    from pinncc.cli.summary import summary

    stages = pinncc.Adam(steps, lr), pinncc.LBFGS(lbfgs), pinncc.LevenbergMarquardt(lm)
    solver = pinncc.compile(_load(file), allow_inadmissible=allow_inadmissible)
    started = time.perf_counter()
    solution = solver.train(*stages, **options)
    seconds, taken = time.perf_counter() - started, len(solution.history)
    lines = [
        ("training", f"{counted(taken, 'step')} in {seconds:.2f} s, with any compilation"),
        ("loss", f"{solution.loss:.2e}"),
    ]
    data = {"steps": taken, "seconds": seconds, "loss": solution.loss}
    return *summary(solution, lines, data, estimate, certify, plot), 0
