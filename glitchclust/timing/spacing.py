"""Recurrence with jitter: a hump among the intervals between consecutive glitches."""

import numpy as np
from scipy import special

from glitchclust.timing.rates import live_seconds

_HALF_WIDTHS = (0.05, 0.1, 0.2, 0.3)  # of a hump, as shares of its interval
_FLANKS = 0.25, 1.75  # where they end; the latter is short of the interval after a missed glitch
_STANDS_OUT = 2.0  # over the longer flank; a dead time after each glitch gives an edge, but no such hump
_FEWEST = 12  # intervals in a hump
_DEAD_SHARE = 0.05  # of an interval that still counts
_FIT_STEPS = 25


def live_intervals(times: np.ndarray, live: np.ndarray) -> np.ndarray:
    """Sorted intervals between consecutive times, but for those in which a gap could hide a glitch."""
    intervals = np.diff(times)
    return np.sort(intervals[live_seconds(live, times) >= (1 - _DEAD_SHARE) * intervals])


def hump(intervals: np.ndarray, shortest: float) -> tuple[float, float]:
    """Where sorted intervals crowd most, and the chance of that if their density only falls, as that of bursts does.

    Nothing shorter than `shortest` is looked at, and no hump is narrower.
    """
    reach = np.log(intervals.max(initial=shortest) / shortest)
    grids = [shortest * np.exp(np.arange(0, reach + half, half)) for half in _HALF_WIDTHS]
    centre = np.concatenate(grids)
    half = np.repeat(_HALF_WIDTHS, [len(grid) for grid in grids])
    edges = np.maximum(centre * np.array(np.broadcast_arrays(_FLANKS[0], 1 - half, 1 + half, _FLANKS[1])), shortest)
    counts = np.diff(intervals.searchsorted(edges), axis=0)
    widths = np.diff(edges, axis=0)
    tried = (counts[1] >= _FEWEST) & (widths[:2].min(axis=0) >= shortest)
    if not tried.any():
        return np.nan, 1.0
    below, within, above = counts[:, tried]
    lower, width, upper = widths[:, tried]
    chances = np.maximum(
        special.bdtrc(within - 1, within + below, width / (width + lower)),
        special.bdtrc(within - 1, within + above, width / (width + upper / _STANDS_OUT)),
    )
    best = np.lexsort([-within, chances])[0]
    return centre[tried][best], min(1.0, len(chances) * chances[best])


def fit_hump(offsets: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation of a Gaussian among strays, for offsets from -0.5 to 0.5."""
    weights = np.exp(-((offsets / 0.2) ** 2))
    for _ in range(_FIT_STEPS):
        mean = np.average(offsets, weights=weights)
        deviation = np.sqrt(np.average((offsets - mean) ** 2, weights=weights)) + 1e-9
        share = weights.mean()
        density = share * np.exp(-(((offsets - mean) / deviation) ** 2) / 2) / (deviation * np.sqrt(2 * np.pi))
        weights = density / (density + (1 - share) + 1e-12)
    return mean, deviation
