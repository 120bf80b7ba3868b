"""Triggers of every kind, as one table with a row for each glitch."""

import logging
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing, reading
from glitchclust.inputs.strain.file import is_strain
from glitchclust.inputs.tables.text_header import column_key
from glitchclust.inputs.tables.text_table import MAX_ROWS, check_size
from glitchclust.inputs.tables.tiles import loudest_tiles, may_hold_tiles, tile_extents
from glitchclust.inputs.tables.time_column import gps_column, nanosecond_column
from glitchclust.inputs.tables.trigger_files import (
    ORIGIN_KEYS,
    Block,
    EventFile,
    list_tables,
    open_table,
    origins_in,
    time_column,
    time_columns,
)

log = logging.getLogger(__name__)

_Origin = tuple[str, str]  # detector and channel; "" where unknown
_Facts = dict[str, np.ndarray]  # of some rows: `row`, `gps_time`, `origin`, and their extents if they are tiles


@dataclass(frozen=True)
class Triggers:
    times: np.ndarray  # (n,) sorted
    skipped: pd.DataFrame  # gps_time, reason
    analysed: np.ndarray | None  # (segments, 2) that the generator searched; None unless every file says
    tiles: np.ndarray  # (n,) the tiles that each trigger stands for; 0 where its row is not a tile
    rows: np.ndarray  # (n,) each trigger's row in `blocks`, taken end to end
    blocks: dict[int, Block]  # by their first rows

    @cached_property
    def table(self) -> pd.DataFrame:
        """`gps_time`, and the user's other columns."""
        return self.take(np.arange(len(self.times)))

    def take(self, which: np.ndarray) -> pd.DataFrame:
        """Some rows of `table`. The user's columns are read only now, and only from the blocks that have these rows."""
        order = np.argsort(self.rows[which])
        rows = self.rows[which][order]
        shares = zip(self.blocks, np.split(rows, np.searchsorted(rows, list(self.blocks)[1:])), strict=False)
        # With no rows wanted, the first block still gives the columns.
        used = [(first, own) for first, own in shares if len(own) or not (len(rows) or first)]
        parts = [_other_columns(self.blocks[first], own - first) for first, own in used]
        columns: dict[str, Any] = {"gps_time": self.times[which]}
        if any(part.shape[1] for part in parts):
            for name, cells in pd.concat(parts).items():
                values = cells.to_numpy()[np.argsort(order)]
                if values.dtype == object:  # a text column that a file lacks is empty there
                    values = np.array([*map(str, np.where(pd.isna(values), "", values))], object)
                columns["trigger_gps_time" if name == "gps_time" else name] = values
        return pd.DataFrame(columns | ({"merged_tiles": self.tiles[which]} if self.tiles.any() else {}))


def read_triggers(source: Any, detector: str | None = "", channel: str | None = None) -> Triggers:
    """The triggers of `detector` in files or in memory. With "", for unknown, there must be only one; None keeps all.

    Of several channels, only those that stand for `channel` are kept; None keeps all. Channels are never merged.
    """
    inputs = list_tables(source)
    origins: dict[_Origin, int] = {}
    facts = []
    blocks = {}
    searched = []  # for each file, its origins and the times that it says were searched
    count = 0
    for one in inputs:
        with reading(one, "triggers"):
            file = open_table(one, "triggers")
            own: set[int] = set()
            for block in file.unread:
                if len(table := block.read(_needed_columns(block))):
                    check_size(count + len(table), MAX_ROWS, "rows in all files")
                    facts.append(_facts(table, file, origins) | {"row": count + np.arange(len(table))})
                    own |= set(np.flatnonzero(np.bincount(facts[-1]["origin"])).tolist())
                    blocks[count] = block
                    count += len(table)
            own = own or {origins.setdefault((file.detector, _channel_key(file.channel)), len(origins))}
            searched.append((own, file.analysed))

    glitches = _glitch_rows(facts)
    times = glitches["gps_time"]
    reasons = _foreign(list(origins), detector, channel, bool(glitches["tiles"].any()), listing(map(str, inputs), 3))
    is_own = (reasons == "")[glitches["origin"]]
    kept = is_own.copy()
    kept[is_own] = ~_repeats(times[is_own], glitches["origin"][is_own] * (detector is None))
    why = np.where(is_own[~kept], "repeats an earlier row", reasons[glitches["origin"][~kept]])
    spans = [analysed for own, analysed in searched if (reasons[list(own)] == "").any()]
    known = [analysed for analysed in spans if analysed is not None]
    return Triggers(
        times=times[kept],
        skipped=pd.DataFrame({"gps_time": times[~kept], "reason": why}),
        analysed=intervals.coalesce(np.vstack(known)) if known and len(known) == len(spans) else None,
        tiles=glitches["tiles"][kept],
        rows=glitches["row"][kept],
        blocks=blocks,
    )


