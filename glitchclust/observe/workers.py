"""Run the pieces of work that are not in the cache yet."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

from glitchclust.base.jit import start_compiler
from glitchclust.base.progress import progress_bar
from glitchclust.config.sections import Config
from glitchclust.inputs.strain import recent
from glitchclust.observe.cache import Cache
from glitchclust.observe.dask_workers import on_dask
from glitchclust.observe.pieces import Extracted, Piece


def run_pieces(pieces: Sequence[Piece], config: Config) -> list[Extracted]:
    """The result of each piece, in order. Each is stored as soon as it is done, and the first error stops the rest."""
    start_compiler()  # even if nothing is to be done here: the later stages start threads too
    cache = Cache(config.cache)
    stored = (cache.load(piece.identity, Extracted) for piece in pieces)
    results = {number: result for number, result in enumerate(stored) if result}
    if waiting := {number: piece for number, piece in enumerate(pieces) if number not in results}:
        cache.check_writable()
        perform = on_dask if config.scheduler or config.batch.system else _on_threads
        with progress_bar("measuring", len(waiting)) as bar, closing(perform(waiting, config)) as finished:
            for number, result in finished:
                results[number] = result
                if not len(result.faults):  # a file that failed today may be readable tomorrow
                    cache.store(pieces[number].identity, result)
                bar.update()
    return [results[number] for number in range(len(pieces))]


def _on_threads(pieces: dict[int, Piece], config: Config) -> Generator[tuple[int, Extracted], None, None]:
    pool = ThreadPoolExecutor(config.workers)
    try:
        numbers = {pool.submit(piece): number for number, piece in pieces.items()}
        for future in as_completed(numbers):
            yield numbers[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)
        recent.forget()
