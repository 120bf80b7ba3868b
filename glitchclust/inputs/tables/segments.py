"""Segment files: text, segwizard, CSV and LIGO_LW."""

from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import TEXT_SUFFIXES, Paths, find_files, listing, reading
from glitchclust.inputs.tables.event_tables import LIGOLW_SUFFIXES, read_ligolw_tables
from glitchclust.inputs.tables.text_table import find_column, read_text_table
from glitchclust.inputs.tables.time_column import gps_column


def _spellings(*words: str) -> tuple[str, ...]:
    forms = ("{}", "{}time", "gps{}", "{}gps", "gps{}time", "t{}", "seg{}", "segment{}", "{}utc", "utc{}")
    return tuple(form.format(word) for word in words for form in forms)


_START_KEYS, _END_KEYS = _spellings("start", "begin"), _spellings("end", "stop")
_DURATION_KEYS = ("duration",)


def read_segments(paths: Paths) -> np.ndarray:
    """(n, 2) the times that are in any of the files."""
    files = find_files(paths, TEXT_SUFFIXES + LIGOLW_SUFFIXES)
    segments = intervals.coalesce(np.vstack([_read_file(path) for path in files]))
    if not len(segments):
        raise GlitchclustError(f"{listing(map(str, files), 3)}: there are no segments")
    return segments


def _read_file(path: Path) -> np.ndarray:
    with reading(path, "segments"):
        is_xml = path.name.lower().endswith(LIGOLW_SUFFIXES)
        table = _active_segments(path) if is_xml else read_text_table(path, _is_header)
        if table.empty:
            return np.empty((0, 2))
        start, end = _named_bounds(table) if find_column(table, _START_KEYS) else _bare_bounds(table)
        if (backward := end < start).any():
            where = f"{table.index.name or 'row'} {table.index[backward.argmax()]}"
            raise GlitchclustError(f"{where}: the segment ends before it starts")
        return np.column_stack([start, end])


def _is_header(keys: set[str]) -> bool:
    return not keys.isdisjoint(_START_KEYS) and not keys.isdisjoint(_END_KEYS + _DURATION_KEYS)


def _active_segments(path: Path) -> pd.DataFrame:
    segments, definers = read_ligolw_tables(path, "segment", "segment_definer")
    used = definers[definers.segment_def_id.isin(segments.segment_def_id)]
    # The union of, say, an observing flag and a veto would mean nothing.
    if len(flags := sorted(set(used.ifos + ":" + used["name"]))) > 1:
        raise GlitchclustError(f"it holds several flags ({listing(flags)}): give a file with only the one to analyse")
    return segments


def _named_bounds(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    start = gps_column(table, str(find_column(table, _START_KEYS)))
    if end := find_column(table, _END_KEYS):
        return start, gps_column(table, end)
    return start, start + gps_column(table, str(find_column(table, _DURATION_KEYS)))


def _bare_bounds(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Without a header, the layout is told by a duration that fits, or else by an index that counts up."""
    columns = [gps_column(table, name) for name in table.columns[:4]]
    if len(columns) == 2:
        return columns[0], columns[1]
    for start, end, duration in zip(columns, columns[1:], columns[2:], strict=False):
        if np.allclose(end - start, duration, rtol=0, atol=0.01):
            return start, end
    if len(columns) == 3 and columns[0][0] in (0, 1) and (np.diff(columns[0]) == 1).all():
        return columns[1], columns[2]
    raise GlitchclustError("its columns are not [index] start end [duration]: add a header that names start and end")
