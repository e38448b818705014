"""The commands that check, compile, solve and train one problem."""

import time
from pathlib import Path
from typing import Any

import click

import pinncc
from pinncc.cli import common
from pinncc.cli.common import MATHEMATICS_SAID_NO, Result, Wanted, load_problem
from pinncc.text import counted


@click.command()
@common.problem_file
@common.reports
def check(file: Path) -> Result:
    """Prove the trial solution admissible, or say why not."""
    report = pinncc.check(load_problem(file))
    return (
        str(report),
        report.to_json(),
        0 if report.verdict == "admissible" else MATHEMATICS_SAID_NO,
    )


@click.command("compile")
@common.problem_file
@click.option("-o", "--output", type=common.PATH, help="[default: PROBLEM_solver.py]")
@common.allow_inadmissible
@common.reports
def compile_command(file: Path, output: Path | None, allow_inadmissible: bool) -> Result:
    """Write the problem's solver as a Python module."""
    output = output or file.with_name(f"{file.stem}_solver.py")
    verdict = pinncc.compile(
        load_problem(file), output, allow_inadmissible=allow_inadmissible
    ).verdict
    return f"Wrote {output} ({verdict}).", {"solver": str(output), "verdict": verdict}, 0


@click.command()
@common.problem_file
@common.tolerance
@common.parameter_values
@click.option("--seed", default=0)
@common.time_limit
@common.allow_inadmissible
@common.deliveries
@common.reports
def solve(file: Path, wanted: Wanted, allow_inadmissible: bool, **options: Any) -> Result:
    """Solve to a tolerance, or say why not."""
    from pinncc.cli.summary import summary

    solver = pinncc.compile(load_problem(file), allow_inadmissible=allow_inadmissible)
    started = time.perf_counter()
    solution = solver.solve(**options)
    seconds, pieces = time.perf_counter() - started, len(solution.surface.boxes)
    lines = [("solved", f"on {counted(pieces, 'piece')} in {seconds:.2f} s, with any compilation")]
    return summary(solution, lines, {"pieces": pieces, "seconds": seconds}, wanted)


def _lipschitz(_: Any, __: Any, text: str | None) -> float | str | None:
    return text if text in (None, "theory") else click.FLOAT(text)


@click.command()
@common.problem_file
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
@click.option("--device", default="cpu", help="cpu or cuda.")
@click.option("--threads", type=int, help="[default: as many as pay]")
@click.option("--start", type=common.EXISTING, help="A saved solution to go on from.")
@click.option(
    "--checkpoint", type=common.PATH, help="Keep the run's state here, and resume from it."
)
@click.option("--estimate", is_flag=True, help="Estimate the error, which takes a solve.")
@common.parameter_values
@common.allow_inadmissible
@common.deliveries
@common.reports
def train(
    file: Path, wanted: Wanted, estimate: bool, allow_inadmissible: bool, **options: Any
) -> Result:
    """Run exactly the given recipe. This promises no accuracy."""
    from pinncc.cli.summary import summary

    stages = (
        pinncc.Adam(options.pop("steps"), options.pop("lr")),
        pinncc.LBFGS(options.pop("lbfgs")),
        pinncc.LevenbergMarquardt(options.pop("lm")),
    )
    solver = pinncc.compile(load_problem(file), allow_inadmissible=allow_inadmissible)
    options["start"], started = (
        options["start"] and pinncc.load(options["start"]),
        time.perf_counter(),
    )
    solution = solver.train(*stages, **options)
    seconds, taken = time.perf_counter() - started, len(solution.history)
    lines = [
        ("training", f"{counted(taken, 'step')} in {seconds:.2f} s, with any compilation"),
        ("loss", f"{solution.loss:.2e}"),
    ]
    return summary(
        solution,
        lines,
        {"steps": taken, "seconds": seconds, "loss": solution.loss},
        wanted,
        estimate,
    )


COMMANDS = check, compile_command, solve, train
