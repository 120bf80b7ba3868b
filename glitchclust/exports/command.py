"""Each family's triggers, veto segments and prototype, for other tools."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folder_kinds import EXPORT
from glitchclust.base.folders import staged
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.exports import files as export_files
from glitchclust.exports.witness_vetoes import write_witness_vetoes
from glitchclust.runs.run import Run, members_of
from glitchclust.runs.store import as_run, unchanging
from glitchclust.waveform.extent import central_range
from glitchclust.waveform.measure import Glitches

log = logging.getLogger(__name__)

MAX_PAD = 3600

_LEFT_SHARE, _LEFT_ENERGY = 0.02, 4.0  # the most that a veto leaves on each side; energy is squared SNR
_BATCH = 256
_TRIGGER_COLUMNS = {"gps_time": "time", "peak_frequency": "frequency"} | {
    name: name for name in ("snr", "bandwidth", "duration", "probability", "sign", "match")
}


def export(
    run: Run | str | Path,
    out: str | Path,
    families: str | Iterable[str] = (),
    *,
    pad: float = 0.0,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write the triggers, vetoes and prototypes of these families, or of all, and return the summary table.

    `pad` is the seconds added to each end of each veto segment.
    """
    if not 0 <= pad <= MAX_PAD:
        raise GlitchclustError(f"the pad is {pad:g} s; it must be 0 to {MAX_PAD} s")
    out = Path(out).expanduser().resolve()
    with unchanging(run, out):
        return _export(as_run(run), out, families, pad, overwrite)


def _export(run: Run, out: Path, families: str | Iterable[str], pad: float, overwrite: bool) -> pd.DataFrame:
    members, stems = members_of(run, families or run.prototypes), export_files.file_stems(run.clusters["name"])
    if not run.has_times:
        log.warning("the run's snippets came without times, so there are no triggers or vetoes to write")
    elif re.search(r"\s", str(out)):
        log.warning("%s: hveto cannot read caches of files whose path holds a space", out)
    summary = []
    with staged(out, EXPORT, overwrite) as scratch:
        for folder in ("triggers", "vetoes", "prototypes"):
            (scratch / folder).mkdir()
        for name, rows in members.items():
            stem, dead_time = stems.get(name, name), np.nan
            if name in run.prototypes:
                prototype = Series(-WINDOW_SECONDS / 2, run.glitches.sample_rate, run.prototypes[name].waveform)
                export_files.write_series(prototype, name, scratch / "prototypes" / f"{stem}.h5")
            if run.has_times and len(run.glitches):
                spans = extents(run.glitches.take(rows))
                _write_triggers(run, rows, spans, stem, scratch / "triggers", out / "triggers")
                dead_time = _write_vetoes(run, name, spans + [-pad, pad], stem, scratch / "vetoes")
            summary.append((name, stem, len(rows), dead_time))
        if run.witnesses:
            write_witness_vetoes(run.witnesses, members, run.detector, pad, scratch)
        table = pd.DataFrame(summary, columns=["name", "file", "glitches", "dead_time"])
        table["live_time"] = np.diff(run.live).sum() or np.nan
        table["dead_share"] = table["dead_time"] / table["live_time"]
        write_csv(table, scratch / EXPORT)
    return table


def extents(glitches: Glitches) -> np.ndarray:
    """The GPS times (n, 2) between which each glitch's waveform and the rest of its train lie."""
    batches = np.array_split(np.arange(len(glitches)), len(glitches) // _BATCH + 1)
    waveforms = (waveform for rows in batches for waveform in glitches.waveforms.unpack(rows))
    samples = np.array([central_range(waveform, _LEFT_SHARE, _LEFT_ENERGY) for waveform in waveforms]).reshape(-1, 2)
    start, end = glitches["window_time"] + (samples.T - 0.5) / glitches.sample_rate - WINDOW_SECONDS / 2
    return np.column_stack([np.fmin(start, glitches["train_start"]), np.fmax(end, glitches["train_end"])])


def _write_triggers(run: Run, rows: np.ndarray, spans: np.ndarray, stem: str, folder: Path, home: Path) -> None:
    """The table, and a cache that lists it where it will be once `folder` has become `home`."""
    table = run.assignments.iloc[rows][list(_TRIGGER_COLUMNS)].rename(columns=_TRIGGER_COLUMNS)
    analysed = np.vstack([run.live, run.glitches["gps_time"][:, None] + [0, 1]])
    name = export_files.trigger_file_name(run.detector or export_files.ANY_DETECTOR, stem, analysed)
    export_files.write_triggers(table.assign(tstart=spans[:, 0], tend=spans[:, 1]), folder / name)
    (folder / f"{stem}.lcf").write_text(f"{home / name}\n", encoding="utf-8")


def _write_vetoes(run: Run, name: str, spans: np.ndarray, stem: str, folder: Path) -> float:
    """Returns the dead time: the seconds vetoed, within the live time if the run has one."""
    active = intervals.coalesce(spans.round(6))
    known = intervals.coalesce(np.vstack([run.live, active]))
    detector, description = run.detector or export_files.ANY_DETECTOR, f"Glitches of the family {name}"
    export_files.write_flag(detector, f"GLITCHCLUST-{stem}", description, known, active, folder / f"{stem}.json")
    export_files.write_segments(active, folder / f"{stem}.txt")
    return float(np.diff(intervals.intersect(active, run.live) if len(run.live) else active).sum())
