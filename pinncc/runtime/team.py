"""Runs one kernel on several threads.

numba's own threading layers either kill forked children or abort under Python threads, and cost
microseconds for each parallel region. Here ordinary threads run compiled code without the GIL, and
meet by spinning on shared memory.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from pinncc.runtime.memory import address, aligned_zeros
from pinncc.runtime.simd.atomics import acquire, pause, release, take_ticket
from pinncc.runtime.simd.kernel import Integers, kernel

LINE = 16  # signals in a pair of cache lines; two lines are shared, and each member has one
CANCELLED = 0  # the index of the signal that makes every kernel return at once
TICKETS = LINE
STALLS = 2  # a member's line: its arrival at even and at odd steps, then its spins in long waits

# A wait this long (about half a millisecond) means that another program has a member's core.
LONG_WAIT = 20_000
PATIENCE = 50 * LONG_WAIT
POLL_SECONDS = 0.1


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_blocks(work: Callable[[slice], None], count: int, size: int) -> None:
    """The first block runs in this thread, where Ctrl-C can reach whatever it compiles."""
    if count:
        work(slice(size))
    if count > size:
        with ThreadPoolExecutor(available_cores(), "pinncc") as pool:
            list(pool.map(work, (slice(first, first + size) for first in range(size, count, size))))


@kernel
def next_share(signals: Integers, step: int, members: int, shares: int) -> int:
    """A share that nobody has taken, or `shares` or more if there is none. Each member starts on
    the share of its own number, so that a step uses up exactly `shares` tickets."""
    if members == shares:
        return shares
    return members + take_ticket(signals, TICKETS) - step * shares


@kernel
def meet(signals: Integers, step: int, member: int, members: int) -> int:
    """Waits until all members have reached `step`. Returns 0, to all alike, if they should stop."""
    own = signals + (2 + member) * LINE
    arrival = 2 * (step + 1)
    release(own, step % 2, arrival + (own[STALLS] > PATIENCE))
    go_on, spins = 1, 0
    for other in range(members):
        theirs = signals + (2 + other) * LINE
        while acquire(theirs, step % 2) < arrival:
            if acquire(signals, CANCELLED):
                return 0
            pause()
            spins += 1
        if theirs[step % 2] > arrival:
            go_on = 0
    if spins > LONG_WAIT:
        own[STALLS] += spins
    return 0 if acquire(signals, CANCELLED) else go_on


class Team:
    def __init__(self, size: int) -> None:
        self.size = size
        self._signals = aligned_zeros((2 + size, LINE), np.dtype(np.int64))
        self.signals = address(self._signals)
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: a fork inherits no threads

    def run(self, work: Callable[[int], Any], members: int, brief: bool) -> Any:
        """Calls `work(member)` for all members at once, and returns what member 0 returns.

        Python sees Ctrl-C only between compiled calls, so the caller takes part only in `brief`
        work. Otherwise it waits, and cancels the members when it is interrupted.
        """
        self._signals[...] = 0
        if brief and members == 1:
            return work(0)
        if os.getpid() not in self._pools:
            self._pools[os.getpid()] = ThreadPoolExecutor(self.size, "pinncc")
        started = []
        try:
            for member in range(brief, members):
                started.append(self._pools[os.getpid()].submit(work, member))
            own = [work(0)] if brief else []
            while wait(started, POLL_SECONDS).not_done:
                pass
            return [*own, *(future.result() for future in started)][0]
        except BaseException:
            self._signals[0, CANCELLED] = 1
            self._pools.pop(os.getpid()).shutdown()
            raise
