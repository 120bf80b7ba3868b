"""The glitches of several runs in one table. Runs may overlap in time, and be of different detectors."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.sections import SignalConfig
from glitchclust.observe.matching import TOLERANCE, match_glitches
from glitchclust.runs.run import Run
from glitchclust.runs.store import load
from glitchclust.waveform.measure import Glitches, concatenate_glitches

Given = Run | str | Path | Iterable[Run | str | Path]
Runs = dict[str, Run]  # by the name that the user knows each by, in the order given

COLUMNS = ["snr", "peak_frequency", "duration", "detector", "run", "row"]  # which follow a table's own
MEASURED = ""  # in place of a run's name, for a glitch that none holds

_SAME_PEAK = 0.005  # seconds by which two measurements of one sharp peak may differ
_SAME_IN_STRAIN = 0.3  # the share by which two measurements of its SNR may
_SAME_IN_SNIPPETS = 0.02


def as_list(given: Given) -> list[Run | str | Path]:
    return [given] if isinstance(given, Run | str | Path) else list(given)


def load_runs(given: Given) -> Runs:
    """A folder goes by its path, and a run in memory by its place among those given, from "1"."""
    runs = {
        str(place if isinstance(one, Run) else one): one if isinstance(one, Run) else load(one)
        for place, one in enumerate(as_list(given), 1)
    }
    if not runs:
        raise GlitchclustError("no runs were given")
    return runs


def listed(glitches: Glitches, rows: np.ndarray, **facts: object) -> pd.DataFrame:
    measures = {name: glitches[name][rows] for name in ("snr", "peak_frequency", "duration", "window_time")}
    return pd.DataFrame({"gps_time": glitches["gps_time"][rows].round(6), **measures, "row": rows, **facts})


def list_rows(runs: Runs, rows: dict[str, np.ndarray]) -> pd.DataFrame:
    """These rows of each named run."""
    tables = [
        listed(
            runs[name].glitches,
            own,
            cluster=pd.array(runs[name].cluster[own], dtype=str),
            detector=runs[name].detector,
            run=name,
            of_strain=bool(runs[name].channel),
        )
        for name, own in rows.items()
    ]
    if not tables:
        none = concatenate_glitches([], SignalConfig().sample_rate)
        return listed(none, np.zeros(0, int), cluster="", detector="", run=MEASURED, of_strain=True)
    return pd.concat(tables, ignore_index=True)


def same_detector(first: str, second: str) -> bool:
    """One that is not known may be any."""
    return first == second or not first or not second


def originals(table: pd.DataFrame) -> np.ndarray:
    """For each line (n,), the first line that holds the same glitch. The rows of one run are all distinct."""
    time, duration, snr, of_strain = (table[name].to_numpy() for name in ("gps_time", "duration", "snr", "of_strain"))
    run, row, detector = (table[name].tolist() for name in ("run", "row", "detector"))
    reach = _SAME_PEAK + duration / 2
    order = np.argsort(time)
    first = np.arange(len(table))
    lows, highs = (np.searchsorted(time[order], time + way * reach) for way in (-1, 1))
    for line in np.flatnonzero(highs - lows > 1):
        for other in np.sort(order[lows[line] : highs[line]]):
            told_apart = run[other] == run[line] != MEASURED and row[other] != row[line]
            if other >= line or told_apart or not same_detector(detector[other], detector[line]):
                continue
            # Times may be made up, as in simulations, so between runs they do not tell by themselves.
            slack = _SAME_IN_STRAIN if of_strain[line] and of_strain[other] else _SAME_IN_SNIPPETS
            alike = MEASURED in (run[line], run[other]) or abs(snr[other] - snr[line]) <= slack * snr[line]
            if alike and abs(time[other] - time[line]) <= reach[other]:
                first[line] = first[other]
                break
    return first


def distinct(table: pd.DataFrame) -> pd.DataFrame:
    """Each glitch once, as the first run that holds it has it."""
    return table[originals(table) == np.arange(len(table))]


def meant_by(runs: Runs, time: float) -> pd.DataFrame:
    """The glitches that a time may mean, at most one of each run, the nearest first."""
    rows = {name: match_glitches(np.array([time]), run.glitches)[0] for name, run in runs.items()}
    return distinct(list_rows(runs, rows)).sort_values("gps_time", key=lambda peak: abs(peak - time), kind="stable")


def no_glitch(runs: Runs, time: float) -> str:
    peaks = np.concatenate([run.glitches["gps_time"] for run in runs.values()])
    nearest = f" (the nearest is at {peaks[np.abs(peaks - time).argmin()]:.3f})" if len(peaks) else ""
    return f"no run has a glitch within {TOLERANCE} s of GPS {time:.3f}{nearest}"
