"""Vetoes and gates from the glitches' own times. They come from the strain alone, so they keep clear of chirps."""

from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.chirps.screen import spared_rows
from glitchclust.exports.flags import Flag
from glitchclust.runs.run import Run
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.spans import waveform_spans

GATES = "gates.txt"

_NARROWEST_GATE = 1 / 16  # seconds on each side
_GATE_TAPER = 1 / 4


def spared_near(run: Run, segments: np.ndarray) -> pd.DataFrame:
    """The spared rows among those that these segments (n, 2) could touch, of whatever family."""
    reach = segments + [-WINDOW_SECONDS - 1, WINDOW_SECONDS + 1]
    return spared_rows(run, np.flatnonzero(intervals.contains(reach, run.glitches["window_time"])))


def family_flag(run: Run, name: str, stem: str, spans: np.ndarray, spared: np.ndarray) -> Flag:
    """`spans` (n, 2) are those of the members to veto. Dead time counts within the live time, if the run has one."""
    active = intervals.subtract(spans.round(6), spared)
    vetoed = intervals.contains(active, run.times[run.members(name)])
    dead_time = float(np.diff(intervals.intersect(active, run.live) if len(run.live) else active).sum())
    figures = {
        "efficiency": float(vetoed.mean()) if len(vetoed) else np.nan,
        "dead_time": dead_time,
        "dead_share": dead_time / (float(np.diff(run.live).sum()) or np.nan),
    }
    description = f"From the strain alone, with no witness to show that they are noise: glitches of the family {name}"
    return Flag(stem, description, intervals.coalesce(np.vstack([run.live, active])), active, True, figures)


def write_gates(glitches: Glitches, spared: np.ndarray, path: Path) -> None:
    """PyCBC's gating file, unless it would be empty, which PyCBC refuses. No gate's taper reaches `spared` (n, 2)."""
    spans = waveform_spans(glitches)
    spans += np.maximum(_NARROWEST_GATE - np.diff(spans) / 2, 0) * [-1, 1]
    gates = intervals.subtract(spans, spared + [-_GATE_TAPER, _GATE_TAPER])
    gates = gates[np.diff(np.searchsorted(np.sort(glitches["gps_time"]), gates))[:, 0] > 0]  # those that hold a peak
    if len(gates):
        lines = np.column_stack([gates.mean(axis=1), np.diff(gates) / 2, np.full(len(gates), _GATE_TAPER)])
        np.savetxt(path, lines, "%.6f", header="time half_width taper")
