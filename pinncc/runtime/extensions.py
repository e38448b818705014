"""Loads generated modules from the cache, and generates those that are missing."""

import importlib.util
import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from pinncc.errors import Inadmissible
from pinncc.files import building, cache_folder, digest, fingerprint, write_atomically


def _generated(generator: str, *arguments: Any) -> ModuleType:
    """The module that this function of the compiler writes for these arguments.

    This is the runtime's only way back to the compiler, and so to sympy.
    """
    name = f"pinncc_solver_{digest(json.dumps([generator, *arguments]) + fingerprint())}"
    with building:
        if name not in sys.modules:
            path = cache_folder() / "solvers" / f"{name}.py"
            if not _is_whole(path):
                from pinncc import compiler

                source = getattr(compiler, generator)(*arguments)
                write_atomically(path, source + _seal(source))
            _import(name, path)
        return sys.modules[name]


def solver_module(tree: Mapping[str, Any], allow_inadmissible: bool) -> ModuleType:
    return _generated("generate_solver", tree, allow_inadmissible)


def carried_solver(tree: Mapping[str, Any], verdict: str) -> Any:
    """For a solution that comes from elsewhere. On a slow machine the proof may run out of time;
    the solution then opens all the same, marked as undecided."""
    if verdict == "admissible":
        with suppress(Inadmissible):
            return solver_module(tree, False).solver
    return solver_module(tree, True).solver


def extension(tree: Mapping[str, Any], orders: tuple[int, ...] | None) -> ModuleType:
    """Kernels for one more derivative or, with no orders, for the regularised loss."""
    return _generated("generate_extension", tree, orders)


def sensitivity_module(tree: Mapping[str, Any], parameters: list[int]) -> ModuleType:
    """The solver of the problem together with its derivative by these parameters."""
    return _generated("generate_sensitivity", tree, parameters)


def _seal(source: str) -> str:
    return f"# {digest(source)}\n"


def _is_whole(path: Path) -> bool:
    """False for a file that is missing, cut short or edited."""
    try:
        *lines, seal = path.read_text("utf-8").splitlines(keepends=True)
    except (OSError, ValueError):
        return False
    return seal == _seal("".join(lines))


def _import(name: str, path: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[name] = module
