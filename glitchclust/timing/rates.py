"""Counts against live time, and how much more they scatter than Poisson's."""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Tally:
    """One family's counts in consecutive bins, as running totals from 0."""

    counts: np.ndarray  # (bins + 1,)
    seconds: np.ndarray  # (bins + 1,) of live time

    def scatter(self, start: int, stop: int, blocks: int) -> tuple[float, float]:
        """The variance over the mean, among so many equal blocks of these bins, and its degrees of freedom."""
        times = np.linspace(self.seconds[start], self.seconds[stop], blocks + 1)
        edges = np.unique(np.rint(np.interp(times, self.seconds[start : stop + 1], np.arange(start, stop + 1))))
        counts, seconds = (np.diff(total[edges.astype(int)]) for total in (self.counts, self.seconds))
        freedom = min(len(counts), counts.sum()) - 1
        if freedom < 1:
            return 1.0, 0.0
        expected = seconds * counts.sum() / seconds.sum()
        return ((counts - expected) ** 2 / expected).sum() / (len(counts) - 1), freedom


def tally(counts: np.ndarray, seconds: np.ndarray) -> Tally:
    return Tally(np.r_[0, counts.cumsum()], np.r_[0, seconds.cumsum()])


def live_seconds(live: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How much of the segments (n, 2) lies in each bin."""
    return np.diff(live_clock(live, edges))


def live_clock(live: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The live time that has passed by each of these times."""
    return np.interp(times, live.ravel(), _elapsed(live))


def wall_clock(live: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The times by which so much live time has passed. At a gap, it is the gap's end."""
    passed = _elapsed(live)[::2]
    segment = np.maximum(np.searchsorted(passed, seconds, side="right") - 1, 0)
    return live[segment, 0] + seconds - passed[segment]


def count_interval(count: np.ndarray, scatter: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Garwood's interval of the expected count, as if the glitches came in clumps of `scatter`."""
    clumps, tail = count / scatter, (1 - level) / 2
    low = np.where(count > 0, special.gammaincinv(np.maximum(clumps, 1e-9), tail), 0)
    return scatter * low, scatter * special.gammaincinv(clumps + 1, 1 - tail)


def _elapsed(live: np.ndarray) -> np.ndarray:
    return np.r_[0, (live[:, 1] - live[:, 0]).cumsum()].repeat(2)[1:-1]
