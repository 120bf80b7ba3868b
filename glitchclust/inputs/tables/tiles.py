"""Time-frequency tiles, of which a trigger generator writes many for each glitch."""

from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.inputs.strain.file import TIME_TOLERANCE
from glitchclust.inputs.tables.numbers import number_column
from glitchclust.inputs.tables.text_table import find_column
from glitchclust.inputs.tables.time_column import duration_column, gps_column

_START_KEYS = ("tstart", "startingtime")
_GAP = 0.1  # seconds between tiles of one glitch; Omicron's own default
_OCTAVES = 16  # from 1 Hz
# Each tile reaches this many octaves beyond its band, so that the tiles of one glitch hold together across frequency.
_REACH = 0.5


def may_hold_tiles(table: Any) -> bool:
    """By its `columns` alone, for a table in text."""
    return find_column(table, _START_KEYS) is not None


def tile_extents(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each tile's start, end, SNR, and lowest and highest octave. Nothing if the rows are glitches already."""
    snr = find_column(table, ("snr",))
    start = find_column(table, _START_KEYS)
    end = find_column(table, ("tend", "endingtime"))
    if snr and start and end:
        starts = gps_column(table, start)
        ends = gps_column(table, end)
    # Gravity Spy's tables descend from sngl_burst, but each of their rows is a glitch.
    elif snr and {"start_time", "duration"} <= set(table) and table.attrs.get("by_generator"):
        starts = gps_column(table, "start_time")
        ends = starts + duration_column(table, "duration")
    else:
        return {}
    low, high = _band(table)
    unknown = ~(high > 0)
    octaves = [np.log2(np.fmax(edge, 1)) + reach for edge, reach in ((low, -_REACH), (high, _REACH))]
    return {
        "start": starts,
        "end": np.maximum(ends, starts + TIME_TOLERANCE),
        "snr": np.nan_to_num(number_column(table, snr)),
        "low": np.where(unknown, 0, octaves[0]).clip(0, _OCTAVES).astype(np.int8),
        "high": np.where(unknown, _OCTAVES, octaves[1]).clip(0, _OCTAVES).astype(np.int8),
    }


def _band(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The edges in Hz; zeros if the table does not give them."""

    def column(*keys: str) -> np.ndarray:
        name = find_column(table, keys)
        return np.nan_to_num(number_column(table, name)) if name else np.zeros(len(table))

    low = column("fstart", "startingfrequency", "flow")
    high = column("fend", "endingfrequency", "fhigh")
    if high.any():
        return low, high
    centre = column("centralfreq", "frequency", "peakfrequency")
    width = column("bandwidth")
    return centre - width / 2, np.where(centre > 0, centre + width / 2, 0)


def loudest_tiles(tiles: pd.DataFrame) -> pd.Series:
    """For the loudest tile of each glitch in one channel, the number of tiles that are nearest to it.

    Tiles that touch in time form a group within each octave. A glitch's loudest tile leads every group that it is in.
    """
    order = np.argsort(-tiles.snr.to_numpy(), kind="stable")
    start, end, low, high, time = (tiles[name].to_numpy() for name in ("start", "end", "low", "high", "gps_time"))
    leads = np.ones(len(tiles), bool)
    for octave in range(low.min(), high.max() + 1):
        within = order[((low <= octave) & (octave <= high))[order]]
        leads[within[_follows(start[within], end[within])]] = False
    peaks = order[leads[order]]
    peaks = peaks[~_follows(time[peaks], time[peaks] + TIME_TOLERANCE)]
    peaks = peaks[np.argsort(time[peaks])]
    nearest = np.searchsorted((time[peaks[1:]] + time[peaks[:-1]]) / 2, time)
    return pd.Series(np.bincount(nearest, minlength=len(peaks)), tiles.index[peaks])


def _follows(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Which spans touch an earlier one of the list, directly or through others."""
    groups = intervals.coalesce(np.column_stack([start, end]), _GAP)
    return pd.Index(np.searchsorted(groups[:, 0], start, side="right")).duplicated()
