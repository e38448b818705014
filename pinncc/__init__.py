"""pinncc: a compiler for physics-informed neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pinncc.certificates.certificate import Certificate
    from pinncc.certificates.certifying import certify
    from pinncc.compiler import check, compile, solve
    from pinncc.errors import (
        FileError,
        Inadmissible,
        NotCertified,
        NotConverged,
        PinnccError,
        ProblemError,
        StaleSolver,
        UsageError,
    )
    from pinncc.problem.parts import Network, OnBoundary, Region
    from pinncc.problem.problem import Problem
    from pinncc.runtime.solution import Solution
    from pinncc.runtime.stages import LBFGS, Adam, LevenbergMarquardt
    from pinncc.runtime.storage import load

__version__ = "0.1.0"

__all__ = [
    "LBFGS",
    "Adam",
    "Certificate",
    "FileError",
    "Inadmissible",
    "LevenbergMarquardt",
    "Network",
    "NotCertified",
    "NotConverged",
    "OnBoundary",
    "PinnccError",
    "Problem",
    "ProblemError",
    "Region",
    "Solution",
    "StaleSolver",
    "UsageError",
    "certify",
    "check",
    "compile",
    "load",
    "solve",
]

# Names load on first use, so that a generated solver never pays for sympy.
_HOMES = {
    "certificates.certificate": ("Certificate",),
    "certificates.certifying": ("certify",),
    "compiler": ("check", "compile", "solve"),
    "problem.parts": ("Network", "OnBoundary", "Region"),
    "problem.problem": ("Problem",),
    "runtime.solution": ("Solution",),
    "runtime.storage": ("load",),
    "runtime.stages": ("Adam", "LBFGS", "LevenbergMarquardt"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pinncc' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), "errors")
    return getattr(import_module(f"pinncc.{home}"), name)


def __dir__() -> list[str]:
    return __all__
