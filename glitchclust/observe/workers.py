"""Run the pieces of work that are not in the cache yet."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from functools import partial
from math import ceil

import numpy as np
from threadpoolctl import threadpool_limits

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.parallel import DIED, can_fork, cores, shared_out
from glitchclust.base.progress import progress_bar
from glitchclust.config.sections import Config
from glitchclust.inputs.strain import recent
from glitchclust.observe.cache import Cache
from glitchclust.observe.dask_workers import on_dask
from glitchclust.observe.pieces import LONGEST_STRETCH, Extracted, Piece, SnippetPiece
from glitchclust.waveform.denoise import awaits_compiling

_MOST_THREADS = 3  # in one process; Python's lock would keep further ones waiting
_BATCH = 24  # neighbouring pieces that are worth a long frame of their own, or the start of a new interpreter
_IDLE_SECONDS = 20  # after which a new interpreter ends, as it must if the run was killed

Progress = Callable[[int], object]


def run_pieces(pieces: Sequence[Piece], config: Config) -> list[Extracted]:
    """The result of each piece, in order. Each is stored as soon as it is done, and the first error stops the rest."""
    cache = Cache(config.cache)
    stored = (cache.load(piece.identity, Extracted) for piece in pieces)
    results = {number: result for number, result in enumerate(stored) if result}
    if waiting := {number: piece for number, piece in enumerate(pieces) if number not in results}:
        cache.check_writable()
        with progress_bar("measuring", len(waiting)) as bar:
            results |= _perform(waiting, cache, config, bar.update)
    return [results[number] for number in range(len(pieces))]


def _perform(pieces: dict[int, Piece], cache: Cache, config: Config, progress: Progress) -> dict[int, Extracted]:
    if not (config.scheduler or config.batch.system):
        return dict(zip(pieces, _on_this_machine(list(pieces.values()), cache, config.workers, progress), strict=True))
    results = {}
    with closing(on_dask(pieces, config)) as finished:
        for number, result in finished:
            results[number] = _stored(cache, pieces[number], result)
            progress(1)
    return results


def _on_this_machine(pieces: list[Piece], cache: Cache, workers: int | None, progress: Progress) -> list[Extracted]:
    forking = can_fork()
    processes, threads, sizes = plan(pieces, cores(workers), forking)
    if processes == 1:
        return _in_threads(cache, threads, pieces, progress)
    batches = [pieces[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
    # Otherwise every process of a first run would compile the same kernels.
    first = _in_threads(cache, 1, [batches[0].pop(0)], progress) if awaits_compiling() else []
    if forking:
        parts = shared_out(partial(_in_threads, cache, threads), batches, processes, lambda some: progress(len(some)))
    else:
        parts = _in_new_interpreters(partial(_afresh, cache, threads), batches, processes, progress)
    return first + [result for part in parts for result in part]


def plan(pieces: Sequence[Piece], workers: int, forking: bool) -> tuple[int, int, list[int]]:
    """The number of processes, the threads of each, and the size of each batch of pieces that one takes at a time."""
    sources = [piece.source for piece in pieces if not isinstance(piece, SnippetPiece)]
    long_frames = any(file.least_read > LONGEST_STRETCH / 2 for source in sources for file in source.files)
    threads = 1 if forking and not any(source.has_large_frames for source in sources) else _MOST_THREADS
    batch = 1 if forking and not long_frames else _BATCH
    processes = max(min(ceil(workers / threads), len(pieces) // batch), 1)
    batches = len(pieces) if batch == 1 else max(len(pieces) // (processes * batch) * processes, 1)
    return processes, ceil(workers / processes), [len(some) for some in np.array_split(range(len(pieces)), batches)]


def _in_threads(cache: Cache, threads: int, pieces: list[Piece], progress: Progress = id) -> list[Extracted]:
    """Threads share the frames that they inflate."""
    try:
        return shared_out(lambda one: _stored(cache, one, one()), pieces, threads, lambda _: progress(1), fork=False)
    finally:
        recent.forget()


def _stored(cache: Cache, piece: Piece, result: Extracted) -> Extracted:
    if not len(result.faults):  # a file that failed today may be readable tomorrow
        cache.store(piece.identity, result)
    return result


def _in_new_interpreters(
    task: Callable[[list[Piece]], list[Extracted]], batches: list[list[Piece]], processes: int, progress: Progress
) -> list[list[Extracted]]:
    import loky  # unlike multiprocessing, it does not run the user's script again in each process

    pool = loky.ProcessPoolExecutor(processes, timeout=_IDLE_SECONDS)
    try:
        futures = [pool.submit(task, batch) for batch in batches]
        for future in as_completed(futures):
            progress(len(future.result()))
        return [future.result() for future in futures]
    except loky.BrokenProcessPool as error:
        raise GlitchclustError(DIED) from error
    finally:
        pool.shutdown(kill_workers=True)


def _afresh(cache: Cache, threads: int, pieces: list[Piece]) -> list[Extracted]:
    with threadpool_limits(1):
        return _in_threads(cache, threads, pieces)
