"""Slow channels: time series in HDF5 or GWF, or a table of times and values."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES, reading
from glitchclust.inputs.auxiliary.archive import Complain
from glitchclust.inputs.auxiliary.series import series_channels
from glitchclust.inputs.auxiliary.trigger_files import CHANNEL_KEYS, channel_names
from glitchclust.inputs.strain import gwf, hdf5
from glitchclust.inputs.strain.file import channel_of
from glitchclust.inputs.strain.lists import Span
from glitchclust.inputs.tables.text_table import find_column
from glitchclust.inputs.tables.time_column import gps_column
from glitchclust.inputs.tables.trigger_files import open_table, time_column

Samples = tuple[str, np.ndarray, np.ndarray]  # a channel, and the times (n,) and values (n,) of some of its samples


def read_trends(path: Path, span: Span, complain: Complain) -> Iterator[Samples]:
    """The samples in a file, a part at a time. What cannot be read is complained of."""
    try:
        channels = series_channels(path)
        if not channels:
            with reading(path, "trends"):
                for block in open_table(path, "trends").blocks:
                    yield from _from_table(block)
    except GlitchclustError as error:
        complain("", str(error))
        return
    for channel in channels:
        try:
            yield from _from_series(path, channel, span)
        except GlitchclustError as error:
            complain(channel, str(error))


def _from_series(path: Path, channel: str, span: Span) -> Iterator[Samples]:
    file = (hdf5 if path.suffix.lower() in HDF5_SUFFIXES else gwf).open_channel(path, channel_of(channel, path))
    for frame in np.flatnonzero((file.frames[:, 0] < span[1]) & (file.frames[:, 1] > span[0])).tolist():
        series = file.read(frame, *span)
        # A trend's sample stands for the stretch that follows its time.
        yield channel, series.start + (np.arange(len(series.samples)) + 0.5) / series.sample_rate, series.samples


def _from_table(table: pd.DataFrame) -> Iterator[Samples]:
    """A column for each channel, or the columns `channel` and `value`."""
    time = time_column(table)
    times = gps_column(table, time)
    if (channel := find_column(table, CHANNEL_KEYS)) and (value := find_column(table, ("value", "mean"))):
        values = numbers_or_nan(table[value])
        for name, rows in table.groupby(channel_names(table, channel)).indices.items():
            yield str(name), times[rows], values[rows]
    else:
        yield from ((str(name), times, numbers_or_nan(table[name])) for name in table.columns.drop(time))


def numbers_or_nan(column: pd.Series) -> np.ndarray:
    """Each cell's number, with a decimal point or comma; NaN for a cell that holds none."""
    if column.dtype.kind not in "fiub":
        column = pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")
    return column.to_numpy(float)
