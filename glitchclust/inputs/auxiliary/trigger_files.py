"""One file of auxiliary triggers: Omicron's, KleineWelle's, SNAX's, or any table."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES, reading
from glitchclust.base.in_memory import InMemory, Input
from glitchclust.inputs.auxiliary.names import kleinewelle_channel, omicron_channel, without_detector
from glitchclust.inputs.tables.numbers import number_column
from glitchclust.inputs.tables.text_table import MAX_BYTES, check_size, find_column
from glitchclust.inputs.tables.time_column import gps_column
from glitchclust.inputs.tables.trigger_files import open_table, time_column

CHANNEL_KEYS = ("channel", "channelname", "auxchannel", "chan")

# KleineWelle's columns are start, end, time, frequency, energy, normalised energy, pixels, significance and channel.
_KW_TIME = 2
_KW_ENERGY = 5
_KW_PIXELS = 6
_KW_CHANNEL = 8
_SNAX_SPAN = re.compile(r"(\d{9,10}(?:\.\d*)?)_(\d+(?:\.\d*)?)")
_SNAX_NOISE = 5.0  # SNAX can keep the loudest tile of every sixteenth of a second, which is mostly below this SNR


@dataclass(frozen=True)
class Triggered:
    """What one file has of one channel."""

    triggers: np.ndarray  # (n, 2) time, and SNR or 0 where there is none
    searched: np.ndarray | None = None  # (m, 2) segments, if the file says


def read_trigger_file(source: Input, name: str, detector: str) -> dict[str, Triggered]:
    """By channel. `name` is that of rows that state none. Rows of any other than the `detector` are left out."""
    with reading(source, "triggers"):
        if isinstance(source, InMemory):
            return _read_in_memory(source, name, detector)
        if source.suffix.lower() == ".trg":
            return _read_kleinewelle(source, name)
        if not source.stat().st_size:
            raise GlitchclustError("it is empty")
        if source.suffix.lower() in HDF5_SUFFIXES:
            with h5py.File(source, locking=False) as file:
                if omicron_channel(source):
                    return {name: _read_omicron(file)}
                if channels := _read_snax(file):
                    return channels
        return _read_any_table(source, name, detector)


def _read_in_memory(source: InMemory, name: str, detector: str) -> dict[str, Triggered]:
    """A table, or a dict of each channel's table or times."""
    held = source.get("aux")
    tables = held if isinstance(held, Mapping) and not _names_a_time(held) else {name: held}
    channels: dict[str, Triggered] = {}
    for key, table in tables.items():
        channels |= _read_any_table(InMemory(table), str(key), detector)
    return channels


def _names_a_time(columns: Mapping[str, object]) -> bool:
    try:
        time_column(pd.DataFrame(columns=list(columns)))
    except GlitchclustError:
        return False
    return True


def _read_omicron(file: h5py.File) -> Triggered:
    """An archive has thousands of these files, so they are not made into tables."""
    segments = file["segments"][()] if "segments" in file else None
    searched = None if segments is None else np.column_stack([segments["start"], segments["end"]])
    return Triggered(_from_records(_records(file["triggers"])), searched)


def _read_snax(file: h5py.File) -> dict[str, Triggered]:
    """A group for each channel, with a table for each span. Nothing, if the file is not laid out so."""
    channels = {}
    for channel, group in file.items():
        spans = (
            {key: span for key in group if (span := _SNAX_SPAN.fullmatch(key))} if isinstance(group, h5py.Group) else {}
        )
        if spans:
            records = np.concatenate([_records(group[key]) for key in spans])
            records = records[np.isfinite(records["time"]) & (records["snr"] >= _SNAX_NOISE)]
            starts_and_durations = np.array([span.groups() for span in spans.values()], float)
            channels[channel] = Triggered(_from_records(records), starts_and_durations.cumsum(axis=1))
    return channels


def _records(dataset: h5py.Dataset) -> np.ndarray:
    check_size(dataset.nbytes, MAX_BYTES, "bytes")
    return dataset[()]


def _from_records(records: np.ndarray) -> np.ndarray:
    return _triggers(gps_column(pd.DataFrame({"time": records["time"]}), "time"), records["snr"])


def _read_kleinewelle(path: Path, channel: str) -> dict[str, Triggered]:
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        table = pd.read_csv(path, sep=r"\s+", comment="#", header=None)
    except pd.errors.EmptyDataError:  # a few quiet seconds
        return {}
    if table.shape[1] not in (_KW_CHANNEL, _KW_CHANNEL + 1) or table.isna().any(axis=None):
        raise GlitchclustError("KleineWelle's rows have 8 numbers, and then perhaps a channel")
    snr = np.sqrt(np.maximum(table[_KW_ENERGY].to_numpy(float) - table[_KW_PIXELS].to_numpy(float), 0))
    triggers = _triggers(gps_column(table, _KW_TIME), snr)
    names = _without_bands(table.get(_KW_CHANNEL, pd.Series(channel, table.index)))
    return {name: Triggered(triggers[rows]) for name, rows in rows_by_channel(names).items()}


def _read_any_table(source: Input, channel: str, detector: str) -> dict[str, Triggered]:
    file = open_table(source, "aux", ("gps_time", "snr"))
    is_omicron = isinstance(source, Path) and omicron_channel(source)
    parts: dict[str, list[np.ndarray]] = defaultdict(list, {channel: [np.zeros((0, 2))]} if is_omicron else {})
    for block in file.blocks:
        snr = find_column(block, ("snr",))
        times = gps_column(block, time_column(block))
        triggers = _triggers(times, number_column(block, snr) if snr else np.zeros(len(block)))
        names = pd.Series(channel, block.index) if is_omicron else channel_names(block, detector, channel)
        if "-KW_" in str(source):
            names = _without_bands(names)
        for name, rows in rows_by_channel(names).items():
            parts[name].append(triggers[rows])
    # In a file of many channels, the span that was searched is also that of the channels that have no row.
    searched = file.analysed if is_omicron else None
    return {name: Triggered(np.concatenate(rows), searched) for name, rows in parts.items()}


def channel_names(table: pd.DataFrame, detector: str, default: str = "") -> pd.Series:
    """Each row's channel; missing for a row of another detector. If none is chosen, the name says whose it is."""
    column = find_column(table, CHANNEL_KEYS)
    names = table[column].fillna("").astype(str).str.strip() if column else pd.Series(default, table.index)
    if (blank := names == "").any():
        raise GlitchclustError(f"{table.index.name or 'row'} {blank.idxmax()}: the channel is missing")
    if not (column := find_column(table, ("ifo", "detector"))):
        return names
    detectors = table[column].fillna("").astype(str).str.strip().str.upper()
    if detector:
        return names.where(detectors.isin([detector, ""]))
    is_bare = names.isin([name for name in names.unique() if without_detector(name) == name])
    return names.mask(is_bare & (detectors != ""), detectors + ":" + names)


def rows_by_channel(names: pd.Series) -> dict[str, np.ndarray]:
    return {str(name): np.asarray(rows) for name, rows in names.groupby(names).indices.items()}


def _triggers(times: np.ndarray, snr: np.ndarray) -> np.ndarray:
    return np.column_stack([times, np.fmax(snr, 0)])


def _without_bands(names: pd.Series) -> pd.Series:
    return names.map({name: kleinewelle_channel(str(name)) for name in names.dropna().unique()})
