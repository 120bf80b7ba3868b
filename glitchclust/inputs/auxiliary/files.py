"""Which files the user means, when a folder may be an archive with a subfolder for each channel."""

import glob
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glitchclust.base.files import HDF5_SUFFIXES, TEXT_SUFFIXES
from glitchclust.base.in_memory import InMemory, Input, as_inputs
from glitchclust.inputs.strain.lists import Span, list_inputs
from glitchclust.inputs.tables.event_tables import LIGOLW_SUFFIXES

Complain = Callable[[str, str], None]  # a channel, or "" if that is unknown, and what is wrong with one of its files

_SUFFIXES = (*HDF5_SUFFIXES, *TEXT_SUFFIXES, *LIGOLW_SUFFIXES, ".root", ".trg", ".gwf")
_NAMED_AS_DATA = re.compile(r"-\d{9,10}-\d+\.")


def list_archive(given: Any, complain: Complain) -> dict[Input, Span | None]:
    """Each file at any depth, those in caches, and what is in memory, with the span that its name or cache claims.

    A file that is named as data, but is of no known format, is complained of.
    """
    is_several_tables = type(given) in (list, tuple) and all(hasattr(one, "columns") for one in given)
    inputs = [InMemory(table) for table in given] if is_several_tables else as_inputs(given)
    deep = [_with_subfolders(one) for one in inputs]
    named = {one.expanduser() for one in inputs if isinstance(one, Path)}
    kept = {}
    for source, claimed in list_inputs(deep, ("",)).items():
        if isinstance(source, InMemory) or source in named or source.name.lower().endswith(_SUFFIXES):
            kept[source] = claimed
        elif _NAMED_AS_DATA.search(source.name):
            complain("", f"{source}: its suffix is none of {', '.join(_SUFFIXES)}")
    return kept


def overlaps(claimed: Span | None, span: Span) -> bool:
    """Whether a file may have data in the span."""
    return claimed is None or (claimed[0] < span[1] and claimed[1] > span[0])


def _with_subfolders(source: Input) -> Input:
    if isinstance(source, Path) and source.expanduser().is_dir():
        return Path(glob.escape(str(source.expanduser()))) / "**"
    return source
