"""The entry point."""

import gc
import io
import sys

import click

import pinncc
from pinncc.cli import problems, solutions, studies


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


for command in (*problems.COMMANDS, *studies.COMMANDS, *solutions.COMMANDS):
    main.add_command(command)
