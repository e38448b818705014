"""Runs a problem file."""

import contextlib
import linecache
import runpy
import sys
import traceback
from pathlib import Path

from pinncc.errors import PinnccError, ProblemError
from pinncc.problem.problem import Problem


def load_problem(path: Path) -> Problem:
    """The file runs as a script does, beside its own imports, but prints to stderr."""
    if path.suffix != ".py":
        raise ProblemError(f"{path} is not a Python file that defines `problem`")
    folder = str(path.absolute().parent)
    sys.path.append(folder)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            names = runpy.run_path(str(path), run_name="__problem__")
    except (Exception, SystemExit) as error:
        raise ProblemError(_blame(path, error)) from error
    finally:
        sys.path.remove(folder)
    if "problem" not in names:
        raise ProblemError(f"{path} does not define `problem = pinncc.Problem(...)`")
    if not isinstance(problem := names["problem"], Problem):
        raise ProblemError(
            f"`problem` in {path} is of type {type(problem).__name__}, not pinncc.Problem"
        )
    return problem


def _blame(path: Path, error: BaseException) -> str:
    """The error with the line of the user's file that led to it, and no traceback."""
    message = str(error) if isinstance(error, PinnccError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.lineno:
        return (
            f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}\n    "
            f"{(error.text or '').strip()}"
        )
    frames = traceback.walk_tb(error.__traceback__)
    own = [number for frame, number in frames if frame.f_code.co_filename == str(path)]
    if not own:
        return f"{path}: {message}"
    linecache.checkcache(str(path))
    line = linecache.getline(str(path), own[-1]).strip()
    return f"{path}:{own[-1]}: {message}" + (
        "" if isinstance(error, PinnccError) else f"\n    {line}"
    )
