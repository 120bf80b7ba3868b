"""Run the pieces of work that are not in the cache yet."""

from collections.abc import Callable, Sequence
from contextlib import closing
from math import ceil

import numpy as np

from glitchclust.base.cores import cores
from glitchclust.base.parallel import can_fork, parallel_map
from glitchclust.base.progress import progress_bar
from glitchclust.config.sections import Config
from glitchclust.inputs.strain import recent
from glitchclust.observe.cache import Cache
from glitchclust.observe.dask_workers import on_dask
from glitchclust.observe.pieces import LONGEST_STRETCH, Extracted, Piece, SnippetPiece

_THREADS_ON_A_FRAME = 3  # that share a large frame in one process; Python's lock would keep further ones waiting
_PIECES_OF_A_FRAME = 24  # neighbours that are worth inflating a long frame for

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
    """Processes take batches of neighbouring pieces, and the threads of one share the frames that they inflate."""
    processes, batches = _batches(pieces, cores(workers))
    threads = ceil(cores(workers) / processes)

    def perform(batch: list[Piece], done: Callable[[Piece], object] = id) -> list[Extracted]:
        try:
            return parallel_map(lambda piece: _stored(cache, piece, piece()), batch, threads, done, fork=False)
        finally:
            recent.forget()

    if processes == 1:
        return perform(pieces, lambda _: progress(1))
    parts = parallel_map(perform, batches, processes, lambda batch: progress(len(batch)))
    return [result for part in parts for result in part]


def _batches(pieces: list[Piece], workers: int) -> tuple[int, list[list[Piece]]]:
    """The number of processes, and the pieces that one takes at a time."""
    sources = [piece.source for piece in pieces if not isinstance(piece, SnippetPiece)]
    if not can_fork():
        return 1, [pieces]
    if not any(file.least_read > LONGEST_STRETCH / 2 for source in sources for file in source.files):
        return min(workers, len(pieces)), [[piece] for piece in pieces]
    if any(source.has_large_frames for source in sources):
        workers = ceil(workers / _THREADS_ON_A_FRAME)
    worthwhile = max(len(pieces) // _PIECES_OF_A_FRAME, 1)
    processes = min(workers, worthwhile)
    numbers = np.array_split(np.arange(len(pieces)), worthwhile // processes * processes)
    return processes, [[pieces[number] for number in some] for some in numbers]


def _stored(cache: Cache, piece: Piece, result: Extracted) -> Extracted:
    if not len(result.faults):  # a file that failed today may be readable tomorrow
        cache.store(piece.identity, result)
    return result
