"""Run the pieces of work that are not in the cache yet."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import numpy as np
from threadpoolctl import threadpool_limits

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.jit import start_compiler
from glitchclust.base.progress import progress_bar
from glitchclust.config.sections import Config
from glitchclust.inputs.strain import recent
from glitchclust.observe.cache import Cache
from glitchclust.observe.dask_workers import on_dask
from glitchclust.observe.pieces import Extracted, Piece

# Python's lock lets only a few threads work at once, so more workers are shared out among processes.
_THREADS = 3
_BATCH = 24  # neighbouring pieces go to one process, where they share inflated frames; fewer would not pay its start
_IDLE_SECONDS = 20  # after which a process ends, as it must if the run was killed

Finished = Generator[tuple[int, Extracted], None, None]


def run_pieces(pieces: Sequence[Piece], config: Config) -> list[Extracted]:
    """The result of each piece, in order. Each is stored as soon as it is done, and the first error stops the rest."""
    start_compiler()  # even if nothing is to be done here: the later stages start threads too
    cache = Cache(config.cache)
    stored = (cache.load(piece.identity, Extracted) for piece in pieces)
    results = {number: result for number, result in enumerate(stored) if result}
    if waiting := {number: piece for number, piece in enumerate(pieces) if number not in results}:
        cache.check_writable()
        with progress_bar("measuring", len(waiting)) as bar, closing(_perform(waiting, cache, config)) as finished:
            for number, result in finished:
                results[number] = result
                bar.update()
    return [results[number] for number in range(len(pieces))]


def _perform(pieces: dict[int, Piece], cache: Cache, config: Config) -> Finished:
    if config.scheduler or config.batch.system:
        return _stored(on_dask(pieces, config), pieces, cache)
    workers = config.workers or os.cpu_count() or 1
    if (processes := min(-(-workers // _THREADS), len(pieces) // _BATCH)) > 1:
        return _in_processes(pieces, cache, processes, -(-workers // processes))
    return _stored(_on_threads(pieces, workers), pieces, cache)


def _stored(finished: Finished, pieces: dict[int, Piece], cache: Cache) -> Finished:
    with closing(finished):
        for number, result in finished:
            if not len(result.faults):  # a file that failed today may be readable tomorrow
                cache.store(pieces[number].identity, result)
            yield number, result


def _on_threads(pieces: dict[int, Piece], threads: int) -> Finished:
    pool = ThreadPoolExecutor(threads)
    try:
        numbers = {pool.submit(piece): number for number, piece in pieces.items()}
        for future in as_completed(numbers):
            yield numbers[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)
        recent.forget()


def _in_processes(pieces: dict[int, Piece], cache: Cache, processes: int, threads: int) -> Finished:
    import loky  # unlike multiprocessing, it does not run the user's script again in each process

    rounds = len(pieces) // (processes * _BATCH)
    batches = [
        {number: pieces[number] for number in some.tolist()}
        for some in np.array_split(list(pieces), rounds * processes)
    ]
    pool = loky.ProcessPoolExecutor(processes, timeout=_IDLE_SECONDS)
    try:
        for future in as_completed([pool.submit(_batch, batch, cache, threads) for batch in batches]):
            yield from future.result()
    except loky.BrokenProcessPool as error:
        raise GlitchclustError(
            "a worker process died, perhaps for want of memory: run again with fewer workers"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _batch(pieces: dict[int, Piece], cache: Cache, threads: int) -> list[tuple[int, Extracted]]:
    start_compiler()
    with threadpool_limits(1):
        return list(_stored(_on_threads(pieces, threads), pieces, cache))
