"""The glitches whose witnesses are sought: a run's, or a table's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.inputs.auxiliary.trends import numbers_or_nan
from glitchclust.inputs.tables.labels import LABEL_KEYS
from glitchclust.inputs.tables.text_table import column_key, find_column
from glitchclust.inputs.tables.triggers import read_triggers
from glitchclust.runs.run import Run
from glitchclust.timing.bursts import BURST_SECONDS, active_segments, number_bursts

ONE_FAMILY = "all"  # of a table without labels

_MEASURED = ["snr", "peak_frequency", "bandwidth", "duration", "sign"]
_MEASURED_KEYS = ("snr", "peakfrequency", "frequency", "centralfreq", "bandwidth", "duration", "q", "qvalue")


@dataclass(frozen=True)
class Family:
    rows: np.ndarray  # (members,) of the glitches, in order of time
    times: np.ndarray
    bursts: np.ndarray


@dataclass(frozen=True)
class Targets:
    times: np.ndarray  # (glitches,) sorted
    labels: np.ndarray  # (glitches,)
    episodes: np.ndarray  # (glitches,) the rows of one train share a number
    features: pd.DataFrame  # (glitches, features); `snr` is among them if it is known
    live: np.ndarray  # (segments, 2)
    detector: str
    channel: str  # the strain's, if it is known

    @cached_property
    def families(self) -> dict[str, Family]:
        """Largest first."""
        groups = pd.Series(self.labels).groupby(self.labels).indices
        return {
            str(name): Family(rows, self.times[rows], number_bursts(self.times[rows], self.episodes[rows]))
            for name, rows in sorted(groups.items(), key=lambda group: -len(group[1]))
        }


def of_run(run: Run, segments: np.ndarray | None) -> Targets:
    if not run.has_times:
        raise GlitchclustError("the run's snippets came without times, so nothing can coincide with them")
    table = run.assignments
    features = table[_MEASURED].join(run.features.drop(columns=_MEASURED, errors="ignore"))
    rows = pd.DataFrame({"gps_time": table["gps_time"], "label": table["cluster"], "episode": table.get("episode")})
    live = run.live if len(run.live) else None
    if live is not None and segments is not None:
        segments = intervals.intersect(live, segments)
    return _targets(rows, features, live if segments is None else segments, run.detector, run.channel)


def of_table(source: Any, column: str | None, detector: str, segments: np.ndarray | None) -> Targets:
    """`source` is a file of glitches, or a table in memory."""
    table = read_triggers(source, detector).table
    label = column if column in table else find_column(table, (column_key(column),) if column else LABEL_KEYS)
    if column and not label:
        raise GlitchclustError(f"the glitches have no column {column!r}; they have {listing(map(str, table), 40)}")
    labels = table[label].convert_dtypes().astype("string").fillna("").str.strip() if label else ONE_FAMILY
    rows = pd.DataFrame({"gps_time": table["gps_time"], "label": labels, "episode": table.get("episode")})
    measured = {key: name for key in _MEASURED_KEYS if (name := find_column(table, (key,)))}
    features = {"snr" if key == "snr" else name: numbers_or_nan(table[name]) for key, name in measured.items()}
    return _targets(rows, pd.DataFrame(features, rows.index), segments, detector, "")


def _targets(
    rows: pd.DataFrame, features: pd.DataFrame, live: np.ndarray | None, detector: str, channel: str
) -> Targets:
    """`rows` have gps_time, label and episode. Without `live`, long silences are taken for dead time."""
    rows = rows.sort_values("gps_time", kind="stable")
    if live is None:
        times = rows["gps_time"].to_numpy()
        span = times.min(initial=np.inf) - BURST_SECONDS, times.max(initial=0) + BURST_SECONDS
        live = intervals.intersect(active_segments(times), span)
    rows = rows[~rows["label"].isin([NOISE, UNKNOWN, ""]) & intervals.contains(live, rows["gps_time"])]
    if rows.empty:
        raise GlitchclustError("no glitch of any family lies in the live time, so there is nothing to witness")
    episodes = pd.factorize(rows["episode"].replace("", None))[0]
    episodes = np.where(episodes < 0, -1 - np.arange(len(rows)), episodes)
    times, labels = rows["gps_time"].to_numpy(float), rows["label"].to_numpy(object)
    return Targets(times, labels, episodes, features.loc[rows.index].reset_index(drop=True), live, detector, channel)
