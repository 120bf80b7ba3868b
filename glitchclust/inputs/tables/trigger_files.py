"""Tables of events in any format, with what their files say of themselves."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES, TEXT_SUFFIXES
from glitchclust.base.in_memory import InMemory, Input
from glitchclust.inputs.strain.file import channel_of
from glitchclust.inputs.strain.lists import list_inputs, span_in_name
from glitchclust.inputs.tables import event_tables
from glitchclust.inputs.tables.event_tables import LIGOLW_SUFFIXES
from glitchclust.inputs.tables.memory_tables import as_table
from glitchclust.inputs.tables.text_table import find_column, read_text_blocks

log = logging.getLogger(__name__)

# In order of preference.
_TIME_KEYS = ("gpstime", "gps", "eventtime", "peaktime", "peakgps", "triggertime", "time", "utc", "utctime")
_READERS = {
    HDF5_SUFFIXES: event_tables.read_hdf5_triggers,
    (".root",): event_tables.read_root_triggers,
    LIGOLW_SUFFIXES: event_tables.read_ligolw_triggers,
}


@dataclass(frozen=True)
class EventFile:
    blocks: Iterable[pd.DataFrame]  # its rows, some at a time; none is empty
    detector: str = ""
    channel: str = ""
    analysed: np.ndarray | None = None  # (n, 2) the times that its generator searched, if it says


def list_tables(source: Any) -> list[Input]:
    """Each file that paths, folders, globs and caches name, and each table that is in memory."""
    return list(list_inputs(source, (*TEXT_SUFFIXES, *(suffix for group in _READERS for suffix in group))))


def open_table(source: Input, setting: str, bare_names: tuple[str, ...] = ("gps_time",)) -> EventFile:
    if isinstance(source, InMemory):
        table = as_table(source.get(setting), bare_names)
        return EventFile([table] if len(table) else [])
    if not source.is_file():
        raise GlitchclustError("no such file")
    if not source.stat().st_size:
        log.warning("%s is empty", source)
    # Omicron names its files DETECTOR-CHANNEL_OMICRON-START-DURATION.
    tag = re.match(r"[A-Z]\d-(.+)_OMICRON\b", source.name, re.IGNORECASE)
    detector, channel = channel_of("", source).detector, tag[1] if tag else ""
    read = next((read for suffixes, read in _READERS.items() if source.name.lower().endswith(suffixes)), None)
    if not source.stat().st_size:
        return EventFile([], detector, channel, np.empty((0, 2)))  # a job that died searched nothing
    if read is None:
        blocks = read_text_blocks(source, lambda keys: not keys.isdisjoint(_TIME_KEYS))
        return EventFile(blocks, detector, channel, _analysed(None, source)) if tag else EventFile(blocks)
    table, segments = read(source)
    return EventFile([table] if len(table) else [], detector, channel, _analysed(segments, source))


def _analysed(segments: np.ndarray | None, path: Path) -> np.ndarray | None:
    if segments is not None and len(stated := intervals.coalesce(segments)):
        return stated
    return np.array([span]) if (span := span_in_name(path)) else None


def time_column(table: pd.DataFrame) -> str | int:
    if list(table.columns) == [0]:
        return 0
    if column := find_column(table, _TIME_KEYS):
        return column
    raise GlitchclustError(
        f"none of its {table.shape[1]} columns is named as the time: a header must call one gps_time, time or peak_time"
    )


def detectors_in(table: pd.DataFrame, file: EventFile) -> pd.Series:
    """Each row's detector; "" where it is not known."""
    return _stated(table, ("ifo", "detector"), file.detector)


def channels_in(table: pd.DataFrame, file: EventFile) -> pd.Series:
    return _stated(table, ("channel",), file.channel)


def _stated(table: pd.DataFrame, keys: tuple[str, ...], default: str) -> pd.Series:
    if column := find_column(table, keys):
        return table[column].fillna("").astype(str).str.upper().astype("category")
    return pd.Series(pd.Categorical.from_codes(np.zeros(len(table), np.int8), [default.upper()]), table.index)
