"""A time limit for symbolic work, which sympy cannot be asked to keep."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Not an `Exception`, so that no handler inside sympy swallows it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises `OutOfTime` in the calling thread. Unlike a signal, this works in any thread."""
    caller, finished, guard = threading.get_ident(), threading.Event(), threading.Lock()

    def interrupt(error: type[BaseException] | None) -> None:
        pending = ctypes.py_object(error) if error else None
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(caller), pending)

    def watch() -> None:
        wait = seconds
        while not finished.wait(wait):
            with guard:
                if not finished.is_set():
                    interrupt(OutOfTime)
            wait = 1  # again, in case a finaliser or a bare `except` dropped it

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        with guard:
            finished.set()
