"""Strain without chosen glitches."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import staged
from glitchclust.base.gpstime import to_gps
from glitchclust.base.progress import progress_bar
from glitchclust.chirps.known import KnownSignals, open_signals
from glitchclust.chirps.screen import SPARED, SPARED_COLUMNS, screen_rows
from glitchclust.config.parsing import make_config
from glitchclust.config.sections import BatchConfig, Config
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.matching import TOLERANCE, match_glitches
from glitchclust.observe.observation import open_source
from glitchclust.runs.outdated import basis
from glitchclust.runs.run import Run, members_of
from glitchclust.runs.store import as_run, unchanging
from glitchclust.subtraction import residuals
from glitchclust.subtraction.plan import Choice, spans_of
from glitchclust.subtraction.removal import Removal, changed
from glitchclust.subtraction.strain_out import copy_paths, write_without

log = logging.getLogger(__name__)

RESIDUALS = "residuals.csv"
STRAIN = "strain"
SCANS = "qscans"

_APART = 0.2  # seconds
_SIGNAL_COLUMNS = ["signal_snr_before", "signal_snr_after"]

Time = float | str


def subtract(
    run: Run | str | Path,
    out: str | Path,
    families: str | Iterable[str] | None = (),
    *,
    time: Time | Iterable[Time] = (),
    protect: tuple[Time, Time] | Iterable[tuple[Time, Time]] = (),
    signal: Any = None,
    include_chirps: bool = False,
    strain: Any = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Copy the run's strain to `out`/strain without some glitches, and return the table of `residuals.csv`.

    families, time: the glitches are those of these families, and the one at each time, GPS or UTC.
    protect: a (start, end), or several, in which no sample changes.
    signal: a waveform in strain, as files or TimeSeries. It is fitted together with the glitches, and stays.
    include_chirps: also remove the rows that a merger explains better than a glitch does.
    strain: where the run's strain is now, if it has moved.
    """
    if not isinstance(out, str | PathLike):
        raise GlitchclustError(f"`out` must be the folder to write the strain in, not {out!r}")
    out = Path(out).expanduser().resolve()
    protected = _spans(protect)
    with unchanging(run, out), threadpool_limits(1):
        run = as_run(run)
        if not run.channel:
            raise GlitchclustError("the run was made from snippets, so it has no strain to subtract from")
        asked = _choose(run, () if families is None else families, time)
        config = replace(run.config, channel=run.channel, scheduler=None, batch=BatchConfig())
        source = _open_input(config if strain is None else make_config(config, strain=strain), run, asked, out)
        for start, end in protected:
            if not len(intervals.intersect([start, end], source.segments)):
                raise GlitchclustError(f"the span to protect, GPS {start:.3f} to {end:.3f}, lies outside the strain")
        signals = None if signal is None else open_signals(signal, run.channel, run.detector, run.times[asked])
        with staged(out, RESIDUALS, overwrite, made_from=basis(run, set(run.cluster[asked]))) as scratch:
            is_near = intervals.contains(spans_of(run.glitches)[asked], run.times)
            screened = screen_rows(run, np.union1d(asked, np.flatnonzero(is_near)))
            chirps = screened.index[screened["is_chirp"]].to_numpy()
            tried = asked if include_chirps else asked[_may_hold_a_glitch(run, screened.loc[asked], signals)]
            choice = Choice(tried, chirps, include_chirps, protected, signals)
            table = _write(run, choice, screened, source, config, scratch)
            spared = screened.loc[np.setdiff1d(np.intersect1d(asked, chirps), table.index), SPARED_COLUMNS]
            write_csv(spared, scratch / SPARED)
    if len(spared):
        log.warning(
            "left %d of the rows, as a merger explains them better than a glitch does: %s", len(spared), out / SPARED
        )
    if signals and len(table) and table[_SIGNAL_COLUMNS[0]].isna().all():
        log.warning("the signal is in the window of none of these glitches, so it played no part")
    return table.reset_index(drop=True)


