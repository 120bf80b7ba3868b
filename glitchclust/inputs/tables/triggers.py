"""Trigger files of every kind, as one table with a row for each glitch."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES, TEXT_SUFFIXES, Paths, find_files, listing, reading
from glitchclust.inputs.strain.file import TIME_TOLERANCE, channel_of
from glitchclust.inputs.tables import event_tables
from glitchclust.inputs.tables.event_tables import LIGOLW_SUFFIXES
from glitchclust.inputs.tables.text_table import MAX_ROWS, check_size, find_column, read_text_table
from glitchclust.inputs.tables.time_column import gps_column, nanosecond_column

log = logging.getLogger(__name__)

# In order of preference.
_TIME_KEYS = ("gpstime", "gps", "eventtime", "peaktime", "peakgps", "triggertime", "time", "utc", "utctime")
_DETECTOR_KEYS = ("ifo", "detector")
# Seconds between tiles of one glitch; Omicron's own default.
_TILE_GAP = 0.1


@dataclass(frozen=True)
class Triggers:
    table: pd.DataFrame  # sorted by gps_time, which the user's other columns follow
    skipped: pd.DataFrame  # gps_time, reason


def read_triggers(paths: Paths, detector: str | None = "") -> Triggers:
    """The triggers of `detector`. With "", for unknown, the files must hold only one; None keeps every detector."""
    files = find_files(paths, (*TEXT_SUFFIXES, *HDF5_SUFFIXES, *LIGOLW_SUFFIXES, ".root"))
    tables, facts, count = [], [], 0
    for path in files:
        with reading(path, "triggers"):
            table, own_facts = _read_file(path)
            count += len(table)
            check_size(count, MAX_ROWS, "rows in all files")
        if len(table):
            tables.append(table)
            facts.append(own_facts)
    if not count:
        return Triggers(pd.DataFrame({"gps_time": np.empty(0)}), pd.DataFrame({"gps_time": np.empty(0), "reason": ""}))

    rows = pd.concat(facts, ignore_index=True).sort_values("gps_time", kind="stable")
    if detector == "" and len(detectors := sorted(set(rows.detector) - {""})) > 1:
        raise GlitchclustError(
            f"{listing(map(str, files), 3)}: the triggers are of several detectors ({listing(detectors)}), "
            "and the strain does not name its own: choose one with --detector"
        )
    rows = rows.loc[~_lesser_tiles(rows)]
    rows["reason"] = _reasons(rows, detector)
    kept = rows[rows.reason == ""]
    table = _stack(tables).loc[kept.index]
    table.insert(0, "gps_time", kept.gps_time)
    skipped = rows.loc[rows.reason != "", ["gps_time", "reason"]]
    return Triggers(table.reset_index(drop=True), skipped.reset_index(drop=True))


def _read_file(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The user's columns, and beside them each row's time, detector and, for a tile, its extent and SNR."""
    table, by_program = _read_table(path)
    if table.empty:
        return table, table
    time = _time_column(table)
    facts = pd.DataFrame({"gps_time": gps_column(table, time)} | _tile_facts(table, by_program))
    if column := find_column(table, _DETECTOR_KEYS):
        facts["detector"] = table[column].astype(str).str.upper().to_numpy()
    else:
        facts["detector"] = channel_of("", path).detector if by_program else ""
    return table.drop(columns=[time, nanosecond_column(table, time)], errors="ignore"), facts


def _read_table(path: Path) -> tuple[pd.DataFrame, bool]:
    """The table, and whether it is in one of the trigger generators' formats."""
    name = path.name.lower()
    if not path.stat().st_size:
        log.warning("%s is empty", path)
        return pd.DataFrame(), False
    if name.endswith(HDF5_SUFFIXES):
        return event_tables.read_hdf5_table(path), True
    if name.endswith(".root"):
        return event_tables.read_root_table(path), True
    if name.endswith(LIGOLW_SUFFIXES):
        return event_tables.read_ligolw_tables(path, "sngl_burst")[0], True
    return read_text_table(path, lambda keys: not keys.isdisjoint(_TIME_KEYS)), False


def _time_column(table: pd.DataFrame) -> str | int:
    if list(table.columns) == [0]:
        return 0
    if column := find_column(table, _TIME_KEYS):
        return column
    raise GlitchclustError(
        f"none of its {table.shape[1]} columns is named as the time: a header must call one gps_time, time or peak_time"
    )


def _tile_facts(table: pd.DataFrame, by_program: bool) -> dict[str, np.ndarray | float]:
    """Start, end and SNR where rows are time-frequency tiles; NaN where each row is already a glitch."""
    columns = set(table.columns)
    if {"tstart", "tend", "snr"} <= columns:
        start, end = gps_column(table, "tstart"), gps_column(table, "tend")
    elif by_program and {"start_time", "duration", "snr"} <= columns:
        start = gps_column(table, "start_time")
        end = start + _numbers(table.duration)
    else:
        return {"start": np.nan, "end": np.nan, "snr": np.nan}
    return {"start": start, "end": np.maximum(end, start + TIME_TOLERANCE), "snr": _numbers(table.snr)}


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind not in "fiu":
        column = column.str.replace(",", ".").replace("", "0")
    return column.to_numpy(float)


def _lesser_tiles(rows: pd.DataFrame) -> np.ndarray:
    """Which rows are tiles that touch, directly or through others, a louder tile of the same detector."""
    lesser = pd.Series(False, rows.index)
    for _, tiles in rows[rows.end.notna()].sort_values("snr", ascending=False, kind="stable").groupby("detector"):
        glitches = intervals.coalesce(tiles[["start", "end"]], _TILE_GAP)
        lesser[tiles.index] = pd.Index(np.searchsorted(glitches[:, 0], tiles.start, side="right")).duplicated()
    if lesser.any():
        log.info("merged %d tiles into the loudest of their glitch", lesser.sum())
    return lesser.to_numpy()


def _reasons(rows: pd.DataFrame, detector: str | None) -> pd.Series:
    """Why each row is left out; "" for those that stay."""
    reasons = pd.Series("", rows.index, dtype=object)
    if detector:
        foreign = (rows.detector != "") & ~rows.detector.str.contains(detector.upper(), regex=False)
        reasons[foreign] = "a trigger of " + rows.detector[foreign] + f", not of {detector.upper()}"
    own = rows[reasons == ""]
    identity = pd.DataFrame({"time": own.gps_time.round(6), "detector": own.detector if detector is None else ""})
    reasons[own.index[identity.duplicated()]] = "repeats an earlier row"
    return reasons


def _stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One table; a text column that a file lacks is empty there."""
    table = pd.concat(tables, ignore_index=True)
    return table.fillna({name: "" for name in table if table[name].dtype.kind == "O"})
