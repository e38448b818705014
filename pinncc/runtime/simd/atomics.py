"""Ordered loads and stores, by which threads signal each other without a system call."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pinncc.runtime.simd.lanes import I32, I64, declare
from pinncc.runtime.simd.tile import Typed

_SPIN_HINTS = {
    "x86_64": ("llvm.x86.sse2.pause", []),
    "amd64": ("llvm.x86.sse2.pause", []),
    "aarch64": ("llvm.aarch64.isb", [I32(15)]),
    "arm64": ("llvm.aarch64.isb", [I32(15)]),
}


@intrinsic
def acquire(_: Any, signals: Any, index: Any) -> Typed:
    """Reads a signal. What its sender wrote before sending it is visible afterwards."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> ir.Value:
        return builder.load_atomic(builder.gep(values[0], [values[1]]), "acquire", align=8)

    return types.int64(signals, types.intp), emit


@intrinsic
def release(_: Any, signals: Any, index: Any, value: Any) -> Typed:
    """Sends a signal, after everything written so far."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> None:
        builder.store_atomic(values[2], builder.gep(values[0], [values[1]]), "release", align=8)

    return types.void(signals, types.intp, types.int64), emit


@intrinsic
def take_ticket(_: Any, signals: Any, index: Any) -> Typed:
    """Returns a counter's value, and adds 1 to it."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> ir.Value:
        return builder.atomic_rmw("add", builder.gep(values[0], [values[1]]), I64(1), "monotonic")

    return types.int64(signals, types.intp), emit


@intrinsic
def pause(_: Any) -> Typed:
    """Idles the core for some tens of nanoseconds."""

    def emit(_: Any, builder: ir.IRBuilder, *__: Any) -> None:
        if hint := _SPIN_HINTS.get(platform.machine().lower()):
            name, values = hint
            builder.call(declare(builder, name, ir.VoidType(), *(v.type for v in values)), values)

    return types.void(), emit
