"""`@device`: a function for the GPU, compiled once its sizes and precision are known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

from pinncc.files import digest


@dataclass(frozen=True)
class DeviceFunction:
    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("only a GPU kernel can call a device function")


device = DeviceFunction


class Linked:
    """A kernel and all that it calls, with `names` in place of their globals of the same names.

    They share one namespace, since the simulator swaps `cuda` in it while its threads run.
    """

    def __init__(self, kernel: DeviceFunction, names: Mapping[str, Any], cuda: Any) -> None:
        self._scope: dict[str, Any] = {"__name__": __name__}
        self._names, self._cuda, self._meaning = {**names, "cuda": cuda}, cuda, list[object]()
        self._code = self._resolved(kernel)

    def _resolved(self, wanted: DeviceFunction) -> CodeType:
        code, known = wanted.function.__code__, wanted.function.__globals__ | self._names
        self._meaning.append((code.co_code, code.co_consts, code.co_names))
        for name in code.co_names:
            if name in known and name not in self._scope:
                self._scope[name] = value = known[name]
                if isinstance(value, DeviceFunction):
                    function = FunctionType(self._resolved(value), self._scope)
                    self._scope[name] = self._cuda.jit(function, device=True)
                else:
                    self._meaning.append((name, getattr(value, "__name__", value)))
        return code

    @property
    def key(self) -> str:
        return digest(repr(self._meaning))

    def function(self, file: str | None = None) -> FunctionType:
        """The kernel, as if it came from this file."""
        code = self._code.replace(co_filename=file) if file else self._code
        return FunctionType(code, self._scope)
