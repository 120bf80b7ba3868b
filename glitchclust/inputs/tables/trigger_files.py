"""Tables of events in any format, with what their files say of themselves."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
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
from glitchclust.inputs.tables.text_header import column_key
from glitchclust.inputs.tables.text_table import TextBlock, find_column, text_blocks

log = logging.getLogger(__name__)

# In order of preference.
_TIME_KEYS = ("gpstime", "gps", "eventtime", "peaktime", "peakgps", "triggertime", "time", "utc", "utctime")
_DETECTOR_KEYS = ("ifo", "detector")
_CHANNEL_KEYS = ("channel",)
ORIGIN_KEYS = _DETECTOR_KEYS + _CHANNEL_KEYS
_READERS = {
    HDF5_SUFFIXES: event_tables.read_hdf5_triggers,
    (".root",): event_tables.read_root_triggers,
    LIGOLW_SUFFIXES: event_tables.read_ligolw_triggers,
}


@dataclass(frozen=True)
class ReadyBlock:
    """Rows that need no parsing, with the methods of a TextBlock."""

    table: pd.DataFrame

    @property
    def columns(self) -> list[Any]:
        return list(self.table.columns)

    def read(self, only: Collection[Any] | None = None) -> pd.DataFrame:
        return self.table


Block = TextBlock | ReadyBlock


@dataclass(frozen=True)
class EventFile:
    unread: Iterable[Block]
    detector: str = ""
    channel: str = ""
    analysed: np.ndarray | None = None  # (n, 2) the times that its generator searched, if it says

    @property
    def blocks(self) -> Iterator[pd.DataFrame]:
        """Its rows, some at a time; none is empty."""
        return (table for block in self.unread if len(table := block.read()))


def list_tables(source: Any) -> list[Input]:
    """Each file that paths, folders, globs and caches name, and each table that is in memory."""
    return list(list_inputs(source, (*TEXT_SUFFIXES, *(suffix for group in _READERS for suffix in group))))


def open_table(source: Input, setting: str, bare_names: tuple[str, ...] = ("gps_time",)) -> EventFile:
    if isinstance(source, InMemory):
        return EventFile([ReadyBlock(as_table(source.get(setting), bare_names))])
    if not source.is_file():
        raise GlitchclustError("no such file")
    # Omicron names its files DETECTOR-CHANNEL_OMICRON-START-DURATION.
    tag = re.match(r"[A-Z]\d-(.+)_OMICRON\b", source.name, re.IGNORECASE)
    detector = channel_of("", source).detector
    channel = tag[1] if tag else ""
    read = next((read for suffixes, read in _READERS.items() if source.name.lower().endswith(suffixes)), None)
    if not source.stat().st_size:
        log.warning("%s is empty", source)
        return EventFile([], detector, channel, np.empty((0, 2)))  # a job that died searched nothing
    if read is None:
        blocks = text_blocks(source, lambda keys: not keys.isdisjoint(_TIME_KEYS))
        return EventFile(blocks, detector, channel, _analysed(None, source)) if tag else EventFile(blocks)
    table, segments = read(source)
    return EventFile([ReadyBlock(table)], detector, channel, _analysed(segments, source))


def _analysed(segments: np.ndarray | None, path: Path) -> np.ndarray | None:
    if segments is not None and len(stated := intervals.coalesce(segments)):
        return stated
    return np.array([span]) if (span := span_in_name(path)) else None


def time_columns(block: Block) -> list[Any]:
    """The columns that `time_column` and `gps_column` may need."""
    keys = {key + twin for key in _TIME_KEYS for twin in ("", "ns")}
    return [name for name in block.columns if column_key(name) in keys] or block.columns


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
    codes, names = _stated(table, _DETECTOR_KEYS, file.detector)
    return pd.Series(names[codes], table.index)


def origins_in(table: pd.DataFrame, file: EventFile) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """Each row's place in a list of (detector, channel); "" for what is not known."""
    detector_codes, detectors = _stated(table, _DETECTOR_KEYS, file.detector)
    channel_codes, channels = _stated(table, _CHANNEL_KEYS, file.channel)
    codes, pairs = pd.factorize(detector_codes * len(channels) + channel_codes)
    return codes, [(detectors[pair // len(channels)], channels[pair % len(channels)]) for pair in pairs]


def _stated(table: pd.DataFrame, keys: tuple[str, ...], default: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place in an array of names, which are in capitals."""
    if not (column := find_column(table, keys)):
        return np.zeros(len(table), int), np.array([default.upper()], object)
    codes, names = pd.factorize(table[column], use_na_sentinel=False)
    return codes, np.array(["" if pd.isna(name) else str(name).upper() for name in names], object)
