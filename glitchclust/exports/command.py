"""Each family's triggers, veto segments and prototype, for other tools."""

import logging
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import staged
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.chirps.screen import SPARED, spared_spans
from glitchclust.exports import files, vetoes, witness_vetoes
from glitchclust.exports.flags import Flag, write_flags, write_tables
from glitchclust.exports.prototypes import in_strain
from glitchclust.runs.outdated import basis, veto_basis
from glitchclust.runs.run import Run, members_of
from glitchclust.runs.store import as_run, unchanging
from glitchclust.waveform.spans import train_spans

log = logging.getLogger(__name__)

SUMMARY = "families.csv"
MAX_PAD = 3600

_TRIGGER_COLUMNS = {"gps_time": "time", "peak_frequency": "frequency"} | {
    name: name for name in ("snr", "bandwidth", "duration", "probability", "sign", "match")
}

Members = dict[str, np.ndarray]  # the rows of each family


def export(
    run: Run | str | Path,
    out: str | Path,
    families: str | Iterable[str] = (),
    *,
    pad: float = 0.0,
    gate_snr: float = 100.0,
    include_chirps: bool = False,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write the triggers, vetoes and prototypes of these families, or of all, and return the summary table.

    pad: the seconds added to each end of each veto segment.
    gate_snr: the SNR from which a glitch is in the gating file.
    include_chirps: also veto the rows that a merger explains better than a glitch does.
    """
    if not 0 <= pad <= MAX_PAD:
        raise GlitchclustError(f"the pad is {pad:g} s; it must be 0 to {MAX_PAD} s")
    if not gate_snr > 0:
        raise GlitchclustError(f"the SNR from which glitches are gated is {gate_snr:g}; it must be above 0")
    if not isinstance(out, str | PathLike):
        raise GlitchclustError(f"`out` must be the folder to write, not {out!r}")
    out = Path(out).expanduser().resolve()
    with unchanging(run, out):
        run = as_run(run)
        members = members_of(run, families or run.prototypes)
        stems = {name: name for name in members} | files.file_stems(run.clusters["name"])
        table = pd.DataFrame({"name": list(members), "file": [stems[name] for name in members]}, dtype=str)
        table["glitches"] = [len(rows) for rows in members.values()]
        made_from = basis(run, members if families else None) | veto_basis(run)
        with staged(out, SUMMARY, overwrite, made_from=made_from) as scratch:
            _write_prototypes(run, members, stems, scratch / "prototypes")
            flags: list[Flag] = []
            spared = np.zeros(0, int)
            if not run.has_times:
                log.warning("the run's snippets came without times, so there are no triggers or vetoes to write")
            elif len(run.glitches):
                spans = {name: train_spans(run.glitches.take(rows)) for name, rows in members.items()}
                _write_triggers(run, members, stems, spans, scratch / "triggers", out / "triggers")
                flags, spared = _write_vetoes(run, members, stems, spans, pad, gate_snr, include_chirps, scratch)
            figures = pd.DataFrame([flag.figures for flag in flags], columns=["dead_time", "dead_share", "efficiency"])
            table = table.join(figures.astype(float))
            table.insert(4, "live_time", np.diff(run.live).sum() or np.nan)
            table["spared"] = [np.isin(rows, spared).sum() for rows in members.values()]
            write_csv(table, scratch / SUMMARY)
    return table


def _write_prototypes(run: Run, members: Members, stems: dict[str, str], folder: Path) -> None:
    """In strain, a prototype has the median SNR of the family, in the median noise of its members' times."""
    folder.mkdir()
    spectra = run.observation.spectra
    rate = run.glitches.sample_rate
    for name, rows in members.items():
        if name not in run.prototypes:
            continue
        whitened = run.prototypes[name].waveform
        files.write_series(Series(-WINDOW_SECONDS / 2, rate, whitened), name, "", folder / f"{stems[name]}.h5")
        if len(spectra) and len(rows):
            asd = np.median(spectra.asd[spectra.nearest(run.times[rows])], axis=0)
            strain = in_strain(whitened * np.median(run.glitches["snr"][rows]), rate, asd)
            path = folder / f"{stems[name]}-strain.h5"
            files.write_series(Series(-WINDOW_SECONDS / 2, rate, strain), name, "strain", path)


def _write_triggers(
    run: Run, members: Members, stems: dict[str, str], spans: dict[str, np.ndarray], folder: Path, home: Path
) -> None:
    """Each family's table, and a cache that lists it where it will be once `folder` has become `home`."""
    if re.search(r"\s", str(home)):
        log.warning("%s: hveto cannot read caches of files whose path holds a space", home.parent)
    folder.mkdir()
    analysed = np.vstack([run.live, run.glitches["gps_time"][:, None] + [0, 1]])
    for name, rows in members.items():
        table = run.assignments.iloc[rows][list(_TRIGGER_COLUMNS)].rename(columns=_TRIGGER_COLUMNS)
        file_name = files.trigger_file_name(run.detector or files.ANY_DETECTOR, stems[name], analysed)
        files.write_triggers(table.assign(tstart=spans[name][:, 0], tend=spans[name][:, 1]), folder / file_name)
        (folder / f"{stems[name]}.lcf").write_text(f"{home / file_name}\n", encoding="utf-8")


def _write_vetoes(
    run: Run,
    members: Members,
    stems: dict[str, str],
    spans: dict[str, np.ndarray],
    pad: float,
    gate_snr: float,
    include_chirps: bool,
    folder: Path,
) -> tuple[list[Flag], np.ndarray]:
    """Every kind of flag, and the gates. Returns the families' own flags, and the rows that were spared."""
    detector = run.detector or files.ANY_DETECTOR
    times = {name: run.times[rows] for name, rows in members.items()}
    padded = {name: own + [-pad, pad] for name, own in spans.items()}
    witnessed = witness_vetoes.vetoes_of(run.witnesses, times, pad)
    at_risk = np.vstack([*padded.values(), witness_vetoes.active_times(witnessed)])
    spared = vetoes.spared_near(run, at_risk[:0] if include_chirps else at_risk)
    write_csv(spared, folder / SPARED)
    clear = spared_spans(spared)
    is_vetoed = ~np.isin(np.arange(len(run.glitches)), spared.index)

    flags = [
        vetoes.family_flag(run, name, stems[name], padded[name][is_vetoed[rows]], clear)
        for name, rows in members.items()
    ]
    write_flags(flags, detector, clear, folder / "vetoes")
    witness_flags = witness_vetoes.write_witness_flags(witnessed, times, stems, detector, clear, folder)
    write_tables(flags + witness_flags, detector, folder)
    is_loud = np.isin(run.cluster, list(members)) & (run.glitches["snr"] >= gate_snr)
    vetoes.write_gates(run.glitches.take(np.flatnonzero(is_loud & is_vetoed)), clear, folder / vetoes.GATES)
    return flags, spared.index.to_numpy()
