"""Within one run: how clumped a family's glitches are, and the stretch in which they come fastest."""

from typing import NamedTuple

import numpy as np
from scipy import special

BINS = 24  # of equal live time, in each run

_STARTS, _STOPS = np.triu_indices(BINS + 1, 1)
_FAVOUR = 7.0  # in deviance, for a change at one of the favoured times


class Peak(NamedTuple):
    """For each family, the bins that stand highest above the rest of the run. All arrays are (families,)."""

    start: np.ndarray
    stop: np.ndarray
    inside: np.ndarray  # glitches in one of these bins, on average
    outside: np.ndarray  # and in one of the others
    deviance: np.ndarray  # of two rates against one

    @property
    def excess(self) -> np.ndarray:
        return (self.inside - self.outside) * (self.stop - self.start)


def clump_size(counts: np.ndarray) -> np.ndarray:
    """The variance over the mean along the last axis, which is 1 for Poisson's counts; NaN if there are none."""
    mean = counts.mean(axis=-1)
    return counts.var(axis=-1, ddof=1) / np.where(mean > 0, mean, np.nan)


def find_peaks(counts: np.ndarray) -> Peak:
    """Of counts (families, BINS)."""
    running = np.column_stack([np.zeros(len(counts)), counts.cumsum(axis=1)])
    within = running[:, _STOPS] - running[:, _STARTS]
    without = running[:, -1:] - within
    length = _STOPS - _STARTS
    inside = within / length
    outside = without / np.maximum(BINS - length, 1)
    deviance = np.where(inside > outside, _deviance(within, length, without, BINS - length), 0)
    rows = np.arange(len(counts))
    best = deviance.argmax(axis=1)
    return Peak(_STARTS[best], _STOPS[best], inside[rows, best], outside[rows, best], deviance[rows, best])


def chance_of_peak(counts: np.ndarray, start: int, stop: int, deviance: float, usual_clump: float) -> float:
    """Of one family's peak, anywhere in the run, were its glitches as clumped as elsewhere in it or in other runs."""
    rest = np.delete(counts, np.s_[start:stop])
    # A storm is judged against the calm; a long stretch, against its own scatter too.
    sides = [rest, counts[start:stop]] if stop - start > len(rest) / 2 else [rest]
    clump = np.nanmax([1, usual_clump, *(clump_size(side) for side in sides if len(side) > 1)])
    return len(_STARTS) * float(special.fdtrc(1, BINS - 2, deviance / clump))


def exact_place(events: np.ndarray, start: float, end: float, near: np.ndarray, favoured: np.ndarray) -> float:
    """The likeliest time between `near` (2,) for one change of rate among sorted events from `start` to `end`.

    A `favoured` time is taken if it is nearly as likely.
    """
    events = events[(events >= start) & (events <= end)]
    places = np.r_[events, events, favoured, near]
    before = np.r_[np.arange(len(events)), np.arange(len(events)) + 1, events.searchsorted(np.r_[favoured, near])]
    bonus = np.r_[np.zeros(2 * len(events)), np.full(len(favoured), _FAVOUR), 0, 0]
    deviance = _deviance(before, places - start, len(events) - before, end - places)
    allowed = (places >= near[0]) & (places <= near[1]) & np.isfinite(deviance)
    return float(places[np.where(allowed, deviance + bonus, -1).argmax()])


def exact_peak(events: np.ndarray, seconds: float, start: int, stop: int) -> np.ndarray:
    """The ends (2,) of a peak's bins, placed by the sorted events of a run of so many seconds."""
    edges = np.linspace(0, seconds, BINS + 1)
    ends = edges[[start, stop]]
    inner = np.clip([[start - 1, start + 1], [stop - 1, stop + 1]], 0, BINS)
    for _ in range(2):  # each end is placed better once the other is
        ends[0] = exact_place(events, 0, ends[1], np.minimum(edges[inner[0]], ends[1]), edges[:1])
        ends[1] = exact_place(events, ends[0], seconds, np.maximum(edges[inner[1]], ends[0]), edges[-1:])
    return ends


def _deviance(first: np.ndarray, first_span: np.ndarray, second: np.ndarray, second_span: np.ndarray) -> np.ndarray:
    """Twice the log of Poisson's likelihood ratio, of two rates against one."""
    apart = special.rel_entr(first, first_span) + special.rel_entr(second, second_span)
    return np.maximum(2 * (apart - special.rel_entr(first + second, first_span + second_span)), 0)
