"""What the commands share: arguments, output and exit statuses."""

import functools
import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pinncc.errors import Inadmissible, NotCertified, NotConverged, PinnccError

MATHEMATICS_SAID_NO, BAD_INPUT, INTERRUPTED = 1, 2, 130
PICTURES = (".png", ".svg", ".pdf", ".jpg")

problem_file = click.argument(
    "file", metavar="PROBLEM.py", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
allow_inadmissible = click.option(
    "--allow-inadmissible", is_flag=True, help="Go ahead without a proof, and mark the result."
)


certify_flag = click.option("--certify", is_flag=True, help="Prove a bound on the error.")


def _picture(_: Any, __: Any, path: Path | None) -> Path | None:
    if path and (path.suffix.lower() not in PICTURES or not path.parent.is_dir()):
        raise click.BadParameter(
            f"{path} must be in an existing folder, and end in {', '.join(PICTURES)}"
        )
    return path


plot_file = click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_picture,
    help="Draw the solution in this file.",
)


def _assignments(_: Any, __: Any, texts: tuple[str, ...]) -> dict[str, float]:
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
    "--set", "parameters", multiple=True, metavar="NAME=VALUE", callback=_assignments,
    help="A parameter's value. May be repeated.",
)  # fmt: skip


def reports(command: Callable[..., tuple[str, dict[str, Any], int]]) -> Callable[..., None]:
    """A command returns its text, its JSON and its exit status. This prints one, or the error."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
    @functools.wraps(command)
    def run(as_json: bool, **arguments: Any) -> None:
        try:
            text, data, status = command(**arguments)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(INTERRUPTED)
        except PinnccError as error:
            click.echo(f"Error: {error}", err=True)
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
