"""What became of each glitch and of a known signal: the table, its summary and the pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import CONVINCING, WINDOW_SECONDS, Series
from glitchclust.chirps.known import KnownSignals, matched_snr
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.report.pictures import write_panels
from glitchclust.report.recorded import qscan_chart
from glitchclust.runs.run import Run
from glitchclust.signal.long_windows import MARGIN, LongWindow, read_window
from glitchclust.subtraction.fitting.separation import NOTABLE
from glitchclust.subtraction.plan import Choice, spans_of

MOST_PICTURES = 20

_LEAST_GAP = 0.2  # by which a match falls short of its family's usual one before it is unlike,
_DEVIATIONS = 3  # and in robust standard deviations
_NEARLY = 0.95  # share of the best pulse's SNR, and
_MOSTLY = 0.7  # of the glitch's, with which a chirp explains it nearly as well
_NOTICED = 3.0  # SNR that a protected span keeps from being removed
_LONGEST_PICTURE = 16.0
_UNLIKE = "unlike its family"


class Comparison:
    """The strain before and after, under one filter."""

    def __init__(self, run: Run, before: StrainSource, after: StrainSource) -> None:
        self._run = run
        self._before = before
        self._after = after
        # Each worker would hold large frames of its own.
        self._workers = 1 if before.has_large_frames else run.config.workers

    def signal_snrs(self, rows: np.ndarray, signals: KnownSignals) -> pd.DataFrame:
        """By row, those of the whole of the nearest known signal that touches its window or train."""
        numbers = nearest_signals(self._run, rows, signals)
        times = dict(zip(numbers.tolist(), self._run.glitches["window_time"][rows].tolist(), strict=True))
        wanted = sorted(times.keys() - {-1})

        def snrs(number: int) -> list[float]:
            start, end = signals.spans[number]
            window, after = self._whitened(start - 1, end + 1, times[number])
            signal = signals.whitened(window, signals.spans[number])
            return [matched_snr(data.samples, signal, data.sample_rate) for data in (window.series, after)]

        found = parallel_map(snrs, wanted, self._workers)
        table = pd.DataFrame(found, wanted, ["signal_snr_before", "signal_snr_after"], dtype=float)
        return table.reindex(numbers).set_axis(rows)

    def write_scans(self, table: pd.DataFrame, folder: Path) -> None:
        """A picture for the rows with a note, and then for the loudest."""
        folder.mkdir()

        def draw(row: int) -> None:
            time, centre, *train = (
                self._run.glitches[name][row] for name in ("gps_time", "window_time", "train_start", "train_end")
            )
            duration = float(
                np.clip(2 * np.ceil(np.abs(np.array(train) - time).max()), WINDOW_SECONDS, _LONGEST_PICTURE)
            )
            window, after = self._whitened(time - duration / 2 - 1, time + duration / 2 + 1, centre)
            sides = {"Before": window.series, "After": after}
            charts = [qscan_chart(series, time, duration, window.band, title) for title, series in sides.items()]
            heading = [f"{table['cluster'][row]} at GPS {time:.3f}", table["note"][row].partition(";")[0]]
            write_panels(charts, folder / f"{time:.3f}.png", ": ".join(filter(None, heading)))

        places = np.lexsort([-table["snr"], table["note"] == ""])[:MOST_PICTURES]
        parallel_map(draw, table.index[places].tolist(), self._workers)

    def _whitened(self, start: float, end: float, time: float) -> tuple[LongWindow, Series]:
        window = read_window(self._before, start, end, time, self._run.config.signal)
        old, new = (one.read(window.start - MARGIN, window.series.end + MARGIN) for one in (self._before, self._after))
        taken = replace(old, samples=np.nan_to_num(old.samples.astype(float) - new.samples))
        return window, replace(window.series, samples=window.series.samples - window.whiten(taken))


def nearest_signals(run: Run, rows: np.ndarray, signals: KnownSignals) -> np.ndarray:
    """For each row, the number of the nearest signal that touches its window or train; or -1."""
    starts, ends = signals.spans.T
    nearest = np.searchsorted((ends[:-1] + starts[1:]) / 2, run.glitches["gps_time"][rows])
    start, end = spans_of(run.glitches)[rows].T
    return np.where((starts[nearest] < end) & (ends[nearest] > start), nearest, -1)


def notes(table: pd.DataFrame, run: Run, choice: Choice, screened: pd.DataFrame) -> list[str]:
    """In words, why each row deserves a look. The tables are by row of the run."""
    rows = table.index.to_numpy()
    matches = run.assignments.groupby("cluster")["match"]
    deviation = 1.48 * (run.assignments["match"] - matches.transform("median")).abs().groupby(run.cluster).median()
    least_match = table["cluster"].map(matches.median() - np.maximum(_DEVIATIONS * deviation, _LEAST_GAP))
    # A train touches a span if more spans have begun by its end than are over by its start.
    begun = np.searchsorted(choice.protected[:, 0], run.glitches["train_end"][rows])
    over = np.searchsorted(choice.protected[:, 1], run.glitches["train_start"][rows])
    screened = screened.loc[rows]
    is_like_chirp = screened["chirp_snr"] > np.maximum(_NEARLY * screened["pulse_snr"], _MOSTLY * screened["snr"])
    has_signal = table["signal_snr_before"].notna()
    flags = {
        "a chirp explains it better than a glitch does": screened["is_chirp"] & choice.include_chirps & ~has_signal,
        "a chirp may have gone with it": table["doubt"] | (is_like_chirp & ~screened["is_chirp"]),
        "the known signal was fitted and left": has_signal,
        "something else in the window": table["other_snr"].notna(),
        "a chirp was fitted and left": table["chirp"],
        _UNLIKE: table["match"] < least_match,
        "partly protected": (table["protected_snr"] > _NOTICED) | (begun > over),
        "reaches where a signal could hide": table["outer_snr"] > NOTABLE,
    }
    return ["; ".join(np.array(list(flags))[row]) for row in pd.DataFrame(flags).to_numpy(bool)]


def summary(residuals: pd.DataFrame) -> pd.DataFrame:
    """For each family in the table that `subtract` returns: its SNRs, and how many of its glitches deserve a look."""
    flagged = residuals.assign(
        unlike=residuals["note"].fillna("").str.contains(_UNLIKE),
        outer=residuals["outer_snr"] > NOTABLE,
        seen=~(residuals["residual_log_evidence"] <= CONVINCING),
    )
    return flagged.groupby("cluster", as_index=False).agg(
        glitches=("snr", "size"),
        median_snr=("snr", "median"),
        max_snr=("snr", "max"),
        median_residual=("residual_snr", "median"),
        max_residual=("residual_snr", "max"),
        something_else=("other_snr", "count"),
        unlike_family=("unlike", "sum"),
        still_seen=("seen", "sum"),
        could_hide=("outer", "sum"),
    )
