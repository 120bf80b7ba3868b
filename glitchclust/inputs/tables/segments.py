"""Segment files: text, segwizard, CSV, LIGO_LW and JSON; and segments in memory."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import TEXT_SUFFIXES, find_files, listing, reading
from glitchclust.base.in_memory import InMemory, Input, as_inputs
from glitchclust.inputs.tables.event_tables import LIGOLW_SUFFIXES, read_ligolw_tables
from glitchclust.inputs.tables.memory_tables import as_table
from glitchclust.inputs.tables.text_table import MAX_BYTES, check_size, find_column, read_text_table
from glitchclust.inputs.tables.time_column import duration_column, gps_column


def _spellings(*words: str) -> tuple[str, ...]:
    forms = ("{}", "{}time", "gps{}", "{}gps", "gps{}time", "t{}", "seg{}", "segment{}", "{}utc", "utc{}")
    return tuple(form.format(word) for word in words for form in forms)


_START_KEYS = _spellings("start", "begin")
_END_KEYS = _spellings("end", "stop")
_DURATION_KEYS = ("duration",)


def read_segments(source: Any) -> np.ndarray:
    """(n, 2) the times that are in any of the files, or in a SegmentList, a DataQualityFlag or a table."""
    inputs: list[Input] = []
    for one in as_inputs(source):
        inputs += [one] if isinstance(one, InMemory) else find_files(one, (*TEXT_SUFFIXES, *LIGOLW_SUFFIXES, ".json"))
    segments = intervals.coalesce(np.vstack([np.empty((0, 2)), *map(_read, inputs)]))
    if not len(segments):
        raise GlitchclustError(f"{listing(map(str, inputs), 3)}: there are no segments")
    return segments


def _table(source: Input) -> pd.DataFrame:
    if isinstance(source, InMemory):
        return _from_memory(source.get("segments"))
    if source.name.lower().endswith(LIGOLW_SUFFIXES):
        return _active_segments(source)
    if source.suffix.lower() == ".json":
        check_size(source.stat().st_size, MAX_BYTES, "bytes")
        return _from_json(json.loads(source.read_bytes()))
    return read_text_table(source, _is_header)


def _from_memory(given: Any) -> pd.DataFrame:
    if isinstance(given, Mapping) and given and all(hasattr(flag, "active") for flag in given.values()):
        _check_one_flag(given)
        (given,) = given.values()
    given = getattr(given, "active", given)
    if isinstance(given, list | tuple | np.ndarray) and np.shape(given) == (2,) and np.asarray(given).dtype.kind != "V":
        given = [tuple(given)]  # one segment
    return as_table(given, ("start", "end"))


def _from_json(document: Any) -> pd.DataFrame:
    """The active segments of a flag as DQSegDB and gwpy write it, GWOSC's timeline, or a bare list of pairs."""
    if isinstance(document, dict):
        if not {"active", "segments"} & document.keys():
            raise GlitchclustError(f"it has no list named 'active' or 'segments'; it holds {listing(document)}")
        document = document.get("active", document.get("segments"))
    return as_table(document, ("start", "end"))


def _check_one_flag(names: Iterable[str]) -> None:
    """The union of, say, an observing flag and a veto would mean nothing."""
    if len(flags := sorted(set(names))) > 1:
        raise GlitchclustError(f"it holds several flags ({listing(flags)}): give only the one to analyse")


def _read(source: Input) -> np.ndarray:
    with reading(source, "segments"):
        table = _table(source)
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
    _check_one_flag(f"{ifos}:{name}" for ifos, name in zip(used.ifos.fillna(""), used["name"], strict=True))
    return segments


def _named_bounds(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    start = gps_column(table, str(find_column(table, _START_KEYS)))
    if end := find_column(table, _END_KEYS):
        return start, gps_column(table, end)
    if duration := find_column(table, _DURATION_KEYS):
        return start, start + duration_column(table, duration)
    raise GlitchclustError("it has a column of starts, but none of ends or durations")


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
