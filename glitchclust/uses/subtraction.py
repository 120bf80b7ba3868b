"""Strain without the fitted waveforms of chosen families, and what is left of each glitch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import Paths
from glitchclust.base.folders import staged
from glitchclust.base.progress import progress_bar
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.config.parsing import make_config
from glitchclust.config.sections import BatchConfig, Config
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.observation import open_source
from glitchclust.observe.pieces import TriggerPiece, trigger_pieces, with_neighbours
from glitchclust.observe.workers import run_pieces
from glitchclust.runs.run import Run
from glitchclust.signal.damage import runs
from glitchclust.signal.strain import PADDING, unwhiten, windows_at
from glitchclust.uses.exports import as_run, members_of
from glitchclust.uses.strain_out import Signal, copy_paths, write_without
from glitchclust.waveform.measure import Glitches

RESIDUALS = "residuals.csv"
STRAIN = "strain"

_SNR_SHARE, _SNR_SLACK = 0.1, 0.5  # by which a glitch's SNR may differ from the run's in strain that is the same
_SEEN = 5.0  # log evidence that noise alone hardly ever reaches
_REACH = 4.0  # seconds from a glitch beyond which its waveform in strain is zero


def subtract(
    run: Run | str | Path,
    out: str | Path,
    families: str | Iterable[str],
    *,
    strain: Paths | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Copy the run's strain to `out`/strain without these families, and return each glitch's SNR before and after.

    `strain` says where the run's strain is now, if it has moved.
    """
    run, out = as_run(run), Path(out).expanduser().resolve()
    if not run.channel:
        raise GlitchclustError("the run was made from snippets, so it has no strain to subtract from")
    rows = np.unique(np.concatenate([np.zeros(0, int), *members_of(run, families).values()]))
    if not len(rows):
        raise GlitchclustError("nothing to subtract: name a family that has glitches in this run")
    rows = rows[np.argsort(run.glitches["window_time"][rows], kind="stable")]
    config = replace(run.config, channel=run.channel, scheduler=None, batch=BatchConfig())
    glitches = run.glitches.take(rows)
    source = _open_input(make_config(config, strain=strain) if strain else config, glitches, out)
    with threadpool_limits(1), staged(out, RESIDUALS, overwrite) as scratch:
        copies = _write_strain(source, glitches, config, scratch / STRAIN)
        written = open_source(replace(config, strain=tuple(copies)))
        if len(written.files) < len(copies):
            raise GlitchclustError(f"{out}: the strain that was written cannot be read back; is the disk full?")
        table = run.assignments.iloc[rows][["gps_time", "cluster", "snr"]].reset_index(drop=True)
        table = table.join(_residuals(written, run.glitches["window_time"], rows, config))
        write_csv(table, scratch / RESIDUALS)
    return table


def summary(residuals: pd.DataFrame) -> pd.DataFrame:
    """For each family in the table that `subtract` returns: its SNRs, and how many residuals are not noise."""
    families = residuals.assign(seen=~(residuals["residual_log_evidence"] <= _SEEN)).groupby("cluster", as_index=False)
    return families.agg(
        glitches=("snr", "size"),
        median_snr=("snr", "median"),
        max_snr=("snr", "max"),
        median_residual=("residual_snr", "median"),
        max_residual=("residual_snr", "max"),
        still_seen=("seen", "sum"),
    )


def _open_input(config: Config, glitches: Glitches, out: Path) -> StrainSource:
    try:
        source = open_source(config)
    except GlitchclustError as error:
        raise GlitchclustError(f"{error}; if the run's strain has moved, give its place with --strain") from error
    for file in source.files:
        if file.path.resolve().is_relative_to(out / STRAIN) or file.path.absolute().is_relative_to(out / STRAIN):
            raise GlitchclustError(f"{out}: holds the input {file.path}; choose another folder")
    if not (held := intervals.contains(source.segments, glitches["window_time"])).all():
        raise _changed(source, glitches["gps_time"][held.argmin()], "has no data")
    return source


def _changed(source: StrainSource, time: float, finding: str) -> GlitchclustError:
    path = min(source.files, key=lambda file: np.abs(np.clip(time, *file.frames.T) - time).min()).path
    return GlitchclustError(f"{path}: the strain is not what the run analysed: the glitch at GPS {time:.3f} {finding}")


