"""One file of auxiliary triggers: Omicron's, KleineWelle's, or any table."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES, reading
from glitchclust.inputs.auxiliary.names import kleinewelle_channel, omicron_channel
from glitchclust.inputs.tables.text_table import MAX_BYTES, check_size, find_column
from glitchclust.inputs.tables.time_column import gps_column, number_column
from glitchclust.inputs.tables.trigger_files import open_table, time_column

CHANNEL_KEYS = ("channel", "channelname", "auxchannel", "chan")

# KleineWelle's columns are start, end, time, frequency, energy, normalised energy, pixels, significance and channel.
_KW_TIME, _KW_ENERGY, _KW_PIXELS, _KW_CHANNEL = 2, 5, 6, 8


@dataclass(frozen=True)
class TriggerFile:
    triggers: dict[str, np.ndarray]  # for each channel (n, 2): time, and SNR or 0 where there is none
    segments: np.ndarray | None = None  # (m, 2) that were searched, if the file says


def read_trigger_file(path: Path, name: str) -> TriggerFile:
    """`name` is the channel of rows that state none."""
    with reading(path, "triggers"):
        if path.suffix.lower() == ".trg":
            return _read_kleinewelle(path, name)
        if not path.stat().st_size:
            raise GlitchclustError("it is empty")
        if path.suffix.lower() in HDF5_SUFFIXES and omicron_channel(path):
            return _read_omicron(path, name)
        return _read_any_table(path, name)


def _read_omicron(path: Path, channel: str) -> TriggerFile:
    """An archive has thousands of these files, so they are not made into tables."""
    with h5py.File(path, locking=False) as file:
        dataset = file["triggers"]
        check_size(dataset.nbytes, MAX_BYTES, "bytes")
        records, segments = dataset[()], file["segments"][()] if "segments" in file else None
    times = gps_column(pd.DataFrame({"time": records["time"]}), "time")
    searched = None if segments is None else np.c_[segments["start"], segments["end"]]
    return TriggerFile({channel: _triggers(times, records["snr"])}, searched)


def _read_kleinewelle(path: Path, channel: str) -> TriggerFile:
    check_size(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        table = pd.read_csv(path, sep=r"\s+", comment="#", header=None)
    except pd.errors.EmptyDataError:  # a few quiet seconds
        return TriggerFile({})
    if table.shape[1] not in (_KW_CHANNEL, _KW_CHANNEL + 1) or table.isna().any(axis=None):
        raise GlitchclustError("KleineWelle's rows have 8 numbers, and then perhaps a channel")
    snr = np.sqrt(np.maximum(table[_KW_ENERGY].to_numpy(float) - table[_KW_PIXELS].to_numpy(float), 0))
    names = table.get(_KW_CHANNEL, pd.Series(channel, table.index))
    return TriggerFile(_by_channel(_without_bands(names), _triggers(gps_column(table, _KW_TIME), snr)))


def _read_any_table(path: Path, channel: str) -> TriggerFile:
    file = open_table(path, "aux")
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    for block in file.blocks:
        snr, column = find_column(block, ("snr",)), find_column(block, CHANNEL_KEYS)
        times = gps_column(block, time_column(block))
        triggers = _triggers(times, number_column(block, snr) if snr else np.zeros(len(block)))
        if omicron_channel(path) or not column:
            parts[channel].append(triggers)
            continue
        names = channel_names(block, column)
        for name, rows in _by_channel(_without_bands(names) if "-KW_" in path.name else names, triggers).items():
            parts[name].append(rows)
    return TriggerFile({name: np.concatenate(rows) for name, rows in parts.items()}, file.analysed)


def channel_names(table: pd.DataFrame, column: str) -> pd.Series:
    names = table[column].fillna("").astype(str)
    if (blank := names == "").any():
        raise GlitchclustError(f"{table.index.name or 'row'} {blank.idxmax()}: the channel is missing")
    return names


def _triggers(times: np.ndarray, snr: np.ndarray) -> np.ndarray:
    return np.column_stack([times, np.fmax(snr, 0)])


def _without_bands(names: pd.Series) -> pd.Series:
    return names.map({name: kleinewelle_channel(str(name)) for name in names.unique()})


def _by_channel(names: pd.Series, triggers: np.ndarray) -> dict[str, np.ndarray]:
    return {str(name): triggers[rows] for name, rows in names.groupby(names).indices.items()}
