"""The glitches whose witnesses are sought: a run's, or a table's."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing, reading
from glitchclust.base.in_memory import InMemory
from glitchclust.inputs.tables.labels import LABEL_KEYS
from glitchclust.inputs.tables.numbers import number_column
from glitchclust.inputs.tables.text_table import column_key, find_column
from glitchclust.inputs.tables.triggers import read_triggers
from glitchclust.runs.run import Run
from glitchclust.runs.witnesses import members_by_family
from glitchclust.timing.bursts import BURST_SECONDS, active_segments, number_bursts

LEVEL = 0.05  # the chance of any false finding in a search of one kind
ONE_FAMILY = "all"  # of a table without labels

_MEASURED = ["snr", "peak_frequency", "bandwidth", "duration", "sign"]
_FREQUENCY_KEYS = ("peakfrequency", "peakfreq", "frequency", "centralfreq")
_MEASURED_KEYS = ("snr", *_FREQUENCY_KEYS, "bandwidth", "duration", "q", "qvalue")


@dataclass(frozen=True)
class Family:
    """Its members in the live time, in order of time."""

    name: str
    rows: np.ndarray  # (members,) of the targets
    source_rows: np.ndarray  # (members,) of the run or the table
    times: np.ndarray
    bursts: np.ndarray


@dataclass(frozen=True)
class Targets:
    """The members of all families in the live time, in order of time."""

    glitches: pd.DataFrame  # gps_time, label and episode, by the row of the run or the table
    features: pd.DataFrame  # (glitches, features); `snr` is among them if it is known
    members: dict[str, np.ndarray]  # of each family, live or not, as rows of the run or the table
    live: np.ndarray  # (segments, 2)
    detector: str
    run: Run | None

    @property
    def channel(self) -> str:
        """The strain's, if it is known."""
        return self.run.channel if self.run else ""

    @cached_property
    def times(self) -> np.ndarray:
        return self.glitches["gps_time"].to_numpy(float)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Of each glitch's peak; NaN where it is not known."""
        column = find_column(self.features, _FREQUENCY_KEYS)
        frequencies = self.features[column].to_numpy(float) if column else np.full(len(self.times), np.nan)
        return np.where(frequencies > 0, frequencies, np.nan)

    @cached_property
    def families(self) -> dict[str, Family]:
        """Largest first."""
        trains = pd.factorize(self.glitches["episode"].replace("", None))[0]
        episodes = np.where(trains < 0, -1 - np.arange(len(trains)), trains)
        source_rows = self.glitches.index.to_numpy()
        return {
            name: Family(
                name, rows, source_rows[rows], self.times[rows], number_bursts(self.times[rows], episodes[rows])
            )
            for name, rows in members_by_family(self.glitches["label"].to_numpy(object)).items()
        }


def of_run(run: Run, segments: np.ndarray | None) -> Targets:
    if not run.has_times:
        raise GlitchclustError("the run's snippets came without times, so nothing can coincide with them")
    table = run.assignments
    features = table[_MEASURED].join(run.features.drop(columns=_MEASURED, errors="ignore"))
    glitches = pd.DataFrame({"gps_time": table["gps_time"], "label": table["cluster"], "episode": table.get("episode")})
    live = segments
    if len(run.live):
        live = run.live if segments is None else intervals.intersect(run.live, segments)
    return _targets(glitches, features, live, run.detector, run)


def of_table(source: Any, column: str | None, detector: str, segments: np.ndarray | None) -> Targets:
    """`source` is a file of glitches, or a table in memory."""
    table = read_triggers(source, detector).table
    label = column if column in table else find_column(table, (column_key(column),) if column else LABEL_KEYS)
    if column and not label:
        raise GlitchclustError(f"the glitches have no column {column!r}; they have {listing(map(str, table), 40)}")
    labels = table[label].convert_dtypes().astype("string").fillna("").str.strip() if label else ONE_FAMILY
    glitches = pd.DataFrame({"gps_time": table["gps_time"], "label": labels, "episode": table.get("episode")})
    measured = {key: name for key in _MEASURED_KEYS if (name := find_column(table, (key,)))}
    with reading(Path(source) if isinstance(source, str | Path) else InMemory(), "glitches"):
        features = {"snr" if key == "snr" else name: number_column(table, name) for key, name in measured.items()}
    return _targets(
        glitches, pd.DataFrame(features, glitches.index), segments, detector.upper() or _only_detector(table), None
    )


def _only_detector(table: pd.DataFrame) -> str:
    column = find_column(table, ("ifo", "detector"))
    stated = {str(one).strip().upper() for one in table[column].dropna().unique()} if column else set()
    return stated.pop() if len(stated) == 1 else ""


def _targets(
    glitches: pd.DataFrame, features: pd.DataFrame, live: np.ndarray | None, detector: str, run: Run | None
) -> Targets:
    """Without `live`, long silences are taken for dead time."""
    members = members_by_family(glitches["label"].to_numpy(object))
    glitches = glitches.reset_index(drop=True).sort_values("gps_time", kind="stable")
    if live is None:
        times = glitches["gps_time"].to_numpy()
        span = times.min(initial=np.inf) - BURST_SECONDS, times.max(initial=0) + BURST_SECONDS
        live = intervals.intersect(active_segments(times), span)
    glitches = glitches[glitches["label"].isin(members) & intervals.contains(live, glitches["gps_time"])]
    if glitches.empty:
        raise GlitchclustError("no glitch of any family lies in the live time, so there is nothing to witness")
    return Targets(glitches, features.iloc[glitches.index].reset_index(drop=True), members, live, detector, run)
