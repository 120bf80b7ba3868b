"""Output folders: written by one command at a time, whole or not at all, and never at the cost of the user's files."""

import fcntl
import fnmatch
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folder_kinds import EVALUATION, EXPORT, RUN, SIMULATION, recognise
from glitchclust.base.folder_record import RECORD, Record, files_in, fingerprint, read_record
from glitchclust.base.folder_swap import KEPT, swap_in

log = logging.getLogger(__name__)

OUTDATED = "OUTDATED.txt"

_LOCK, _PARTIAL, _READY = ".glitchclust-lock", ".glitchclust-partial", ".glitchclust-ready"
_QUICKLY_REMADE = (EVALUATION, EXPORT, "witnesses.csv", "similar.csv")

_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


def check_target(folder: Path, marker: str, overwrite: bool) -> None:
    """Refuse a folder that is in use, unless asked to replace it and it is ours, of the kind known by `marker`."""
    if folder.exists() and not folder.is_dir():
        raise GlitchclustError(f"{folder}: is a file, not a folder")
    if folder.exists() and {path.name for path in folder.iterdir()} - {RECORD, _LOCK, _PARTIAL, _READY}:
        record = read_record(folder / _READY) or recognise(folder)
        if record.marker != marker:
            raise GlitchclustError(f"{folder}: exists and holds other files; choose a new or empty folder")
        if not overwrite and any((folder / name).exists() for name in record.files):
            raise GlitchclustError(f"{folder}: exists already; choose another folder or give --overwrite")
    check_writable(folder)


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
def staged(folder: Path, marker: str, overwrite: bool) -> Iterator[Path]:
    """A scratch folder whose files, if all goes well, take the place of all that we wrote in `folder` before.

    `marker` names a file that this kind of folder always holds.
    """
    folder = folder.expanduser().resolve()
    check_target(folder, marker, overwrite)
    with _scratch(folder) as scratch:
        check_target(folder, marker, overwrite)  # another command may have come first
        yield scratch
        check_target(folder, marker, overwrite)
        if marker == RUN:
            _retire_outputs_within(folder)
        _commit(scratch, folder, marker, ("*",))


@contextmanager
def amended(folder: Path, replacing: tuple[str, ...] = ()) -> Iterator[Path]:
    """A scratch folder whose files, if all goes well, join those in `folder`, until it is next `staged`.

    Earlier files of ours go if their paths match a pattern in `replacing`.
    """
    folder = folder.expanduser().resolve()
    with _scratch(folder) as scratch:
        yield scratch
        _commit(scratch, folder, None, replacing)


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


def _commit(scratch: Path, folder: Path, marker: str | None, replacing: tuple[str, ...]) -> None:
    fresh = {name: fingerprint(scratch / name) for name in files_in(scratch)}
    old = recognise(folder, fresh)
    going = {name for pattern in replacing for name in fnmatch.filter(old.files, pattern)}
    staying = {name: mark for name, mark in old.files.items() if name not in going}
    if not folder.exists():
        Record(marker or "", fresh).write(scratch)
        scratch.rename(folder)
        return
    for parent in {(folder / name).parent for name in (*fresh, *going)}:
        if parent.is_dir():
            check_writable(parent)
    if old != read_record(folder):
        old.write(scratch)
        (scratch / RECORD).replace(folder / RECORD)
    Record(marker or old.marker, staying | fresh).write(scratch)
    ready = scratch.rename(folder / _READY)
    try:
        swap_in(ready, folder)
    except KeyboardInterrupt:
        swap_in(ready, folder)
        raise


def _retire_outputs_within(run_folder: Path) -> None:
    """What was made from the run that is going must not pass for current. Other runs and simulations stand alone."""
    for name, subfolders, _ in os.walk(run_folder):
        folder = Path(name)
        subfolders[:] = [sub for sub in subfolders if sub not in (KEPT, _PARTIAL, _READY)]
        marker = recognise(folder).marker if folder != run_folder else ""
        if marker in (RUN, SIMULATION):
            subfolders.clear()
        elif marker in _QUICKLY_REMADE:
            _remove(folder)
        elif marker:
            with amended(folder) as scratch:
                (scratch / OUTDATED).write_text("The run that this was made from has changed since.\n")
            log.warning("%s: was made from the earlier run, and is marked with %s", folder, OUTDATED)


def _remove(folder: Path) -> None:
    """Our files, and the folder too unless it holds the user's."""
    if not recognise(folder).files:
        return
    with amended(folder, ("*",)):
        log.warning("%s: was made from the earlier run, so its files are removed", folder)
    if list(folder.iterdir()) == [folder / RECORD]:
        (folder / RECORD).unlink()
        folder.rmdir()
