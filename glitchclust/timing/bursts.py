"""Glitches that come together, and so count as one piece of evidence; and silences too long for chance."""

import numpy as np

from glitchclust.base import intervals

BURST_GAP = 10.0  # seconds
BURST_SECONDS = 60.0

_SHORTEST_SILENCE = 1800.0  # seconds
_SILENT_GAPS = 20  # in mean gaps: at a steady rate, one gap in 500 million is as long


def number_bursts(times: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    """A burst's number for each of the sorted times (n,), from 0. No burst ends within an episode (n,).

    A longer run of close glitches is cut into bursts of BURST_SECONDS, or a restless hour would count only once.
    """
    rows = np.arange(len(times))
    _, episode = np.unique(episodes, return_inverse=True)
    last_row = np.zeros(len(times), int)
    np.maximum.at(last_row, episode, rows)
    may_start = rows > np.r_[-1, np.maximum.accumulate(last_row[episode])][:-1]
    apart = np.diff(times, prepend=-np.inf) > BURST_GAP
    minute = (times - np.maximum.accumulate(np.where(apart, times, -np.inf))) // BURST_SECONDS
    wanted = np.cumsum(apart | (np.diff(minute, prepend=0) != 0))
    starts = np.zeros(len(times), bool)
    starts[may_start] = np.diff(wanted[may_start], prepend=0) > 0
    return np.cumsum(starts) - 1


def active_segments(times: np.ndarray) -> np.ndarray:
    """The segments (m, 2) in which a source of these sorted times (n,) was evidently running."""
    times = (np.unique(times // BURST_SECONDS) + 0.5) * BURST_SECONDS  # a burst is one sign of life
    if len(times) < 2:
        return np.array([[-np.inf, np.inf]])
    gaps = np.diff(times)
    silent = np.zeros(len(gaps), bool)
    # One long silence would hide the others in the mean.
    while (longer := gaps > max(_SHORTEST_SILENCE, _SILENT_GAPS * gaps[~silent].mean())).sum() > silent.sum():
        silent = longer
    margin = gaps[~silent].mean()
    return intervals.coalesce(np.c_[times[np.r_[True, silent]] - margin, times[np.r_[silent, True]] + margin])