def _may_hold_a_glitch(run: Run, screened: pd.DataFrame, signals: KnownSignals | None) -> np.ndarray:
    """A chirp's row may too: at a trigger that lies apart from the chirp, or beneath a signal that is known."""
    rows = screened.index.to_numpy()
    is_apart = (run.assignments["trigger_time"].to_numpy()[rows] - screened["chirp_time"]).abs() > _APART
    is_known = residuals.nearest_signals(run, rows, signals) >= 0 if signals else False
    return (~screened["is_chirp"] | is_apart | is_known).to_numpy()


def _write(
    run: Run, choice: Choice, screened: pd.DataFrame, source: StrainSource, config: Config, folder: Path
) -> pd.DataFrame:
    """The strain, its table and its pictures. Gives the table, by row of the run."""
    copies = copy_paths(source.files, folder / STRAIN)
    with progress_bar("subtracting", len(choice.rows)) as bar:
        removal = Removal(run, choice, source, bar.update)
        write_without(source.files, removal, copies, config.workers)
    comparison = residuals.Comparison(run, source, open_source(replace(config, strain=tuple(copies))))
    findings = removal.findings()
    table = screened.loc[findings.index, ["gps_time", "cluster", "snr"]].join(findings)
    if choice.signals:
        table = table.join(comparison.signal_snrs(table.index.to_numpy(), choice.signals))
    else:
        table[_SIGNAL_COLUMNS] = np.nan
    table["note"] = pd.array(residuals.notes(table, run, choice, screened), str)
    table = table.drop(columns=["doubt", "protected_snr"])
    write_csv(table, folder / RESIDUALS)
    comparison.write_scans(table, folder / SCANS)
    return table


def _spans(protect: Any) -> np.ndarray:
    given = list(protect) if np.iterable(protect) else [protect]
    pairs = [given] if given and np.ndim(given[0]) == 0 else given
    if any(np.shape(pair) != (2,) for pair in pairs):
        raise GlitchclustError("give each span to protect as its start and its end")
    spans = np.array([[to_gps(edge) for edge in pair] for pair in pairs]).reshape(-1, 2)
    for start, end in spans[spans[:, 0] >= spans[:, 1]]:
        raise GlitchclustError(f"the span to protect, GPS {start:.3f} to {end:.3f}, does not end after it starts")
    return intervals.coalesce(spans)


def _choose(run: Run, families: str | Iterable[str], time: Any) -> np.ndarray:
    """The rows to subtract, in the order of their windows."""
    chosen = [np.zeros(0, int), *members_of(run, families).values()]
    for gps in map(to_gps, [time] if isinstance(time, str) or not np.iterable(time) else time):
        chosen.append(match_glitches(np.array([gps]), run.glitches)[0])
        if not len(chosen[-1]):
            nearest = min(run.glitches["gps_time"].tolist(), key=lambda peak: abs(peak - gps), default=np.nan)
            raise GlitchclustError(
                f"the run has no glitch within {TOLERANCE} s of GPS {gps:.3f}; the nearest is at {nearest:.3f}"
            )
    if not len(rows := np.unique(np.concatenate(chosen))):
        raise GlitchclustError("nothing to subtract: give a --family that has glitches in this run, or a --time")
    return rows[np.argsort(run.glitches["window_time"][rows], kind="stable")]


def _open_input(config: Config, run: Run, rows: np.ndarray, out: Path) -> StrainSource:
    times = np.concatenate([run.glitches[name][rows] for name in ("window_time", "train_start", "train_end")])
    try:
        source = open_source(config, near=times)
    except GlitchclustError as error:
        raise GlitchclustError(f"{error}; if the run's strain has moved, give its place with --strain") from error
    for file in source.files:
        if file.path.resolve().is_relative_to(out / STRAIN) or file.path.absolute().is_relative_to(out / STRAIN):
            raise GlitchclustError(f"{out}: holds the input {file.path}; choose another folder")
    if not (held := intervals.contains(source.segments, run.glitches["window_time"][rows])).all():
        raise changed(source, run.glitches["gps_time"][rows[held.argmin()]], "has no data")
    return source
