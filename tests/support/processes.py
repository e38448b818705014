"""Runs Python and the command line in processes of their own."""

import os
import subprocess
import sys
import textwrap

from click.testing import CliRunner

from pinncc.cli.main import main
from support.problems import ROOT


def environment(**extra):
    paths = [str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return (
        os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | {k: str(v) for k, v in extra.items()}
    )


def run(*arguments, cwd=None, **extra):
    command = [sys.executable, *map(str, arguments)]
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 600}
    return subprocess.run(command, cwd=cwd, env=environment(**extra), **options)


def python(code, cwd=None, **extra):
    done = run("-c", textwrap.dedent(code), cwd=cwd, **extra)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pinncc(*arguments):
    """The command line, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
