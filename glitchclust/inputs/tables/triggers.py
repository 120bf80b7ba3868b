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
from glitchclust.inputs.tables.text_table import MAX_ROWS, check_size
from glitchclust.inputs.tables.tiles import loudest_tiles, tile_extents
from glitchclust.inputs.tables.time_column import gps_column, nanosecond_column
from glitchclust.inputs.tables.trigger_files import (
    EventFile,
    channels_in,
    detectors_in,
    list_tables,
    open_table,
    time_column,
)

log = logging.getLogger(__name__)

_Origin = tuple[str, str]  # detector and channel; "" where unknown
_Cells = dict[str, np.ndarray]


@dataclass(frozen=True)
class Triggers:
    times: np.ndarray  # (n,) sorted
    skipped: pd.DataFrame  # gps_time, reason
    analysed: np.ndarray | None  # (segments, 2) that the generator searched; None unless every file says
    tiles: np.ndarray  # (n,) the tiles that each trigger stands for; 0 where its row is not a tile
    rows: np.ndarray  # (n,) each trigger's row in `blocks`, taken end to end
    blocks: list[tuple[int, _Cells]]  # how many rows, and the user's columns

    @cached_property
    def table(self) -> pd.DataFrame:
        """`gps_time`, and the user's other columns."""
        return self.take(np.arange(len(self.times)))

    def take(self, which: np.ndarray) -> pd.DataFrame:
        """Some rows of `table`. As Python's strings, the cells of all would take several times the file's size."""
        rows = self.rows[which]
        order = np.argsort(rows)
        firsts = np.cumsum([0, *(count for count, _ in self.blocks)])
        shares = np.split(rows[order], np.searchsorted(rows[order], firsts[1:-1]))
        parts = [
            pd.DataFrame({name: _unpacked(column[own - first]) for name, column in cells.items()}, own)
            for (_, cells), first, own in zip(self.blocks, firsts, shares, strict=False)
        ]
        table = pd.concat([part for part in parts if len(part)] or parts[:1] or [pd.DataFrame()]).loc[rows]
        # A text column that a file lacks is empty there.
        table = table.fillna({name: "" for name in table if table[name].dtype.kind == "O"}).reset_index(drop=True)
        table = table.rename(columns={"gps_time": "trigger_gps_time"})
        table.insert(0, "gps_time", self.times[which])
        return table.assign(merged_tiles=self.tiles[which]) if self.tiles.any() else table


def read_triggers(source: Any, detector: str | None = "", channel: str | None = None) -> Triggers:
    """The triggers of `detector` in files or in memory. With "", for unknown, there must be only one; None keeps all.

    Of several channels, only those that stand for `channel` are kept; None keeps all. Channels are never merged.
    """
    inputs = list_tables(source)
    name = listing(map(str, inputs), 3)
    origins: dict[_Origin, int] = {}
    facts, blocks, searched, count = [], [], [], 0
    for one in inputs:
        with reading(one, "triggers"):
            file, own = open_table(one, "triggers"), set()
            for block in file.blocks:
                check_size(count := count + len(block), MAX_ROWS, "rows in all files")
                time, codes = time_column(block), _origin_codes(block, file, origins)
                facts.append({"gps_time": gps_column(block, time), "origin": codes} | tile_extents(block))
                others = block.drop(columns=[time, nanosecond_column(block, time)], errors="ignore")
                blocks.append((len(block), {column: _packed(others[column]) for column in others}))
                own |= set(np.unique(codes).tolist())
            own = own or {origins.setdefault((file.detector, _channel_key(file.channel)), len(origins))}
            searched.append((own, file.analysed))

    rows = _glitch_rows(facts)
    reasons = _foreign(list(origins), detector, channel, rows.tiles.any(), name)
    reason = reasons[rows.origin.to_numpy()]
    kept = np.flatnonzero(reason == "")
    identity = pd.DataFrame({"time": rows.gps_time.round(6), "origin": rows.origin if detector is None else 0})
    reason[kept[identity.iloc[kept].duplicated()]] = "repeats an earlier row"
    spans = [analysed for own, analysed in searched if (reasons[list(own)] == "").any()]
    known = [analysed for analysed in spans if analysed is not None]
    left_out, rows = rows[reason != ""], rows[reason == ""]
    return Triggers(
        times=rows.gps_time.to_numpy(),
        skipped=pd.DataFrame({"gps_time": left_out.gps_time.to_numpy(), "reason": reason[reason != ""]}),
        analysed=intervals.coalesce(np.vstack(known)) if known and len(known) == len(spans) else None,
        tiles=rows.tiles.to_numpy(),
        rows=rows.index.to_numpy(),
        blocks=blocks,
    )


def _packed(column: pd.Series) -> np.ndarray:
    values = column.to_numpy()
    return values if values.dtype.kind != "O" else column.fillna("").to_numpy(object).astype(np.dtypes.StringDType())


def _unpacked(values: np.ndarray) -> np.ndarray:
    return values.astype(object) if values.dtype.kind == "T" else values


def _channel_key(name: str) -> str:
    """A channel as it is spelt in the names of files: L1:GDS-CALIB_STRAIN is GDS_CALIB_STRAIN."""
    return re.sub(r"^[A-Z]\d:", "", name.upper()).replace("-", "_")


def _origin_codes(table: pd.DataFrame, file: EventFile, origins: dict[_Origin, int]) -> np.ndarray:
    """Each row's number in `origins`, which gains those that are new."""
    detectors, channels = detectors_in(table, file).cat, channels_in(table, file).cat
    width = len(channels.categories)
    codes, pairs = pd.factorize(detectors.codes.to_numpy(np.int64) * width + channels.codes.to_numpy())
    found = [(detectors.categories[pair // width], _channel_key(channels.categories[pair % width])) for pair in pairs]
    return np.array([origins.setdefault(origin, len(origins)) for origin in found], np.int32)[codes]


def _glitch_rows(facts: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    """The time, origin and number of tiles of the rows that stand for a glitch, by time. It empties `facts`."""
    firsts = np.cumsum([0, *(len(part["gps_time"]) for part in facts)]).tolist()
    parts = [pd.DataFrame(facts.pop(0), pd.RangeIndex(*firsts[at : at + 2])) for at in range(len(facts))]
    glitches = [part.assign(tiles=0) for part in parts if "snr" not in part]
    if tiled := [part for part in parts if "snr" in part]:
        for _, tiles in pd.concat(tiled).groupby("origin"):
            counts = loudest_tiles(tiles)
            glitches.append(tiles.loc[counts.index, ["gps_time", "origin"]].assign(tiles=counts))
            log.info("merged %d tiles into %d triggers", len(tiles), len(counts))
    none = pd.DataFrame({"gps_time": np.empty(0), "origin": np.empty(0, int), "tiles": np.empty(0, int)})
    return pd.concat(glitches or [none]).sort_index().sort_values("gps_time", kind="stable")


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
