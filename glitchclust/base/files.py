"""Finding the files that the user named, and noticing when they change."""

import glob
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.in_memory import Input

MAX_FILES = 1_000_000
HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
TEXT_SUFFIXES = tuple(
    suffix + packing for packing in ("", ".gz") for suffix in (".csv", ".tsv", ".txt", ".dat", ".seg")
)

Paths = str | Path | Iterable[str | Path]
Stamp = tuple[str, int, int, int]


def find_files(paths: Paths, suffixes: tuple[str, ...]) -> list[Path]:
    """Each file once. Folders and globs give only their files that end in one of `suffixes`."""
    given = [paths] if isinstance(paths, str | Path) else paths
    found = [file for path in given for file in _expand(Path(path).expanduser(), suffixes)]
    if not found:
        raise GlitchclustError("no input files were given")
    if len(found) > MAX_FILES:
        raise GlitchclustError(f"{len(found):,} files were given; the limit is {MAX_FILES:,}")
    return list(dict.fromkeys(found))


def _expand(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        folder = glob.escape(str(path))
        files = _matching(f"{folder}/*", suffixes) or _matching(f"{folder}/**", suffixes)
    elif any(wildcard in str(path) for wildcard in "*?["):
        files = _matching(str(path), suffixes)
    else:
        raise GlitchclustError(f"{path}: no such file or folder")
    if not files:
        raise GlitchclustError(f"{path}: found no file that ends in {', '.join(suffixes)}")
    return files


def _matching(pattern: str, suffixes: tuple[str, ...]) -> list[Path]:
    names = glob.glob(pattern, recursive=True)  # noqa: PTH207 - Path.glob takes no absolute pattern, and shows hidden files
    return sorted(Path(name) for name in names if name.lower().endswith(suffixes) and not Path(name).is_dir())


def stamp(path: Path) -> Stamp:
    """What tells one version of a file from another. The time of modification alone can be set back."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@contextmanager
def reading(path: Input, kind: str) -> Iterator[None]:
    """Turn whatever a file format's library raises on a bad file into one line that names the file."""
    try:
        yield
    except GlitchclustError as error:
        raise GlitchclustError(f"{path}: {error}") from error
    except Exception as error:
        raise GlitchclustError(f"{path}: cannot be read as {kind}: {one_line(error)}") from error


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


def listing(names: Iterable[str], limit: int = 12) -> str:
    """Names for a one-line message."""
    shown = [" ".join(name.split())[:120] for name in names]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit} more" if len(shown) > limit else "")


@cache
def source_digest() -> str:
    """Of this package's code. Work done by other code is stale, whatever its version number says."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"), key=str)
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, paths))).hexdigest()
