"""Putting new files in the place of our old ones, in a folder that may hold the user's too."""

import itertools
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from glitchclust.base.files import listing
from glitchclust.base.folder_record import RECORD, Record, files_in, read_record

log = logging.getLogger(__name__)

KEPT = "kept"


def swap_in(ready: Path, folder: Path) -> None:
    """Make `folder` match the record in `ready`, which holds the new files. If cut short, it can be called again."""
    if new := read_record(ready):
        old = read_record(folder) or Record("", {})
        aside = unused_kept_folder(folder)
        for name in files_in(ready):
            for parent in reversed(Path(name).parents[:-1]):
                if not (folder / parent).is_dir():
                    _set_aside(folder, str(parent), aside)
                    (folder / parent).mkdir()
            if old.vouches_for(folder, name) or new.vouches_for(folder, name):
                _copy_permissions(folder / name, ready / name)
            else:
                _set_aside(folder, name, aside)
            shutil.move(ready / name, folder / name)  # a subfolder may be a link to another disk
        for name in sorted(old.files.keys() - new.files.keys()):
            if old.vouches_for(folder, name):
                (folder / name).unlink()
            else:
                _set_aside(folder, name, aside)
            with suppress(OSError):  # it holds more
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
        (ready / RECORD).replace(folder / RECORD)
        if aside.exists():
            kept = listing(files_in(aside))
            log.warning(
                "%s: these are not on record as glitchclust wrote them, so are kept in %s: %s", folder, aside, kept
            )
    shutil.rmtree(ready)


def set_aside_all(folder: Path, record: Record) -> None:
    aside = unused_kept_folder(folder)
    for name in record.files:
        _set_aside(folder, name, aside)
    log.warning("%s: what was there is outdated, and is kept in %s", folder, aside)


def unused_kept_folder(folder: Path) -> Path:
    return next(path for number in itertools.count(1) if not (path := folder / KEPT / str(number)).exists())


def _set_aside(folder: Path, name: str, aside: Path) -> None:
    if os.path.lexists(source := folder / name):
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        if source.parent != folder:
            shutil.copymode(source.parent, (aside / name).parent)
        shutil.move(source, aside / name)


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(PermissionError):  # only a member may give a file to a group
        os.chown(new, -1, old.stat().st_gid)
    shutil.copymode(old, new)
