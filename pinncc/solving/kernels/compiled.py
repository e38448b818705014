"""`@compiled`: numba functions on arrays, cached once per machine."""

import pickle
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pinncc.files import cache_folder, digest, source_digest, write_atomically
from pinncc.runtime.simd.target import TARGET
from pinncc.solving import clock

Function = TypeVar("Function", bound=Callable[..., Any])

# numba would miss an edit to a function in another file, so the cache is named after them all.
_KEY = digest(repr((source_digest(Path(__file__).parent), TARGET, numba.__version__)))
_ANCHOR = cache_folder() / "kernels" / f"solve_{_KEY}" / "anchor.py"
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}


def helper(function: Function) -> Function:
    """For calls from compiled code only."""
    return cast(
        Function, numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
    )


@cache
def _announce() -> None:
    print("pinncc is compiling its solver for this machine. This happens once.", file=sys.stderr)


def compiled(function: Function) -> Function:
    """For calls from Python, always with the same types."""
    entries: list[Any] = []

    def build(arguments: Sequence[Any]) -> Any:
        if not any(_ANCHOR.parent.rglob(f"*{function.__name__}*.nbi")):
            _announce()
        if not _ANCHOR.exists():
            write_atomically(_ANCHOR, "")
        code = function.__code__.replace(co_filename=str(_ANCHOR))
        moved = FunctionType(code, function.__globals__)
        dispatcher = numba.njit(moved, cache=True, no_cfunc_wrapper=True, **_OPTIONS)
        dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return dispatcher

    def call(*arguments: Any) -> Any:
        if not entries:
            with clock.paused():
                try:
                    entries.append(build(arguments))
                except (EOFError, pickle.UnpicklingError):  # numba never repairs a damaged cache
                    shutil.rmtree(_ANCHOR.parent, ignore_errors=True)
                    entries.append(build(arguments))
        return entries[0](*arguments)

    return cast(Function, call)


@intrinsic
def call_kernel(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Calls a generated kernel on two arrays."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        pairs = zip(signature.args[1:], values[1:], strict=True)
        pointers = [context.make_array(kind)(context, builder, value).data for kind, value in pairs]
        kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), pointers)

    return types.void(address, first, second), emit
