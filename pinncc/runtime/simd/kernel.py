"""`@kernel`: a numba function that is compiled on first use, once per precision and machine.

Kernels call each other through the linker, not by inlining, and are cached under a hash of their
code. So a new equation compiles only its own few lines, and no edit can meet stale machine code.
"""

import ctypes
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from llvmlite import binding
from numba import types

from pinncc.files import building, digest, source_digest, with_kernel_cache
from pinncc.runtime import clock
from pinncc.runtime.simd.target import TARGET
from pinncc.runtime.simd.tile import Tile

# A kernel's annotations give its signature, as a function of the working precision.
Numbers: TypeAlias = Annotated[Any, types.CPointer]
Tiles: TypeAlias = Annotated[Any, lambda number: types.CPointer(Tile(number))]
Integers: TypeAlias = Annotated[Any, lambda _: types.CPointer(types.int64)]
Doubles: TypeAlias = Annotated[Any, lambda _: types.CPointer(types.float64)]
_PLAIN_TYPES = {int: types.int64, float: types.float64, None: types.void}
_C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, None: None}

LANES = 0  # inside a kernel: the number of points in a tile

_linked: dict[str, Any] = {}  # symbol -> numba's function, kept alive for its callers


class Kernel:
    def __init__(self, function: Callable[..., Any], /, **bound: Any) -> None:
        assert isinstance(function, FunctionType)
        self.function, self._bound = function, bound
        self._addresses: dict[np.dtype[Any], int] = {}

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("only a kernel can call a kernel; from Python, use its entry")

    def bind(self, **names: Any) -> "Kernel":
        """This kernel with other values for some globals, here and in the kernels it calls."""
        return Kernel(self.function, **(names | self._bound))

    def address(self, dtype: np.dtype[Any]) -> int:
        if dtype not in self._addresses:
            with building, clock.paused():
                self._addresses[dtype] = _linked[self._link(dtype).symbol].address
        return self._addresses[dtype]

    def entry(self, dtype: np.dtype[Any]) -> Callable[..., Any]:
        """The compiled kernel. It takes arrays by address, and runs without the GIL."""
        return self._prototype(self.address(dtype))

    @cached_property
    def _prototype(self) -> Any:
        kinds = self.function.__annotations__.values()
        *arguments, result = (_C_TYPES.get(kind, ctypes.c_void_p) for kind in kinds)
        return ctypes.CFUNCTYPE(result, *arguments)

    def specialised(self, dtype: np.dtype[Any]) -> tuple[Any, dict[str, Any]]:
        """The signature in this precision, and the globals with every called kernel linked."""
        number = numba.from_dtype(dtype)
        *arguments, result = (
            _PLAIN_TYPES.get(kind) or kind.__metadata__[0](number)
            for kind in self.function.__annotations__.values()
        )
        known = (
            self.function.__globals__ | self._bound | {"LANES": TARGET.tile_lanes(dtype.itemsize)}
        )
        used = {name: known[name] for name in self.function.__code__.co_names if name in known}
        linked = {
            n: k.bind(**self._bound)._link(dtype) for n, k in used.items() if isinstance(k, Kernel)
        }
        return result(*arguments), used | linked

    def _link(self, dtype: np.dtype[Any]) -> Any:
        signature, scope = self.specialised(dtype)
        code = self.function.__code__
        meaning = [(name, _meaning(value)) for name, value in scope.items()]
        machine = TARGET, numba.__version__, source_digest(Path(__file__).parent)
        key = digest(
            repr((code.co_code, code.co_consts, code.co_names, meaning, signature, machine))
        )
        symbol = f"{code.co_name}_{key}"
        if symbol not in _linked:

            def build(anchor: str) -> Any:
                # numba needs the function's module to be importable when it loads the cache.
                moved = code.replace(co_filename=anchor, co_qualname=symbol, co_firstlineno=1)
                function = FunctionType(moved, scope | {"__name__": __name__})
                return numba.cfunc(signature, error_model="numpy", cache=True)(function)

            _linked[symbol] = with_kernel_cache(symbol, build)
            binding.add_symbol(symbol, _linked[symbol].address)
        return types.ExternalFunction(symbol, signature)


kernel = Kernel


def _meaning(value: Any) -> object:
    """What a global contributes to a kernel's hash."""
    if isinstance(value, types.ExternalFunction):
        return value.symbol
    return getattr(value, "__name__", value)
