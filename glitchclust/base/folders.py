"""Output folders: written by one command at a time, whole or not at all, and never at the cost of the user's files."""

import fcntl
import fnmatch
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folder_record import RECORD, Basis, Record, files_in, fingerprint, read_record
from glitchclust.base.folder_swap import set_aside_all, swap_in

log = logging.getLogger(__name__)

OUTDATED = "OUTDATED.txt"  # in a folder whose run has changed since

_RUN = "results.h5"
_LOCK = ".glitchclust-lock"
_PARTIAL = ".glitchclust-partial"
_READY = ".glitchclust-ready"

_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


def check_target(folder: Path, marker: str, overwrite: bool) -> None:
    """Refuse a folder that is in use, unless asked to replace it and it is ours, of the kind known by `marker`."""
    if folder.exists() and not folder.is_dir():
        raise GlitchclustError(f"{folder}: is a file, not a folder")
    if folder.exists() and {path.name for path in folder.iterdir()} - {RECORD, _LOCK, _PARTIAL, _READY}:
        record = read_record(folder / _READY) or read_record(folder) or Record("", {})
        if (record.marker or kind_of(folder)) != marker:
            raise GlitchclustError(f"{folder}: exists and holds other files; choose a new or empty folder")
        is_current = OUTDATED not in record.files and any((folder / name).exists() for name in (marker, *record.files))
        if is_current and not overwrite:
            raise GlitchclustError(f"{folder}: exists already; choose another folder or give --overwrite")
    check_writable(folder)


def kind_of(folder: Path) -> str:
    """The marker on record, or "". A run that has no record is still a run, though none of its files counts as ours."""
    record = read_record(folder)
    if record and record.marker:
        return record.marker
    import h5py

    with suppress(OSError), h5py.File(folder / _RUN, locking=False) as file:
        if "format_version" in file.attrs and {"assignments", "clusters", "glitches", "config"} <= set(file):
            return _RUN
    return ""


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written nor made. Nothing is left behind."""
    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a full disk or a lack of permission into one line that names the folder."""
    try:
        yield
    except OSError as error:
        raise GlitchclustError(f"{folder}: cannot be written: {error.strerror or error}") from error


@contextmanager
def staged(folder: Path, marker: str, overwrite: bool, made_from: Basis | Sequence[Basis] = ()) -> Iterator[Path]:
    """A scratch folder whose files, if all goes well, take the place of all that we wrote in `folder` before.

    `marker` names a file that this kind of folder always holds. `made_from` has the basis of each run that it rests on.
    An outdated output needs no `overwrite`, and is then moved aside.
    """
    folder = folder.expanduser().resolve()
    check_target(folder, marker, overwrite)
    with _scratch(folder) as scratch:
        check_target(folder, marker, overwrite)  # another command may have come first
        yield scratch
        check_target(folder, marker, overwrite)
        if not overwrite and (record := read_record(folder)) and OUTDATED in record.files:
            set_aside_all(folder, record)
        _commit(scratch, folder, marker, ("*",), [made_from] if isinstance(made_from, dict) else list(made_from))


@contextmanager
def amended(folder: Path, replacing: tuple[str, ...] = (), made_from: list[Basis] | None = None) -> Iterator[Path]:
    """A scratch folder whose files, if all goes well, join those in `folder`, until it is next `staged`.

    Earlier files of ours go if their paths match a pattern in `replacing`.
    """
    folder = folder.expanduser().resolve()
    with _scratch(folder) as scratch:
        yield scratch
        _commit(scratch, folder, "", replacing, made_from)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make other commands wait to write in a folder, so that what is read from it stays true. It may be nested."""
    folder = folder.expanduser().resolve()
    if folder in _held.get() or not folder.parent.is_dir() or folder.is_file():
        yield
        return
    with writing(folder):
        path, descriptor = _acquire(folder)
    token = _held.set(_held.get() | {folder})
    try:
        if (folder / _READY).is_dir():  # left by a command that was killed as it swapped
            with writing(folder):
                swap_in(folder / _READY, folder)
        yield
    finally:
        _held.reset(token)
        path.unlink(missing_ok=True)
        os.close(descriptor)


def _acquire(folder: Path) -> tuple[Path, int]:
    """The system frees the lock of a command that is killed."""
    while True:
        path = _hidden(folder, _LOCK)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.warning("%s: waiting for another command that is writing there", folder)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):  # the last holder removed it
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                if path == _hidden(folder, _LOCK):
                    return path, descriptor
                path.unlink()  # the folder has appeared meanwhile
        os.close(descriptor)


def _hidden(folder: Path, name: str) -> Path:
    """Within the folder, and so under its permissions; beside it while it does not exist."""
    return folder / name if folder.is_dir() else folder.with_name(f".{folder.name}{name}")


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            scratch = _hidden(folder, _PARTIAL)
            shutil.rmtree(scratch, ignore_errors=True)  # as we hold the lock, its writer is dead
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)


def _commit(
    scratch: Path, folder: Path, marker: str, replacing: tuple[str, ...], made_from: list[Basis] | None
) -> None:
    """Without a `marker` or `made_from`, those on record stay."""
    fresh = {name: fingerprint(scratch / name) for name in files_in(scratch)}
    old = read_record(folder) or Record("", {})
    going = {name for pattern in replacing for name in fnmatch.filter(old.files, pattern)}
    staying = {name: mark for name, mark in old.files.items() if name not in going}
    Record(marker or old.marker, staying | fresh, old.made_from if made_from is None else made_from).write(scratch)
    if not folder.exists():
        scratch.rename(folder)
        return
    for parent in {(folder / name).parent for name in (*fresh, *going)}:
        if parent.is_dir():
            check_writable(parent)
    ready = scratch.rename(folder / _READY)
    try:
        swap_in(ready, folder)
    except KeyboardInterrupt:
        swap_in(ready, folder)
        raise
