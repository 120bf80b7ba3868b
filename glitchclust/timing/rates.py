"""Counts against live time."""

import numpy as np
from scipy import special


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
    clumps = count / scatter
    tail = (1 - level) / 2
    low = np.where(count > 0, special.gammaincinv(np.maximum(clumps, 1e-9), tail), 0)
    return scatter * low, scatter * special.gammaincinv(clumps + 1, 1 - tail)


def _elapsed(live: np.ndarray) -> np.ndarray:
    return np.r_[0, (live[:, 1] - live[:, 0]).cumsum()].repeat(2)[1:-1]