def _needed_columns(block: Block) -> list[Any] | None:
    """To find the triggers; None for all."""
    if may_hold_tiles(block):
        return None
    return [*time_columns(block), *(name for name in block.columns if column_key(name) in ORIGIN_KEYS)]


def _other_columns(block: Block, rows: np.ndarray) -> pd.DataFrame:
    if len(block.columns) == 1:
        return pd.DataFrame(index=pd.RangeIndex(len(rows)))
    table = block.read().iloc[rows]
    time = time_column(table)
    return table.drop(columns=[time, nanosecond_column(table, time)], errors="ignore")


def _channel_key(name: str) -> str:
    """A channel as it is spelt in the names of files: L1:GDS-CALIB_STRAIN is GDS_CALIB_STRAIN."""
    return re.sub(r"^[A-Z]\d:", "", name.upper()).replace("-", "_")


def _facts(table: pd.DataFrame, file: EventFile, origins: dict[_Origin, int]) -> _Facts:
    """A row's origin is its number in `origins`, which gains those that are new."""
    codes, found = origins_in(table, file)
    numbers = [origins.setdefault((detector, _channel_key(channel)), len(origins)) for detector, channel in found]
    times = gps_column(table, time_column(table))
    return {"gps_time": times, "origin": np.array(numbers, np.int32)[codes]} | tile_extents(table)


def _glitch_rows(facts: list[_Facts]) -> _Facts:
    """The rows that stand for a glitch, in order of time, with the number of `tiles` of each."""
    none = {"row": np.empty(0, int), "gps_time": np.empty(0), "origin": np.empty(0, int), "tiles": np.empty(0, int)}
    parts = [none, *(part | {"tiles": np.zeros(len(part["row"]), int)} for part in facts if "snr" not in part)]
    if tiled := [pd.DataFrame(part, copy=False) for part in facts if "snr" in part]:
        for _, tiles in pd.concat(tiled, ignore_index=True).groupby("origin"):
            counts = loudest_tiles(tiles)
            peaks = tiles.loc[counts.index].assign(tiles=counts)
            parts.append({name: peaks[name].to_numpy() for name in none})
            log.info("merged %d tiles into %d triggers", len(tiles), len(counts))
    rows = {name: np.concatenate([part[name] for part in parts]) for name in none}
    order = np.lexsort([rows["row"], rows["gps_time"]])
    return {name: values[order] for name, values in rows.items()}


def _repeats(times: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which of some sorted times follow an equal one, to the microsecond, of their own group."""
    order = np.argsort(groups, kind="stable")
    repeats = np.zeros(len(times), bool)
    repeats[order[1:]] = (np.diff(times.round(6)[order]) == 0) & (np.diff(groups[order]) == 0)
    return repeats


def _foreign(origins: list[_Origin], detector: str | None, channel: str | None, tiled: bool, name: str) -> np.ndarray:
    """For each origin, why its rows are left out; "" if they stay."""
    if detector == "" and len(detectors := sorted({one for one, _ in origins} - {""})) > 1:
        raise GlitchclustError(
            f"{name}: the triggers are of several detectors ({listing(detectors)}), "
            "and the strain does not name its own: choose one with --detector"
        )
    wanted = (detector or "").upper()
    found = {theirs for one, theirs in origins if theirs and (not one or wanted in one)}
    own = found
    if channel is not None and len(found) > 1:
        # Strain goes by many names: open data is not called what Omicron read.
        own = found & {_channel_key(channel)} or set(filter(is_strain, found))
        if not own and tiled:
            raise GlitchclustError(
                f"{name}: the triggers are of several channels ({listing(sorted(found))}), and none is {channel}: "
                "give the files of one"
            )

    def reason(one: str, theirs: str) -> str:
        if one and wanted not in one:
            return f"a trigger of {one}, not of {wanted}"
        return f"a trigger of {theirs}, not of {channel}" if theirs and own and theirs not in own else ""

    return np.array([reason(*origin) for origin in origins], object)
