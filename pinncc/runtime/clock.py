"""The time that a limit counts: it leaves out compiling, which happens once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_paused = [0.0]


def now() -> float:
    return time.perf_counter() - _paused[0]


@contextmanager
def paused() -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        _paused[0] += time.perf_counter() - started
