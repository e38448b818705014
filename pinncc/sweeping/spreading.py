"""Spreads runs over this process, all cores, an executor or a GPU, and yields them as they end."""

import gc
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

from pinncc.errors import PinnccError
from pinncc.runtime.job import Job
from pinncc.runtime.team import available_cores
from pinncc.sweeping.runs import Result, Row, Work

Finished = Generator[tuple[int, Result], None, None]

CHUNK_SECONDS = 0.05  # of work in one message; an interruption loses little more
MOST_WAITING = 256  # chunks on an executor of unknown size

_inherited: list[Work] = []  # in a local worker


def _on_executor(
    work: Any, rows: dict[int, Row], executor: Executor, room: int, own: Work | None = None
) -> Finished:
    """Chunks start with one run, and then follow the measured pace. With work of its `own`, this
    process takes runs too while it waits."""
    waiting, ended = deque(rows), queue.SimpleQueue[Future[Any]]()
    flying, size = dict[Future[Any], list[int]](), 1
    try:
        while waiting or flying:
            while waiting and len(flying) < room:
                chunk = [
                    waiting.popleft() for _ in range(min(size, 1 + len(waiting) // (room + 1)))
                ]
                future = executor.submit(work, [rows[k] for k in chunk])
                flying[future] = chunk
                future.add_done_callback(ended.put)
            while own and waiting and ended.empty():
                yield (run := waiting.pop()), own.one(rows[run])
            future = ended.get()
            message, seconds = future.result()
            results = pickle.loads(message)
            size = max(1, min(4 * size, int(CHUNK_SECONDS * len(results) / seconds)))
            yield from zip(flying.pop(future), results, strict=True)
    except BrokenExecutor as error:
        raise PinnccError(f"a worker died, perhaps for lack of memory: {error}") from None
    finally:
        for future in flying if work is not _inherited_work else ():  # those are ended instead
            future.cancel()


def _start_worker(work: Work, stop: Connection) -> None:
    """A worker ends quietly with Ctrl-C or when it is told to, and never outlives its parent."""

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        wait([parent.sentinel, stop])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()
    threadpool_limits(1)
    gc.freeze()  # a collection would copy all inherited pages
    _inherited.append(work)


def _inherited_work(rows: Sequence[Row]) -> tuple[bytes, float]:
    return _inherited[0](rows)


def _on_cores(work: Work, rows: dict[int, Row], cores: int) -> Finished:
    """Sending a brief run's result costs a third of the run, so this process then takes a core."""
    own = work if work.warm_up(next(iter(rows.values()))) else None
    workers = cores - 1 if own else cores
    # A fork inherits the compiled kernels, and does not import the user's script again.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    stop, stopper = context.Pipe(duplex=False)
    with stop, stopper, ProcessPoolExecutor(workers, context, _start_worker, (work, stop)) as pool:
        try:
            with warnings.catch_warnings():  # of other threads; `files.building` guards our locks
                warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
                pool.submit(int)  # starts the workers
            yield from _on_executor(_inherited_work, rows, pool, 2 * workers, own)
        except BaseException:
            stopper.send(None)
            raise


def _on_gpu(work: Work, rows: dict[int, Row]) -> Finished:
    from pinncc.runtime.cuda.ensemble import runs_at_once, train_together

    numbers, first = (
        list(rows),
        Job(work.solver, work.stages, work.keywords(next(iter(rows.values())))),
    )
    size = runs_at_once(first, len(rows))
    for group in (numbers[start : start + size] for start in range(0, len(rows), size)):
        if size > 1:
            jobs = [Job(work.solver, work.stages, work.keywords(rows[k])) for k in group]
            yield from zip(group, train_together(jobs), strict=True)
        else:
            yield group[0], work.one(rows[group[0]])


def spread(work: Work, rows: dict[int, Row], executor: Executor | None) -> Finished:
    if not rows:
        return
    if executor is not None:
        yield from _on_executor(work, rows, executor, MOST_WAITING)
    elif work.stages and work.settings.get("device") == "cuda":
        yield from _on_gpu(work, rows)
    elif (
        cores := min(available_cores(), len(rows))
    ) > 1 and not multiprocessing.current_process().daemon:
        yield from _on_cores(work, rows, cores)
    else:
        yield from ((k, work.one(row)) for k, row in rows.items())
