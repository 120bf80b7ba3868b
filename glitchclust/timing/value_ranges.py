"""Whether a family comes while a slow channel is within some range of values, and which values those are.

Both are given in equal steps of live time. A trial is a range of the channel's quantiles, which may wrap around, and
so hold both extremes. Its background is the same channel at all other times.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from glitchclust.base import fft
from glitchclust.timing.shifts import shifted_chance

_CELLS = 64  # of the quantiles
_WIDTHS = (2, 4, 8, 16, 32, 48, 56)  # of the ranges, in cells
_BLOCKS = 32
_OPTIMISM = 100  # by how much the exact test may beat the quick one
_MOST_RANGES = 6
_LESSER_RANGE = 0.1  # of the evidence for the main range, that another must have
_DOUBT = 3.0  # log likelihood that it may cost to take a range on to the channel's extreme


def _trials() -> tuple[np.ndarray, list[np.ndarray]]:
    """Which cells (trials, cells) each range holds, and the trials of each width."""
    ranges = []
    for width in _WIDTHS:
        firsts = np.arange(0, _CELLS, max(min(width, _CELLS - width) // 2, 1))
        ranges.append((np.arange(_CELLS) - firsts[:, None]) % _CELLS < width)
    ends = np.cumsum([len(some) for some in ranges])
    return np.vstack(ranges), np.split(np.arange(ends[-1]), ends[:-1])


_RANGES, _BY_WIDTH = _trials()


@dataclass(frozen=True)
class Quantiles:
    """A slow channel, ready for any number of families."""

    values: np.ndarray  # (steps,) all finite

    @cached_property
    def cells(self) -> np.ndarray:
        """(steps,); equal values share a cell."""
        ordered = np.sort(self.values)
        return np.searchsorted(ordered, self.values) * _CELLS // len(ordered)

    @cached_property
    def power(self) -> np.ndarray:
        """(trials, frequencies) of whether the channel is within each range."""
        within = (self.cells == np.arange(_CELLS)[:, None]).astype(np.float32)
        spectra = _spectra(within - within.mean(axis=1, keepdims=True))
        parts = (_RANGES.astype(np.float32) @ spectra.view(np.float32)) ** 2
        return parts[:, 0::2] + parts[:, 1::2]


@dataclass(frozen=True)
class Arrivals:
    """A family, ready for any number of slow channels."""

    counts: np.ndarray  # (steps,)

    @cached_property
    def weights(self) -> np.ndarray:
        """A burst is not many pieces of evidence."""
        return np.ceil(np.sqrt(self.counts))

    @cached_property
    def excess(self) -> np.ndarray:
        return self.weights - self.weights.mean()

    @cached_property
    def power(self) -> np.ndarray:
        return np.abs(_spectra(self.excess.astype(np.float32))) ** 2

    @cached_property
    def block_spectra(self) -> np.ndarray:
        """(blocks, frequencies) of the weights within each block of the time."""
        steps = len(self.counts)
        blocks = self.weights * (np.arange(steps) * _BLOCKS // steps == np.arange(_BLOCKS)[:, None])
        return fft.rfft(blocks.astype(np.float32))


def range_p_value(channel: Quantiles, family: Arrivals, level: float) -> float:
    """Corrected for all the ranges. It is 1 where it is clearly above `level`."""
    sums = _RANGES @ np.bincount(channel.cells, family.excess, _CELLS)
    variances = channel.power @ family.power
    sigmas = sums / np.sqrt(np.maximum(variances, 1e-6))
    trials = np.array([own[np.argmax(sigmas[own])] for own in _BY_WIDTH])
    tests = len(_WIDTHS) * np.array([len(own) for own in _BY_WIDTH])
    quick = special.ndtr(-sigmas[trials]) * tests
    best = 1.0
    for width in np.argsort(quick):
        if quick[width] < _OPTIMISM * min(level, best):
            best = min(best, _shift_test(_RANGES[trials[width], channel.cells], family) * tests[width])
    return best


def _spectra(series: np.ndarray) -> np.ndarray:
    """Scaled so that the product of two powers is the variance of the two series' product over all shifts."""
    steps = series.shape[-1]
    return fft.rfft(series, fft.next_fast_len(steps, real=True)) * (2**0.25 / steps**0.5)


def _shift_test(within: np.ndarray, family: Arrivals) -> float:
    """The chance of so much weight within the range, were each block of the family's time shifted at random."""
    spectra = family.block_spectra.conj() * fft.rfft(within.astype(np.float32))
    sums = np.rint(fft.irfft(spectra, len(within))).astype(int)
    # If blocks shifted together scatter more than blocks shifted apart, they are so many times fewer than they seem.
    dependence = max(sums.sum(axis=0).var() / max(sums.var(axis=1).sum(), 1e-9), 1)
    return shifted_chance(sums, sums[:, 0].sum()) ** (1 / dependence)


def busy_ranges(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges (n, 2) of a channel's values (steps,) in which a family's counts (steps,) are high, the best first.

    They are those that fit best if the family has one rate within them, and a lower one outside.
    """
    levels, groups, steps = np.unique(values, return_inverse=True, return_counts=True)
    glitches = np.bincount(groups, counts)
    high = counts.mean() * 1.5
    low = counts.mean() / 1.5
    for _ in range(4):
        gains = glitches * np.log(high / low) - steps * (high - low)
        inside = _best_runs(gains)
        low, high = sorted((glitches[side].sum() + 0.5) / (steps[side].sum() + 0.5) for side in (inside, ~inside))
    ends = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    if gains[: ends[0]].sum() > -_DOUBT:
        ends[0] = 0
    if gains[ends[-1] :].sum() > -_DOUBT:
        ends[-1] = len(levels)
    runs = sorted(ends.reshape(-1, 2).tolist(), key=lambda run: -gains[slice(*run)].sum())
    return levels[np.array(runs) - [0, 1]]


def within_ranges(values: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Whether each of the values (n,) is in one of the ranges (m, 2), their ends included."""
    return np.logical_or.reduce((values >= ranges[:, :1]) & (values <= ranges[:, 1:]))


def _best_runs(gains: np.ndarray) -> np.ndarray:
    """A mask of the few runs that gain most. Each turn adds a run, or cuts a hole in one, while that is worth it."""
    inside = np.zeros(len(gains), bool)
    least = -np.inf
    for _ in range(_MOST_RANGES):
        sums = np.r_[0, np.cumsum(np.where(inside, -gains, gains))]
        rises = sums[1:] - np.minimum.accumulate(sums[:-1])
        stop = int(np.argmax(rises)) + 1
        if rises.max() <= least:
            break
        inside[np.argmin(sums[:stop]) : stop] ^= True
        least = max(least, _LESSER_RANGE * rises.max(), np.log(len(gains)))
    return inside