def _write_strain(source: StrainSource, glitches: Glitches, config: Config, folder: Path) -> list[Path]:
    copies = copy_paths(source.files, folder)
    with progress_bar("subtracting", len(copies)) as bar:
        signal = _glitch_signal(source, glitches, config)
        for file, path in zip(source.files, copies, strict=True):
            write_without(file, signal, path)
            bar.update()
    return copies


def _glitch_signal(source: StrainSource, glitches: Glitches, config: Config) -> Signal:
    """The glitches as strain, made a piece at a time as they are asked for."""
    pieces = list(trigger_pieces(source, with_neighbours(glitches["window_time"]), config.signal))
    spans = np.array([piece.triggers[[0, -1], 0] for piece in pieces]) + [-_REACH, _REACH]
    rows = np.split(np.arange(len(glitches)), np.cumsum([len(piece.triggers) for piece in pieces]))

    @lru_cache(maxsize=2)  # a piece may serve several files
    def parts(number: int) -> list[Series]:
        return _as_strain(pieces[number], glitches, rows[number])

    def signal(start: float, end: float) -> Iterator[Series]:
        for number in np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start)).tolist():
            yield from (part for part in parts(number) if part.start < end and part.end > start)

    return signal


def _as_strain(piece: TriggerPiece, glitches: Glitches, rows: np.ndarray) -> list[Series]:
    """The sum of these glitches' waveforms in strain, as the stretches where it is not zero."""
    series = piece.source.read(piece.triggers[0, 0] - PADDING, piece.triggers[-1, 0] + PADDING)
    _require_same(piece, series, glitches.take(rows))
    rate, total = series.sample_rate, np.zeros(len(series.samples))
    for part in unwhiten(series, piece.triggers[:, 0], (own_share(glitches, row) for row in rows), piece.config):
        total[round((part.start - series.start) * rate) :][: len(part.samples)] += part.samples
    return [Series(series.start + first / rate, rate, total[first:last]) for first, last in runs(total != 0)]


def _require_same(piece: TriggerPiece, series: Series, glitches: Glitches) -> None:
    """Each waveform must fit the strain as it did in the run. Unlike a file's date, this survives copying."""
    windows, snr = windows_at(series, glitches["window_time"], piece.config), np.zeros(len(glitches))
    overlap = np.einsum("ns,ns->n", glitches.waveforms.unpack(windows.index), windows.samples)
    snr[windows.index] = np.sqrt(np.maximum(overlap, 0))
    for row in np.flatnonzero(~np.isclose(snr, glitches["snr"], _SNR_SHARE, _SNR_SLACK)).tolist():
        finding = f"is {windows.skipped[row]}" if row in windows.skipped else f"has SNR {snr[row]:.1f}"
        raise _changed(piece.source, glitches["gps_time"][row], f"had SNR {glitches['snr'][row]:.1f} and {finding}")


def own_share(glitches: Glitches, row: int) -> np.ndarray:
    """A glitch's waveform (samples,), weighted so that what its neighbours' waveforms hold too is removed only once."""
    times = glitches["window_time"]
    near = np.arange(*np.searchsorted(times, times[row] + np.array([-1, 1]) * WINDOW_SECONDS))
    waveforms = glitches.waveforms.unpack(near, (times[near] - times[row]) * glitches.sample_rate).astype(float)
    return waveforms[row - near[0]] ** 3 / np.maximum((waveforms**2).sum(axis=0), np.finfo(float).tiny)


def _residuals(written: StrainSource, times: np.ndarray, rows: np.ndarray, config: Config) -> pd.DataFrame:
    """These rows of the run's `times`, measured as a run would measure them in the written strain."""
    order = np.argsort(times, kind="stable")
    triggers = with_neighbours(times[order])[np.isin(order, rows)]
    parts = run_pieces(list(trigger_pieces(written, triggers, config.signal)), replace(config, cache=None))
    measured = np.flatnonzero(np.concatenate([part.reasons for part in parts]) == "")
    columns = {name: np.concatenate([part.glitches[name] for part in parts]) for name in ("snr", "log_evidence")}
    return pd.DataFrame(columns, measured).add_prefix("residual_")
