"""Sharing work among the cores of one machine.

Threads wait for Python's lock, and two of them do little more than one. A forked copy of this process has a lock of its
own, starts in milliseconds, and already holds the data and the compiled code.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.jit import start_compiler
from glitchclust.base.memory import return_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")
Worker = Callable[[int], Any]  # gives the result for the item of that number

DIED = "a worker process died, perhaps for want of memory: run again with fewer workers"


def cores(workers: int | None = None) -> int:
    """As many as are asked for, or all, of the cores that this process may use."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(workers or usable, usable)


def can_fork() -> bool:
    """A copy would wait for ever on a lock that another thread held, and macOS's libraries do not survive it."""
    return sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.current_process().daemon


def shared_out(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int | None,
    done: Callable[[Item], object] = id,
    *,
    fork: bool = True,
) -> list[Result]:
    """`task` of each item, in order. The first error stops the rest.

    This thread is one of the workers. The others are copies if they can be, and otherwise threads, so a task must
    return all that it finds, in a form that pickles. `done` is called in this process, from any thread.
    """
    count, results = min(cores(workers), len(items)), dict[int, Result]()
    waiting = iter(range(count, len(items)))

    def here(number: int) -> Result:
        return task(items[number])

    def employ(worker: Worker, first: int) -> None:
        try:
            for number in chain([first], waiting):
                results[number] = worker(number)
                done(items[number])
        finally:
            deque(waiting, maxlen=0)

    if count > 1:
        start_compiler()
        company = _copies(here, count - 1) if fork and can_fork() else nullcontext([here] * (count - 1))
        # OpenMP's threads are not copied, so a BLAS that is built on it would wait for them.
        with threadpool_limits(1), ThreadPoolExecutor(count - 1) as pool, company as others:
            futures = [pool.submit(employ, other, first) for first, other in enumerate(others, 1)]
            employ(here, 0)
            for future in futures:
                future.result()
    elif count:
        employ(here, 0)
    return [results[number] for number in range(len(items))]


def side_by_side(jobs: Sequence[Callable[[], Result]], workers: int | None) -> list[Result]:
    return shared_out(lambda job: job(), jobs, workers)


@contextmanager
def _copies(here: Worker, count: int) -> Iterator[list[Worker]]:
    ends: list[Connection] = []
    processes = []
    return_freed_memory()
    try:
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            ends.append(ours)
            with theirs:
                process = multiprocessing.get_context("fork").Process(target=_serve, args=(here, theirs, ends))
                process.start()
            processes.append(process)
        yield [partial(_ask, end) for end in ends]
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.join()
        for end in ends:
            end.close()


def _ask(copy: Connection, number: int) -> Any:
    try:
        copy.send(number)
        result, error = copy.recv()
    except (EOFError, OSError):
        raise GlitchclustError(DIED) from None
    if error:
        raise error
    return result


def _serve(here: Worker, original: Connection, inherited: list[Connection]) -> None:
    """All that a copy does. With the original's ends of the pipes closed here, it cannot outlive the original."""
    gc.freeze()  # the original's garbage, such as a file with unwritten text, is not for this process to clear up
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for end in inherited:
        end.close()
    with suppress(EOFError, OSError):
        while True:
            original.send(_outcome(here, original.recv()))


def _outcome(here: Worker, number: int) -> tuple[Any, Exception | None]:
    try:
        return here(number), None
    except Exception as error:
        if not isinstance(error, GlitchclustError):
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return None, error
