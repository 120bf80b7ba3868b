"""Strain without chosen glitches."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folder_kinds import SUBTRACTION
from glitchclust.base.folders import staged
from glitchclust.base.gpstime import to_gps
from glitchclust.base.progress import progress_bar
from glitchclust.config.parsing import make_config
from glitchclust.config.sections import BatchConfig, Config
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.matching import TOLERANCE, match_glitches
from glitchclust.observe.observation import open_source
from glitchclust.runs.run import Run, members_of
from glitchclust.runs.store import as_run, unchanging
from glitchclust.subtraction import residuals
from glitchclust.subtraction.removal import FINDINGS, Removal, changed
from glitchclust.subtraction.strain_out import copy_paths, write_without

STRAIN, SCANS = "strain", "qscans"

Time = float | str


def subtract(
    run: Run | str | Path,
    out: str | Path,
    families: str | Iterable[str] = (),
    *,
    time: Time | Iterable[Time] = (),
    protect: tuple[Time, Time] | Iterable[tuple[Time, Time]] = (),
    strain: Any = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Copy the run's strain to `out`/strain without some glitches, and return the table of `residuals.csv`.

    The glitches are those of `families`, and the one at each `time`. `protect` is a (start, end), or several, in
    which no sample changes. Times are GPS seconds or UTC. `strain` says where the run's strain is now, if it has moved.
    """
    out, protected = Path(out).expanduser().resolve(), _spans(protect)
    with unchanging(run, out):
        run = as_run(run)
        if not run.channel:
            raise GlitchclustError("the run was made from snippets, so it has no strain to subtract from")
        rows = _choose(run, families, time)
        config = replace(run.config, channel=run.channel, scheduler=None, batch=BatchConfig())
        source = _open_input(config if strain is None else make_config(config, strain=strain), run, rows, out)
        with threadpool_limits(1), staged(out, SUBTRACTION, overwrite) as scratch:
            written, findings = _write_strain(run, rows, source, protected, config, scratch / STRAIN)
            table = run.assignments.iloc[rows][["gps_time", "cluster", "snr"]].reset_index(drop=True)
            table = table.join(residuals.measure_again(written, run.glitches["window_time"], rows, config))
            table = table.join(findings)
            # A train touches a span if more spans have begun by its end than are over by its start.
            begun = np.searchsorted(protected[:, 0], run.glitches["train_end"][rows])
            over = np.searchsorted(protected[:, 1], run.glitches["train_start"][rows])
            table["note"] = residuals.notes(table, run, begun > over)
            write_csv(table, scratch / SUBTRACTION)
            residuals.write_scans(table, run, rows, {"Before": source, "After": written}, scratch / SCANS)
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


def _write_strain(
    run: Run, rows: np.ndarray, source: StrainSource, protected: np.ndarray, config: Config, folder: Path
) -> tuple[StrainSource, pd.DataFrame]:
    """The strain that was written, and what the fit of each row found."""
    for start, end in protected:
        if not len(intervals.intersect([start, end], source.segments)):
            raise GlitchclustError(f"the span to protect, GPS {start:.3f} to {end:.3f}, lies outside the strain")
    copies = copy_paths(source.files, folder)
    with progress_bar("subtracting", len(rows)) as bar:
        removal = Removal(run, rows, source, protected, bar.update)
        for file, path in zip(source.files, copies, strict=True):
            write_without(file, removal, path)
    findings = pd.DataFrame([removal.findings[row] for row in rows.tolist()], columns=list(FINDINGS))
    return open_source(replace(config, strain=tuple(copies))), findings
