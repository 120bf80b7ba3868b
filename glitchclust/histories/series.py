"""One family's rate over runs whose counts compare: its steady stretches, the changes between them, its scatter."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from glitchclust.base.intervals import contains
from glitchclust.timing.changes import FEWEST, exact_place, find_changes, without_bursts
from glitchclust.timing.rates import live_clock, tally, wall_clock

_BINS, _BINS_A_RUN = 480, 24  # the fewest
_BLOCKS = 6  # the fewest of a stretch, among which the scatter is measured
_NEAR = 24  # bins from the first estimate of a change, within which the exact one is sought


@dataclass(frozen=True)
class Series:
    edges: np.ndarray  # (stretches + 1,) GPS times
    rates: np.ndarray  # (stretches,) an hour
    chances: np.ndarray  # (stretches - 1,) of each change, were the rate steady
    scatter: float  # the variance of a count over its mean


def follow(times: np.ndarray, coverage: list[np.ndarray], level: float) -> Series:
    """Of sorted times, seen in each run's segments. The runs are in order, and do not overlap."""
    live = np.vstack(coverage)
    ends = live_clock(live, np.array([segments[-1, 1] for segments in coverage]))
    events, places, scatter = live_clock(live, times[contains(live, times)]), [0.0, ends[-1]], 1.0
    chances: list[float] = []
    if len(events) >= FEWEST:
        lengths = np.diff(ends, prepend=0)
        bins = np.ceil(lengths / ends[-1] * max(_BINS, _BINS_A_RUN * len(ends))).astype(int)
        widths = np.repeat(lengths / bins, bins)
        counts = np.histogram(events, np.r_[0, widths.cumsum()])[0]
        binned = tally(counts, widths)
        splits, chances = find_changes(without_bursts(counts, widths), len(ends), level)
        edges = [0, *splits, len(widths)]
        for start, split, stop in zip(edges, splits, edges[2:], strict=False):
            back, ahead = (min(_NEAR, (room - 1) // 2) for room in (split - start, stop - split))
            near = binned.seconds[[split - back, split + ahead]]
            places.insert(-1, exact_place(events, binned.seconds[start], binned.seconds[stop], near, ends))
        scatters, freedom = np.transpose(
            [binned.scatter(a, b, max(_BLOCKS, (b - a) * len(ends) // len(widths))) for a, b in pairwise(edges)]
        )
        scatter = max(scatters @ freedom / max(freedom.sum(), 1), 1)
    # A glitch at the very time of a change belongs to the side with the higher rate.
    low, high = (np.diff(events.searchsorted(places, side)) / np.diff(places) for side in ("left", "right"))
    rising = np.r_[True, np.diff(low + high) > 0, False]
    counts = np.diff(np.where(rising, events.searchsorted(places), events.searchsorted(places, "right")))
    return Series(wall_clock(live, np.array(places)), 3600 * counts / np.diff(places), np.array(chances), scatter)
