"""The stages, in order: Problem -> Trial -> Report -> Program -> source -> module."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pinncc.errors import FileError, Inadmissible, ProblemError
from pinncc.files import as_path, write_generated
from pinncc.problem.problem import Problem
from pinncc.problem.statement import Statement
from pinncc.proofs.checking import checked_trial
from pinncc.proofs.report import Report
from pinncc.runtime.extensions import solver_module
from pinncc.trial.trial import build_trial

if TYPE_CHECKING:
    from pinncc.runtime.solution import Solution


def check(problem: Problem) -> Report:
    """Builds the trial solution, and proves it admissible or says why not."""
    return checked_trial(_statement(problem))[1]


def compile(
    problem: Problem,
    output: str | os.PathLike[str] | None = None,
    *,
    allow_inadmissible: bool = False,
) -> ModuleType:
    """The problem's solver module, cached by content. `output` also keeps it as a file."""
    solver = solver_module(_statement(problem).to_tree(), bool(allow_inadmissible))
    if output is not None:
        if (path := as_path(output, "output")).suffix != ".py":
            raise FileError(f"a solver is a Python module, so {path} must end in .py")
        write_generated(path, Path(str(solver.__file__)).read_text("utf-8"))
    return solver


def solve(problem: Problem, *arguments: Any, **options: Any) -> "Solution":
    """Short for `compile(problem).solve(...)`."""
    solution: Solution = compile(problem).solve(*arguments, **options)
    return solution


def generate_solver(tree: Mapping[str, Any], allow_inadmissible: bool) -> str:
    # Imported here, since a solver from the cache needs none of it.
    from pinncc.derive.linearisation import derive_linearisation
    from pinncc.derive.program import derive_program
    from pinncc.emit.module import solver_source

    statement = Statement.from_tree(tree)
    trial, report = checked_trial(statement)
    if trial is None or not (report.verdict == "admissible" or allow_inadmissible):
        raise Inadmissible(f"the trial solution is not proved admissible\n{report}", report)
    return solver_source(derive_program(trial), derive_linearisation(statement), report)


def generate_extension(tree: Mapping[str, Any], orders: tuple[int, ...] | None) -> str:
    from pinncc.derive.program import derive_further, derive_program
    from pinncc.emit.module import extension_source

    trial = build_trial(Statement.from_tree(tree))
    program = (
        derive_program(trial, regularised=True) if orders is None else derive_further(trial, orders)
    )
    return extension_source(program)


def generate_sensitivity(tree: Mapping[str, Any], parameters: Sequence[int]) -> str:
    from pinncc.derive.sensitivity import with_sensitivity

    return generate_solver(with_sensitivity(Statement.from_tree(tree), parameters).to_tree(), True)


def _statement(problem: Any) -> Statement:
    if not isinstance(problem, Problem):
        raise ProblemError(f"expected a pinncc.Problem, not {repr(problem)[:60]}")
    return problem.statement
