"""What a time means: a glitch of a run, or else what the strain holds there."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import CONVINCING
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.matching import TOLERANCE, match_glitches
from glitchclust.observe.tasks import search_tasks, with_neighbours
from glitchclust.report.glitch_charts import stored_fit
from glitchclust.runs.run import Run
from glitchclust.showing.detectors import nearest_first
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
from glitchclust.showing.recording import own_strain
from glitchclust.signal.long_windows import taper_within
from glitchclust.signal.spectra import NoiseSpectra, concatenate_spectra
from glitchclust.signal.strain import PADDING, windows_at
from glitchclust.waveform.measure import Glitches, concatenate_glitches, measure

NEARBY = 5.0  # seconds

_ON_TARGET = 0.1  # seconds; a time further from a glitch may mean something else beside it
_OWN_SHARE = 0.05  # of a fit's energy that lies at the time, if it is of the same transient


@dataclass(frozen=True)
class Finding:
    line: pd.DataFrame  # of a listing
    glitch: Glitches  # one
    run: Run | None  # that holds it, or whose families it is judged by
    run_name: str
    config: SignalConfig
    beside: pd.DataFrame  # a listing of the other glitches near the time
    measured: Glitches  # those of the lines whose run is MEASURED
    spectra: NoiseSpectra  # theirs
    source: StrainSource | None  # if any was opened


def find(runs: Runs, time: float, source: StrainSource | None, detector: str) -> Finding:
    """Strain that is given tells the detector. Unless a run has a glitch right at the time, the strain is searched."""
    detector = source.detector if source else detector
    own = {name: run for name, run in runs.items() if same_detector(run.detector, detector)}
    if not own and source is None:
        raise GlitchclustError(f"no run is of {detector}: give --strain to measure that time")
    meant = meant_by(own, time)
    name = next(iter([*meant["run"], *nearest_first(own, time), *nearest_first(runs, time)]), MEASURED)
    run = runs.get(name)
    config = run.config.signal if run else SignalConfig()
    line = meant.head(1)
    span = time - NEARBY, time + NEARBY
    table = _known_within(runs, span)
    measured = concatenate_glitches([], config.sample_rate)
    spectra = concatenate_spectra([])
    if not (np.abs(line[["gps_time", "window_time"]].to_numpy() - time) <= _ON_TARGET).any():
        try:
            source = source or own_strain(runs[name], time)
            known = table["gps_time"][[same_detector(each, source.detector) for each in table["detector"]]]
            measured, spectra = _measure_around(source, time, known.to_numpy(), config)
        except GlitchclustError as error:
            if not runs:
                raise
            if not len(line):
                advice = "give --strain to measure that time" if source is None else str(error)
                raise GlitchclustError(f"{no_glitch(runs, time)}: {advice}") from error
        else:
            line, table = _choose(line, table, measured, source.detector, time)
    holder = line["run"].item()
    name = name if holder == MEASURED else holder
    glitch = (measured if holder == MEASURED else runs[holder].glitches).take(line["row"].to_numpy())
    return Finding(line, glitch, runs.get(name), name, config, _others(line, table), measured, spectra, source)


def search_near(found: Finding, runs: Runs, source: StrainSource, time: float, span: tuple[float, float]) -> Finding:
    """With all that the runs and the strain hold during a span of GPS time too."""
    span = min(span[0], time - NEARBY), max(span[1], time + NEARBY)
    searched, spectra = _search(source, span, found.config)
    measured = concatenate_glitches([found.measured, searched], found.config.sample_rate)
    rows = np.arange(len(found.measured), len(measured))
    fresh = listed(measured, rows, detector=source.detector, run=MEASURED, of_strain=True)
    table = pd.concat([found.beside, _known_within(runs, span), fresh], ignore_index=True)
    return replace(found, beside=_others(found.line, table), measured=measured, spectra=spectra, source=source)


def _others(line: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return distinct(pd.concat([line, table], ignore_index=True)).iloc[1:].sort_values("gps_time")


def _known_within(runs: Runs, span: tuple[float, float]) -> pd.DataFrame:
    """A long train counts if any of it is within."""

    def rows(run: Run) -> np.ndarray:
        start = np.fmin(run.glitches["train_start"], run.times)
        end = np.fmax(run.glitches["train_end"], run.times)
        return np.flatnonzero((start <= span[1]) & (end >= span[0]) & run.has_times)

    return distinct(list_rows(runs, {name: rows(run) for name, run in runs.items()}))


def _search(source: StrainSource, span: tuple[float, float], config: SignalConfig) -> tuple[Glitches, NoiseSpectra]:
    parts = [task() for task in search_tasks(source, intervals.intersect(span, source.segments), config)]
    glitches = concatenate_glitches([part.glitches for part in parts], config.sample_rate)
    return glitches, concatenate_spectra([part.spectra for part in parts])


def _measure_around(
    source: StrainSource, time: float, known: np.ndarray, config: SignalConfig
) -> tuple[Glitches, NoiseSpectra]:
    """What a search finds nearby; and last, whatever lies at the time itself, without those and the `known` ones."""
    searched, spectra = _search(source, (time - NEARBY, time + NEARBY), config)
    peaks = np.concatenate([known, searched["gps_time"]])
    triggers = with_neighbours(np.sort(np.r_[time, peaks[np.abs(peaks - time) > _ON_TARGET]]))
    at_time = _measure_at(source, time, triggers[triggers[:, 0] == time, 1:], config)
    return concatenate_glitches([searched, at_time], config.sample_rate), spectra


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
    rows = np.arange(len(measured))
    last = len(measured) - 1
    fresh = listed(measured, rows, detector=detector, run=MEASURED, of_strain=True)
    table = pd.concat([meant, known, fresh], ignore_index=True)
    first = originals(table)
    is_real = bool(measured["log_evidence"][last] > CONVINCING)
    matched = np.r_[match_glitches(np.array([time]), measured.take(rows[:last]), trains=False)[0], [last] * is_real]
    lines = first[np.r_[np.arange(len(meant)), len(table) - len(fresh) + matched].astype(int)]
    chosen = min(lines, key=lambda line: abs(table["gps_time"][line] - time), default=first[-1])
    listing = table.iloc[np.unique(first[len(meant) : len(table) - (not is_real)])]
    return table.iloc[[chosen]], listing
