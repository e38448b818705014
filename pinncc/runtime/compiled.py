"""`@compiled`: numba functions on arrays, cached once per machine."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pinncc.files import building, digest, source_digest, with_kernel_cache
from pinncc.runtime import clock
from pinncc.runtime.simd.target import TARGET

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}


def helper(function: Function) -> Function:
    """For calls from compiled code only."""
    return cast(
        Function, numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
    )


@cache
def _announce() -> None:
    print("pinncc is compiling for this machine. This happens once.", file=sys.stderr)


def compiled(function: Function) -> Function:
    """For calls from Python, always with the same types."""
    entries: list[Any] = []

    def build(arguments: Sequence[Any], anchor: str) -> Any:
        moved = FunctionType(function.__code__.replace(co_filename=anchor), function.__globals__)
        dispatcher = numba.njit(moved, cache=True, no_cfunc_wrapper=True, **_OPTIONS)
        dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return dispatcher

    def call(*arguments: Any) -> Any:
        if not entries:
            # numba would miss an edit to a helper in another file, so the folder names the cache.
            source = source_digest(Path(function.__code__.co_filename).parent)
            name = f"{function.__name__}_{digest(repr((source, TARGET, numba.__version__)))}"
            with building, clock.paused():
                entries.append(with_kernel_cache(name, partial(build, arguments), _announce))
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
