"""What a time means: a glitch of a run, or else what the strain holds there."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import CONVINCING
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.matching import TOLERANCE, match_glitches
from glitchclust.observe.pieces import search_pieces, with_neighbours
from glitchclust.report.glitch_charts import stored_fit
from glitchclust.runs.run import Run
from glitchclust.showing.listing import (
    MEASURED,
    Runs,
    distinct,
    list_rows,
    listed,
    meant_by,
    no_glitch,
    originals,
    same_detector,
)
from glitchclust.showing.recording import given_strain, own_strain
from glitchclust.signal.long_windows import taper_within
from glitchclust.signal.strain import PADDING, windows_at
from glitchclust.waveform.measure import Glitches, concatenate_glitches, measure

NEARBY = 5.0  # seconds

_ON_TARGET = 0.1  # seconds; a time further from a glitch may mean something else beside it
_OWN_SHARE = 0.05  # of a fit's energy that lies at the time, if it is of the same transient


@dataclass(frozen=True)
class Finding:
    line: pd.DataFrame  # of a listing
    glitch: Glitches  # one
    run: Run  # that holds it, or whose families it is judged by
    run_name: str
    beside: pd.DataFrame  # a listing of the other glitches within NEARBY of the time
    measured: Glitches  # those of the lines whose run is MEASURED
    source: StrainSource | None  # if any was opened


def find(runs: Runs, time: float, strain: Any, channel: str | None, detector: str) -> Finding:
    """Strain that is given tells the detector. Unless a run has a glitch right at the time, the strain is searched."""
    by_time = dict(sorted(runs.items(), key=lambda named: _seconds_from(named[1], time)))
    nearest = [run for run in by_time.values() if same_detector(run.detector, detector)]
    source = None if strain is None else given_strain(strain, channel, detector, nearest, time)
    detector = source.detector if source else detector
    own = {name: run for name, run in runs.items() if same_detector(run.detector, detector)}
    if not own and source is None:
        raise GlitchclustError(f"no run is of {detector}: give --strain to measure that time")
    meant = meant_by(own, time) if own else meant_by(runs, time).head(0)
    name = meant["run"].iloc[0] if len(meant) else next((name for name in by_time if name in own), next(iter(by_time)))
    run, line = runs[name], meant.head(1)
    table = distinct(list_rows(runs, {name: _rows_near(run, time) for name, run in runs.items()}))
    measured = run.glitches.take(np.zeros(0, int))
    if not (np.abs(line[["gps_time", "window_time"]].to_numpy() - time) <= _ON_TARGET).any():
        try:
            source = source or own_strain(run, time)
            known = table["gps_time"][[same_detector(each, source.detector) for each in table["detector"]]]
            measured = _measure_around(source, time, known.to_numpy(), run.config.signal)
        except GlitchclustError as error:
            if not len(line):
                advice = "give --strain to measure that time" if source is None else str(error)
                raise GlitchclustError(f"{no_glitch(runs, time)}: {advice}") from error
        else:
            line, table = _choose(line, table, measured, source.detector, time)
    holder, rows = line["run"].item(), line["row"].to_numpy()
    name = name if holder == MEASURED else holder
    glitch = (measured if holder == MEASURED else runs[holder].glitches).take(rows)
    beside = distinct(pd.concat([line, table], ignore_index=True)).iloc[1:].sort_values("gps_time")
    return Finding(line, glitch, runs[name], name, beside, measured, source)


def _seconds_from(run: Run, time: float) -> float:
    return float(np.maximum(run.coverage[:, 0] - time, time - run.coverage[:, 1]).clip(0).min(initial=np.inf))


def _rows_near(run: Run, time: float) -> np.ndarray:
    """A long train counts if any of it is near."""
    start, end = np.fmin(run.glitches["train_start"], run.times), np.fmax(run.glitches["train_end"], run.times)
    return np.flatnonzero((start <= time + NEARBY) & (end >= time - NEARBY) & run.has_times)


def _measure_around(source: StrainSource, time: float, known: np.ndarray, config: SignalConfig) -> Glitches:
    """What a search finds nearby; and last, whatever lies at the time itself, without those and the `known` ones."""
    span = intervals.intersect([time - NEARBY, time + NEARBY], source.segments)
    parts = [piece().glitches for piece in search_pieces(source, span, config)]
    peaks = np.concatenate([known, *(part["gps_time"] for part in parts)])
    triggers = with_neighbours(np.sort(np.r_[time, peaks[np.abs(peaks - time) > _ON_TARGET]]))
    at_time = _measure_at(source, time, triggers[triggers[:, 0] == time, 1:], config)
    return concatenate_glitches([*parts, at_time], config.sample_rate)


def _measure_at(source: StrainSource, time: float, neighbours: np.ndarray, config: SignalConfig) -> Glitches:
    """A run would follow a loud glitch at the window's edge. Here the time was asked for, so that one is silenced."""
    windows = windows_at(source.read(time - PADDING, time + PADDING), np.array([time]), config)
    if windows.skipped:
        raise GlitchclustError(f"the strain there cannot be measured: {windows.skipped[0]}")
    whole = measure(windows, neighbours)
    fit = stored_fit(whole)
    middle = taper_within(fit, time + np.array([[-TOLERANCE, TOLERANCE]]), TOLERANCE / 2).astype(np.float32)
    if np.sum((middle * fit.samples) ** 2) > _OWN_SHARE * np.sum(fit.samples**2):
        return whole
    return measure(replace(windows, samples=windows.samples * middle), neighbours)


def _choose(
    meant: pd.DataFrame, known: pd.DataFrame, measured: Glitches, detector: str, time: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The line of the nearest glitch that the time may mean, and a listing of all that are near."""
    rows, last = np.arange(len(measured)), len(measured) - 1
    fresh = listed(measured, rows, detector=detector, run=MEASURED, of_strain=True)
    table = pd.concat([meant, known, fresh], ignore_index=True)
    first = originals(table)
    is_real = bool(measured["log_evidence"][last] > CONVINCING)
    matched = np.r_[match_glitches(np.array([time]), measured.take(rows[:last]), trains=False)[0], [last] * is_real]
    lines = first[np.r_[np.arange(len(meant)), len(table) - len(fresh) + matched].astype(int)]
    chosen = min(lines, key=lambda line: abs(table["gps_time"][line] - time), default=first[-1])
    listing = table.iloc[np.unique(first[len(meant) : len(table) - (not is_real)])]
    return table.iloc[[chosen]], listing
