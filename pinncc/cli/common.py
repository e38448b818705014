"""What the commands share: arguments, output and exit statuses."""

import functools
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from pinncc.errors import Inadmissible, NotCertified, NotConverged, PinnccError

if TYPE_CHECKING:
    from pinncc.problem.problem import Problem

MATHEMATICS_SAID_NO, BAD_INPUT, INTERRUPTED = 1, 2, 130
PICTURES = (".png", ".svg", ".pdf", ".jpg")

Result = tuple[str, dict[str, Any], int]  # a command's text, its JSON and its exit status


class Wanted(NamedTuple):
    certify: bool
    plot: Path | None
    output: Path | None


def output_file(*suffixes: str) -> Callable[[Any, Any, Path | None], Path | None]:
    """Checks a path before any work is done. The suffix keeps a slip from hitting an input."""

    def checked(_: Any, __: Any, path: Path | None) -> Path | None:
        if path and (
            path.suffix.lower() not in suffixes or not path.parent.is_dir() or path.is_dir()
        ):
            raise click.BadParameter(
                f"{path} must be a file in an existing folder, and end in {', '.join(suffixes)}"
            )
        return path

    return checked


def load_problem(file: Path) -> "Problem":
    from pinncc.problem import loading

    return loading.load_problem(file)


EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)

problem_file = click.argument("file", metavar="PROBLEM.py", type=EXISTING)
solution_file = click.argument("file", metavar="SOLUTION.npz", type=EXISTING)
allow_inadmissible = click.option(
    "--allow-inadmissible", is_flag=True, help="Go ahead without a proof, and mark the result."
)
tolerance = click.option(
    "--tol",
    type=float,
    help="Max error over each unknown's largest value.  [default: 1e-8; 1e-4 for PDEs]",
)
time_limit = click.option("--time-limit", default=120.0, help="In seconds.")


def deliveries(command: Callable[..., Any]) -> Callable[..., Any]:
    """What may be done with a solution. The command gets these together, as `wanted`."""

    @click.option("--certify", is_flag=True, help="Prove a bound on the error.")
    @click.option(
        "--plot", type=PATH, callback=output_file(*PICTURES), help="Draw the solution in this file."
    )
    @click.option(
        "-o",
        "--output",
        type=PATH,
        callback=output_file(".npz"),
        help="Save the solution in this file.",
    )
    @functools.wraps(command)
    def run(certify: bool, plot: Path | None, output: Path | None, **arguments: Any) -> Any:
        return command(wanted=Wanted(certify, plot, output), **arguments)

    return run


def assignments(_: Any, __: Any, texts: tuple[str, ...]) -> dict[str, float]:
    values = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("="))
        try:
            values[name] = float(value)
        except ValueError:
            name = ""
        if not name:
            raise click.BadParameter(f"{text!r} is not a name and a number, like r=2.5")
    return values


parameter_values = click.option(
    "--set", "parameters", multiple=True, metavar="NAME=VALUE", callback=assignments,
    help="A parameter's value. May be repeated.",
)  # fmt: skip


def reports(command: Callable[..., Result]) -> Callable[..., None]:
    """Prints a command's result, or its error."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
    @functools.wraps(command)
    def run(as_json: bool, **arguments: Any) -> None:
        try:
            text, data, status = command(**arguments)
        except KeyboardInterrupt:
            kept = arguments.get("checkpoint") or "vary" in arguments
            click.echo(
                f"\nInterrupted.{' The same command goes on from here.' if kept else ''}", err=True
            )
            sys.exit(INTERRUPTED)
        except (PinnccError, MemoryError) as error:
            click.echo(f"Error: {str(error) or 'out of memory'}", err=True)
            text, data = "", {"error": type(error).__name__, "message": str(error)}
            said_no = isinstance(error, Inadmissible | NotConverged | NotCertified)
            status = MATHEMATICS_SAID_NO if said_no else BAD_INPUT
        if output := json.dumps(_finite(data), indent=2) if as_json else text:
            click.echo(output)
        sys.exit(status)

    return run


def _finite(data: Any) -> Any:
    """JSON has no NaN, so it becomes null."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
