"""Each slow channel's means over the live time: in bins for a correlation, and in fine steps for any other shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from glitchclust.base import intervals
from glitchclust.inputs.auxiliary.archive import Wanted
from glitchclust.inputs.auxiliary.trends import Samples, read_trends
from glitchclust.runs.witness_searches import TREND
from glitchclust.timing.trends import FEWEST_BINS, Bins, live_bins, live_seconds_before
from glitchclust.witnesses.channel_log import ChannelLog

STEPS = 4096  # equal parts of the live time

_PASSING_STEPS = 4
_HELD = 0.8  # of its steps, in which a channel of states equals a neighbour


class Clock:
    """The live time, in bins and in steps."""

    def __init__(self, live: np.ndarray) -> None:
        self.live = live
        self.bins: Bins = live_bins(live)
        self.step_seconds = float(np.diff(live).sum()) / STEPS

    def steps_of(self, times: np.ndarray) -> np.ndarray:
        return np.minimum(live_seconds_before(self.live, times) / self.step_seconds, STEPS - 1).astype(int)


@dataclass(frozen=True)
class SlowChannel:
    """Its means are less `offset`, as an oscillator may vary only in its eighth figure. NaN marks missing time."""

    name: str
    unit: str
    offset: float
    by_bin: np.ndarray
    by_step: np.ndarray


class _Totals:
    def __init__(self, clock: Clock, unit: str) -> None:
        self.unit = unit
        self.offset = np.nan
        self.by_bin = np.zeros((2, len(clock.bins.live)))  # sums and counts
        self.by_step = np.zeros((2, STEPS))

    def add(self, samples: Samples, clock: Clock) -> None:
        kept = intervals.contains(clock.live, samples.times) & np.isfinite(samples.values)
        if not kept.any():
            return
        times = samples.times[kept]
        if np.isnan(self.offset):
            self.offset = np.median(samples.values[kept])
        values = samples.values[kept] - self.offset
        self.by_bin += clock.bins.sums(times, values), clock.bins.sums(times)
        steps = clock.steps_of(times)
        self.by_step += np.bincount(steps, values, STEPS), np.bincount(steps, minlength=STEPS)


def read_slow_channels(trends: Any, wanted: Wanted, clock: Clock, channel_log: ChannelLog) -> Iterator[SlowChannel]:
    totals: dict[str, _Totals] = {}
    for name, samples in read_trends(trends, wanted, channel_log.complain):
        if name not in totals:
            totals[name] = _Totals(clock, samples.unit)
        totals[name].add(samples, clock)
    bins = clock.bins
    for name in list(totals):
        own = totals.pop(name)
        by_bin = np.where(bins.live >= bins.seconds / 2, _means(own.by_bin), np.nan)
        filled = np.isfinite(by_bin)
        if filled.sum() < FEWEST_BINS:
            channel_log.leave_out(name, f"it has data in fewer than {FEWEST_BINS} live bins of {bins.seconds:g} s")
        elif np.nanmin(by_bin) == np.nanmax(by_bin):
            channel_log.leave_out(name, "it is constant")
        else:
            channel_log.use(name, TREND, int(own.by_bin[1].sum()), float(bins.live[filled].sum()))
            yield SlowChannel(
                name, own.unit, own.offset, by_bin, _without_transitions(_between_samples(_means(own.by_step)))
            )


def _means(totals: np.ndarray) -> np.ndarray:
    """Single precision keeps the rounding of the sums from ranking equal means."""
    sums, counts = totals
    return (sums / np.where(counts > 0, counts, np.nan)).astype(np.float32)


def _between_samples(means: np.ndarray) -> np.ndarray:
    """With the steps filled that lie between two of a channel's samples, but not those in its gaps."""
    filled = np.flatnonzero(np.isfinite(means))
    steps = np.arange(len(means))
    gaps = np.diff(filled, prepend=-np.inf, append=np.inf)[np.searchsorted(filled, steps)]
    is_bridged = gaps <= np.median(np.diff(filled)) * 1.5 + 1
    return np.where(is_bridged, np.interp(steps, filled, means[filled]), means).astype(np.float32)


def _without_transitions(means: np.ndarray) -> np.ndarray:
    """A channel of states is never between two, though the mean of a step is: it keeps the earlier state."""
    repeats = means[1:] == means[:-1]
    is_held = np.r_[True, repeats] | np.r_[repeats, False]
    latest = np.maximum.accumulate(np.where(is_held, np.arange(len(means)), 0))
    is_passing = (np.arange(len(means)) - latest <= _PASSING_STEPS) & np.isfinite(means) & np.isfinite(means[latest])
    return np.where(is_passing, means[latest], means) if is_held[np.isfinite(means)].mean() > _HELD else means
