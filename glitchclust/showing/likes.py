"""The glitches that are most like one: a shortlist by their descriptors, ranked by their waveforms too."""

import datetime as dt
from numbers import Integral

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import to_gps
from glitchclust.families.space import standardise
from glitchclust.showing.listing import COLUMNS, Given, Runs, distinct, list_rows, load_runs, meant_by, no_glitch
from glitchclust.showing.similarity import SHAPES, similarities
from glitchclust.waveform.measure import Glitches, concatenate_glitches

_SHORTLIST = 110  # beyond those that are asked for
_COPIES = 4  # runs that may hold one glitch before the shortlist shrinks
_BATCH = 128


def similar(runs: Given, gps_time: float | str | dt.datetime, count: int = 10) -> pd.DataFrame:
    """The `count` glitches that are most like the one at a time, nearest first, without that glitch itself.

    `runs` is a run or a run folder, or several. The time is GPS seconds or UTC. The columns are `gps_time`, `cluster`,
    `similarity` (from 0 to 1) and those listed in docs/show.md.
    """
    time, count, loaded = to_gps(gps_time), checked_count(count), load_runs(runs)
    if not len(line := meant_by(loaded, time).head(1)):
        raise GlitchclustError(f"{no_glitch(loaded, time)}; `show` can measure such a time from strain")
    return likes_of(loaded[line["run"].item()].glitches.take(line["row"].to_numpy()), line, loaded, count)


def checked_count(count: object) -> int:
    if not isinstance(count, Integral) or int(count) < 0:
        raise GlitchclustError(f"the number of similar glitches must be a whole number from 0, not {count!r}")
    return int(count)


def likes_of(glitch: Glitches, line: pd.DataFrame, runs: Runs, count: int) -> pd.DataFrame:
    """`similar`, for one glitch and its line of a listing."""
    table = _shortlist(glitch, line, runs, count + _SHORTLIST)
    rates = {name: run.glitches.sample_rate for name, run in runs.items()}
    lines = []
    for rate in sorted(set(rates.values())):
        own = table[table["run"].map(rates) == rate]
        lines += [own.iloc[first : first + _BATCH] for first in range(0, len(own), _BATCH)]
    table = pd.concat([table.head(0), *lines]).assign(
        similarity=similarities(glitch, [_gathered(some, runs) for some in lines])
    )
    table = table.sort_values("similarity", ascending=False, kind="stable", ignore_index=True)
    return table.head(count)[["gps_time", "cluster", "similarity", *COLUMNS]]


def _shortlist(glitch: Glitches, line: pd.DataFrame, runs: Runs, size: int) -> pd.DataFrame:
    """The other glitches whose descriptors are nearest, in units of this one's noise."""
    own = SHAPES.embed(glitch)
    squares = [
        (standardise(run.glitches.descriptors) - own.coordinates) ** 2 @ (1 / own.variances[0]) for run in runs.values()
    ]
    pooled = np.concatenate(squares)
    limit = np.sort(pooled)[: (size + 1) * min(len(runs), _COPIES)].max(initial=0)
    rows = {name: np.flatnonzero(each <= limit) for name, each in zip(runs, squares, strict=True)}
    table = list_rows(runs, rows).assign(square=pooled[pooled <= limit])
    return distinct(pd.concat([line, table], ignore_index=True)).iloc[1:].nsmallest(size, "square").sort_index()


def _gathered(table: pd.DataFrame, runs: Runs) -> Glitches:
    """The glitches of a listing that is in order of run, and of one sample rate."""
    groups = table.groupby("run", sort=False)["row"]
    parts = [runs[str(name)].glitches.take(rows.to_numpy()) for name, rows in groups]
    return concatenate_glitches(parts, parts[0].sample_rate)
