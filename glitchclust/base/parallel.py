"""Sharing work among the cores of one machine.

Threads wait for Python's lock, and two of them do little more than one. A forked process has a lock of its own, starts
in milliseconds, and already holds the data and the compiled code.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from glitchclust.base.cores import cores
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.memory import return_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")
Job = Callable[[int], Any]  # gives the result for the item of that number

_inherited_job: Job  # of a forked worker


def can_fork() -> bool:
    """A child would wait for ever on a lock that another thread held, and macOS's libraries do not survive a fork."""
    return sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.current_process().daemon


def parallel_map(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int | None,
    done: Callable[[Item], object] = id,
    *,
    fork: bool = True,
) -> list[Result]:
    """`task` of each item, in order. The first error stops the rest.

    The workers are forked processes where that is safe, and otherwise threads. So a task must return all that it
    finds, in a form that pickles. `done` is called here, with each item as it is finished.
    """
    count = min(cores(workers), len(items))
    results = {}
    if count <= 1:
        for number, item in enumerate(items):
            results[number] = task(item)
            done(item)
    else:
        start = _in_processes if fork and can_fork() else _in_threads
        # OpenMP's threads are not forked, so a BLAS that is built on it would wait for them.
        with threadpool_limits(1), start(lambda number: task(items[number]), len(items), count) as futures:
            for future in as_completed(futures):
                results[futures[future]] = future.result()
                done(items[futures[future]])
    return [results[number] for number in range(len(items))]


@contextmanager
def in_background(job: Callable[[], object]) -> Iterator[None]:
    """Do a job that only saves time in a forked process, if that is safe. The process ends with the context."""
    if not can_fork():
        yield
        return
    lifeline, our_end = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        _start_worker(id, lifeline, our_end)
        job()

    process = multiprocessing.get_context("fork").Process(target=work)
    with lifeline, our_end:
        with _interrupt_deferred():
            process.start()
        try:
            yield
        finally:
            process.kill()
            process.join()


@contextmanager
def _in_threads(job: Job, jobs: int, workers: int) -> Iterator[dict[Future[Any], int]]:
    pool = ThreadPoolExecutor(workers)
    try:
        yield {pool.submit(job, number): number for number in range(jobs)}
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _in_processes(job: Job, jobs: int, workers: int) -> Iterator[dict[Future[Any], int]]:
    """The workers end when our end of the lifeline closes: on an error, on Ctrl-C, or because we were killed."""
    return_freed_memory()
    lifeline, our_end = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (job, lifeline, our_end))
    with pool, lifeline, our_end:
        try:
            with _interrupt_deferred():
                futures = {pool.submit(_run_inherited_job, number): number for number in range(jobs)}
            yield futures
            pool.shutdown()
        except BrokenProcessPool:
            raise GlitchclustError(
                "a worker process died, perhaps for want of memory: run again with fewer workers"
            ) from None


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Python drops a KeyboardInterrupt that is raised during a fork. The workers keep this handler, which is silent."""
    received = []
    usual = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if received:
            signal.raise_signal(signal.SIGINT)


def _start_worker(job: Job, lifeline: Connection, parents_end: Connection) -> None:
    global _inherited_job
    _inherited_job = job
    gc.freeze()  # the parent's garbage, such as a file with unwritten text, is not for this process to clear up
    parents_end.close()
    threading.Thread(target=_exit_with, args=(lifeline,), daemon=True).start()


def _exit_with(lifeline: Connection) -> None:
    lifeline.poll(None)
    os._exit(1)


def _run_inherited_job(number: int) -> Any:
    return _inherited_job(number)
