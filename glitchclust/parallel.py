"""Run the pieces of work that are not in the cache yet."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tqdm import tqdm

from glitchclust.extraction import Extracted, SnippetPiece, StrainPiece
from glitchclust.io.cache import Cache
from glitchclust.jit import start_compiler
from glitchclust.progress import progress_bar
from glitchclust.settings import Config

Piece = StrainPiece | SnippetPiece


def run_pieces(pieces: Sequence[Piece], config: Config) -> list[Extracted]:
    """The result of each piece, in order. Each is stored as soon as it is done."""
    start_compiler()
    cache = Cache(config.cache)

    def finish(piece: Piece, bar: tqdm) -> Extracted:
        result = cache.load(piece.identity, Extracted) or cache.store(piece.identity, piece())
        bar.update()
        return result

    with progress_bar("measuring", len(pieces)) as bar, ThreadPoolExecutor(config.workers) as pool:
        return list(pool.map(lambda piece: finish(piece, bar), pieces))
