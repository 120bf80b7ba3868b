"""Folders that appear whole or not at all."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glitchclust.base.errors import GlitchclustError


def check_target(folder: Path, marker: str, overwrite: bool) -> None:
    """Refuse a folder that is in use, unless asked to replace it and it holds the file `marker`, as ours do."""
    if folder.exists() and not folder.is_dir():
        raise GlitchclustError(f"{folder}: is a file, not a folder")
    if folder.exists() and any(folder.iterdir()):
        if not (folder / marker).is_file():
            raise GlitchclustError(f"{folder}: exists and holds other files; choose a new or empty folder")
        if not overwrite:
            raise GlitchclustError(f"{folder}: exists already; choose another folder or give --overwrite")
    if folder.is_mount() or folder.resolve() == Path.cwd():
        raise GlitchclustError(f"{folder}: cannot be replaced, as it is the current folder or a mount point")
    check_writable(folder.resolve().parent)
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
    """A scratch folder that takes the place of `folder` if all goes well.

    What the old folder held and the new one lacks is carried over.
    """
    folder = folder.resolve()
    check_target(folder, marker, overwrite)
    token = uuid.uuid4().hex[:8]
    scratch, old = (folder.with_name(f".{folder.name}.{state}-{token}") for state in ("partial", "old"))
    try:
        with writing(folder):
            scratch.mkdir(parents=True)
            yield scratch
            check_target(folder, marker, overwrite)
            if folder.exists():
                folder.rename(old)
            scratch.rename(folder)
    finally:
        if old.exists() and not folder.exists():  # interrupted between the two renames
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)
    if old.exists():
        for entry in old.iterdir():
            if not (folder / entry.name).exists():
                entry.rename(folder / entry.name)
        shutil.rmtree(old)
    for sibling in folder.parent.iterdir():
        if sibling.name.startswith(f".{folder.name}.partial-"):  # left by a run that was killed
            shutil.rmtree(sibling, ignore_errors=True)
