"""Which files the user means, when a folder may be an archive with a subfolder for each channel."""

import glob
from pathlib import Path

from glitchclust.base.files import HDF5_SUFFIXES, TEXT_SUFFIXES, Paths
from glitchclust.inputs.strain.lists import Span, list_files
from glitchclust.inputs.tables.event_tables import LIGOLW_SUFFIXES

_SUFFIXES = (*HDF5_SUFFIXES, *TEXT_SUFFIXES, *LIGOLW_SUFFIXES, ".root", ".trg", ".gwf")


def list_archive(paths: Paths) -> dict[Path, Span | None]:
    """Each file at any depth, and those in caches, with the span that its name or its cache claims for it."""
    given = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | Path) else paths)]
    deep = [f"{glob.escape(str(path))}/**" if path.is_dir() else path for path in given]
    return list_files(deep, _SUFFIXES)
