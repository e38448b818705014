"""Loads generated modules from the cache, and generates those that are missing."""

import importlib.util
import json
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from pinncc.files import cache_folder, digest, fingerprint, write_atomically

_loading = threading.RLock()


def cached_module(recipe: object, generate: Callable[[], str]) -> ModuleType:
    """The module for `recipe`, which must determine its source given this pinncc."""
    name = f"pinncc_solver_{digest(json.dumps(recipe) + fingerprint())}"
    with _loading:
        if name not in sys.modules:
            path = cache_folder() / "solvers" / f"{name}.py"
            if not _is_whole(path):
                source = generate()
                write_atomically(path, source + _seal(source))
            _import(name, path)
        return sys.modules[name]


def extension(tree: Mapping[str, Any], orders: tuple[int, ...] | None) -> ModuleType:
    """Kernels for one more derivative or, with no orders, for the regularised loss.

    This is the runtime's only way back to the compiler, and so to sympy.
    """

    def generate() -> str:
        from pinncc.compiler import generate_extension

        return generate_extension(tree, orders)

    return cached_module(["extension", tree, orders], generate)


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
