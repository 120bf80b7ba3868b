"""Where what is built once is kept: compiled code, and matplotlib's list of fonts."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def user_cache() -> Path | None:
    """Our folder in the user's cache, or its stand-in when the home folder is read-only."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "glitchclust"
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return stand_in_cache()


def stand_in_cache() -> Path | None:
    """A lasting folder among the temporary files, if there is one that only this user can write."""
    try:
        folder = Path(tempfile.gettempdir()) / f"glitchclust-{os.geteuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    # Machine code is loaded from it, so one that another user prepared must not be trusted.
    return folder if status.st_uid == os.geteuid() and status.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700 else None


def house_matplotlib() -> None:
    """Call before matplotlib is imported. With nowhere to write, it would warn and list all fonts on every run."""
    if not os.access(os.environ.get("HOME", ""), os.W_OK) and (folder := stand_in_cache()):
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
