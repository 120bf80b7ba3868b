"""Does a family recur, by a clock or at jittered intervals? docs/history.md has the method."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base import fft
from glitchclust.base.intervals import contains
from glitchclust.signal.fisher import fisher_test
from glitchclust.timing.rates import live_seconds
from glitchclust.timing.spacing import fit_hump, hump, live_intervals

SIGNIFICANT = 1e-3
FEWEST = 16  # n glitches cannot give a p much below exp(-n)

_SHORTEST = 2.0  # seconds; glitches any closer share a window
_LONGEST_CYCLES = 8  # of the longest period, in the whole span
_SHORTEST_CYCLES = np.array([2**17, 2**12])  # the most and the fewest of the shortest
_BINS = 4  # to an octave's shortest period
_LOCAL = np.hanning(4 * _BINS + 1)  # sets the local rate: the narrowest window that passes none of the octave
_PADDING = 2  # so that no peak falls between two frequencies
_NEIGHBOURS = 32  # the fewest frequencies on each side that set the continuum


@dataclass(frozen=True)
class Recurrence:
    period: float  # seconds
    scatter: float  # the standard deviation of one interval, in seconds; NaN unless periodic
    method: str  # "clock" if the glitches keep their phase, or else "intervals"
    p: float  # the chance of either sign of recurrence, at any period, from random arrivals
    shortest: float  # the range of periods searched
    longest: float

    @property
    def periodic(self) -> bool:
        return self.p < SIGNIFICANT


def recurrence(times: np.ndarray, live: np.ndarray) -> Recurrence | None:
    """Test sorted arrival times, seen during the segments `live` (n, 2). None if there are too few to test."""
    times = times[contains(live, times)]
    if len(times) < FEWEST or (clock := _clock(times, live)) is None:
        return None
    period, chance, *searched = clock
    intervals = live_intervals(times, live)
    usual, crowding = hump(intervals, _SHORTEST)
    if 2 * crowding < SIGNIFICANT <= 2 * chance:
        mean, deviation = fit_hump(intervals[np.abs(intervals / usual - 1) < 0.5] / usual - 1)
        return Recurrence(usual * (1 + mean), usual * deviation, "intervals", 2 * crowding, *searched)
    beats = np.diff(times) / period
    beats = beats[beats > 0.5]
    scatter = period * fit_hump(beats - beats.round())[1] if 2 * chance < SIGNIFICANT else np.nan
    return Recurrence(period, scatter, "clock", min(1.0, 2 * min(chance, crowding)), *searched)


def _clock(times: np.ndarray, live: np.ndarray) -> tuple[float, float, float, float] | None:
    """By Fisher's test: the period, its chance, and the range searched."""
    times = times - live[0, 0]
    live = live - live[0, 0]
    span = live[-1, 1]
    # A family that keeps a period has few intervals below it.
    shortest = max(_SHORTEST, np.clip(np.quantile(np.diff(times), 0.1) / 2, *span / _SHORTEST_CYCLES))
    octaves = int(np.log2(span / _LONGEST_CYCLES / shortest))
    if octaves < 1:
        return None
    periods, chances, powers = np.array([_peak(times, live, shortest * 2**octave) for octave in range(octaves)]).T
    # Regular pulses are as strong at each harmonic: the period is the longest that rivals the best.
    best = chances.argmin()
    rivals = (chances <= max(0.05, chances[best])) & (powers >= powers[best] / 2)
    return periods[rivals].max(), octaves * chances[best], shortest, shortest * 2**octaves


def _peak(times: np.ndarray, live: np.ndarray, shortest: float) -> tuple[float, float, float]:
    """The period, Fisher's p and the power of the highest peak between `shortest` and twice that."""
    width = shortest / _BINS
    edges = width * np.arange(live[-1, 1] // width + 2)
    counts = np.diff(np.searchsorted(times, edges))
    exposure = live_seconds(live, edges)
    local_rate = _ratio(*(np.convolve(values, _LOCAL, "same") for values in (counts, exposure)))
    expected = local_rate * exposure
    length = fft.next_fast_len(_PADDING * len(counts), real=True)
    first = length // (2 * _BINS)
    last = length // _BINS + 1
    power = np.abs(fft.rfft(counts - expected, length)[first : last + 1]) ** 2
    contrast = _ratio(power, _continuum(power))
    (chance,), _ = fisher_test(contrast[None])
    peak = (contrast * power).argmax()  # sharp lines make their own continuum, so only power tells them apart
    period = length * width / (first + peak)
    # A peak that binning folded down from a shorter period is absent from the exact times.
    if chance < 0.05:
        turn = 2j * np.pi / period
        exact = np.exp(turn * times).sum() - np.exp(turn * (edges[:-1] + width / 2)) @ expected
        chance = chance if abs(exact) ** 2 > power[peak] / 2 else 1.0
    return period, chance, power[peak]


def _continuum(power: np.ndarray) -> np.ndarray:
    """The running mean, which bursts raise over a broad band and a period does not."""
    reach = max(_NEIGHBOURS, len(power) // 8)
    index = np.arange(len(power))
    total = np.r_[0, power.cumsum()]
    low = np.maximum(index - reach, 0)
    high = np.minimum(index + reach + 1, len(power))
    return (total[high] - total[low]) / (high - low)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
