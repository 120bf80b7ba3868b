"""The glitches that are most like one: its neighbours in the space of the largest run."""

import datetime as dt
from numbers import Integral

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import to_gps
from glitchclust.base.neighbours import distances
from glitchclust.families.space import Space, seen_features
from glitchclust.showing.listing import COLUMNS, Given, Runs, distinct, list_rows, load_runs, meant_by, no_glitch
from glitchclust.waveform.measure import Glitches

_SHORTLIST = 110  # beyond those that are asked for
_COPIES = 4  # runs that may hold one glitch before the shortlist shrinks
_PEERS = 5
_HALVING = 10.0  # the distance at which similarity is a half


def similar(runs: Given, gps_time: float | str | dt.datetime, count: int = 10) -> pd.DataFrame:
    """The `count` glitches that are most like the one at a time, nearest first, without that glitch itself.

    `runs` is a run or a run folder, or several. The time is GPS seconds or UTC. The columns are `gps_time`, `cluster`,
    `similarity` (from 0 to 1) and those listed in docs/candidates.md.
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
    if not runs:
        return line.head(0).assign(similarity=0.0)[["gps_time", "cluster", "similarity", *COLUMNS]]
    space = max(runs.values(), key=lambda run: len(run.glitches)).space
    own = _placed(space, glitch)
    places = np.concatenate([_placed(space, run.glitches) for run in runs.values()])
    direct = distances(own, places)[0]
    limit = np.sort(direct)[: (count + _SHORTLIST + 1) * min(len(runs), _COPIES)].max(initial=0)
    near = np.split(direct <= limit, np.cumsum([len(run.glitches) for run in runs.values()])[:-1])
    table = list_rows(runs, dict(zip(runs, map(np.flatnonzero, near), strict=True)))
    table = distinct(pd.concat([line, table.assign(place=np.flatnonzero(direct <= limit))], ignore_index=True)).iloc[1:]
    table = table.assign(similarity=_similarities(own, places[table["place"].to_numpy(int)]))
    table = table.sort_values("similarity", ascending=False, kind="stable", ignore_index=True)
    return table.head(count)[["gps_time", "cluster", "similarity", *COLUMNS]]


def _placed(space: Space, glitches: Glitches) -> np.ndarray:
    """What is seen at a glance counts once more, as in teaching."""
    return np.c_[space.features(glitches) @ space.scales.whitening, seen_features(glitches.descriptors)]


def _similarities(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From 0 to 1. Its own noise makes a glitch resemble strangers, so its nearest few count for half."""
    direct = distances(own, others)[0]
    peers = np.vstack([own, others[np.argsort(direct, kind="stable")[:_PEERS]]])
    return 0.5 ** ((direct + distances(peers, others).mean(axis=0)) / 2 / _HALVING)
