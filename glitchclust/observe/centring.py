"""No glitch is reported from the edge of its window, where only a part of it is seen."""

from collections.abc import Callable

import numpy as np

from glitchclust.base.records import CONVINCING, WINDOW_SECONDS, Windows
from glitchclust.waveform.measure import Glitches, concatenate_glitches, measure

_EDGE = 1 / 8  # of the span of a window's data, at each end
_MIDDLE = 1 / 4  # of that span: a glitch with a share of its energy here is the trigger's own
_SHARE = 0.05
_MOVES = 2
_GAIN = 1.2  # in SNR

Whiten = Callable[[np.ndarray, np.ndarray], Windows]  # (rows of the triggers, GPS times) -> windows centred there


def measure_centred(windows: Windows, neighbours: np.ndarray, whiten: Whiten) -> tuple[Glitches, dict[int, str]]:
    """The glitches of `windows`, each measured again if it peaks at an edge; and the reasons for all skipped rows."""
    first = measure(windows, neighbours)
    rows, peaks = _at_edge(first, windows)
    first["gps_time"][rows] = windows.centre[rows]
    real = first["log_evidence"][rows] > CONVINCING  # the loudest ripple of mere noise may lie anywhere
    rows, peaks = rows[real], peaks[real]
    if not len(rows):
        return first, windows.skipped
    # One that fills the window is in its place, unless another window shows more of it.
    stray = _beside_the_middle(first, windows, rows)
    to_beat, place, parts = np.zeros(len(first)), np.arange(len(first)), [first]
    to_beat[rows[~stray]] = _GAIN * first["snr"][rows[~stray]]
    place[rows[stray]] = -1
    for _ in range(_MOVES):
        moved = whiten(windows.index[rows], peaks)
        rows, again = rows[moved.index], measure(moved, np.full((len(moved.index), 2), np.inf))
        edge, peaks = _at_edge(again, moved)
        better = np.setdiff1d(np.flatnonzero((again["log_evidence"] > 0) & (again["snr"] > to_beat[rows])), edge)
        place[rows[better]] = sum(map(len, parts)) + better
        parts.append(again)
        if not len(rows := rows[edge]):
            break
    lost = dict.fromkeys(windows.index[place < 0].tolist(), "no glitch at this time, and the one beside it is cut off")
    return concatenate_glitches(parts, first.sample_rate).take(place[place >= 0]), windows.skipped | lost


def _at_edge(glitches: Glitches, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """The rows that peak near an end of their data, and the GPS times to centre them on."""
    offset = glitches["gps_time"] - windows.centre
    start, end = _data_spans(windows).T
    margin = _EDGE * (end - start)
    rows = np.flatnonzero((offset < start + margin) | (offset > end - margin))
    # A window wraps round, so a peak at its very end may belong to either side.
    rim = glitches.sample_rate // 32
    earlier = np.square(windows.samples[rows, :rim]).sum(axis=1) > np.square(windows.samples[rows, -rim:]).sum(axis=1)
    wrapped = np.abs(offset[rows]) > WINDOW_SECONDS / 2 - 1 / 32
    return rows, windows.centre[rows] + np.where(wrapped, np.where(earlier, -1, 1) * np.abs(offset[rows]), offset[rows])


def _data_spans(windows: Windows) -> np.ndarray:
    """Seconds (n, 2) from the middle of each window to the ends of its data, beyond which a snippet has zeros."""
    length = windows.samples.shape[1]
    spans = np.tile([0, length], (len(windows.samples), 1))
    short = np.flatnonzero((windows.samples[:, [0, -1]] == 0).any(axis=1))
    filled = windows.samples[short] != 0
    spans[short] = np.column_stack([filled.argmax(axis=1), length - filled[:, ::-1].argmax(axis=1)])
    return (spans / length - 0.5) * WINDOW_SECONDS


def _beside_the_middle(glitches: Glitches, windows: Windows, rows: np.ndarray) -> np.ndarray:
    """Whether each of these rows has next to nothing at its trigger, unlike a glitch that outlasts the window."""
    energy = glitches.waveforms.unpack(rows) ** 2
    seconds = np.abs(np.arange(energy.shape[1]) / glitches.sample_rate - WINDOW_SECONDS / 2)
    middle = seconds < _MIDDLE * np.diff(_data_spans(windows)[rows]) / 2
    return (energy * middle).sum(axis=1) < _SHARE * energy.sum(axis=1)
