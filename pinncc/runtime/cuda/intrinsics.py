"""Two hints to the CUDA compiler. Neither changes a result, so the simulator does without."""

import importlib
from functools import cache
from typing import Any

import numba
from llvmlite import ir


def _unchecked(_: Any, array: Any) -> Any:
    """An array as a pointer. Allowing for negative indices would double the instructions."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return context.make_array(array)(context, builder, values[0]).data

    return numba.types.CPointer(array.dtype)(array), emit


def _anew(_: Any, index: Any) -> Any:
    """The same number. What follows from it is then not computed early and held in registers."""

    def emit(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> ir.Value:
        kind = ir.FunctionType(ir.IntType(32), [ir.IntType(32)])
        return builder.asm(kind, "mov.u32 $0, $1;", "=r,r", values, side_effect=True)

    return numba.int32(numba.int32), emit


@cache
def intrinsics() -> dict[str, Any]:
    if numba.config.ENABLE_CUDASIM:
        return dict.fromkeys(["unchecked", "anew"], lambda value: value)
    intrinsic = importlib.import_module("numba.cuda.extending").intrinsic
    return {"unchecked": intrinsic(_unchecked), "anew": intrinsic(_anew)}
