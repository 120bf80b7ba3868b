"""The noise spectrum: a mean of periodograms that leaves out transients, as a smooth continuum plus lines."""

import math
from functools import lru_cache

import numpy as np

from glitchclust.base.jit import inner, kernel

SEGMENT_SECONDS = 2  # of each periodogram; they overlap by half
TINY = 1e-36  # keeps logarithms and ratios of float32 power finite

_CELL = 8  # neighbouring bins that are kept or left out together
_STRIPE = 64  # cells at a time, which stay in the processor's cache
_LOUD = 2.5  # a cell this far above the noise holds a transient
_KEPT = 0.982  # mean of the cells of Gaussian noise that are not loud
_LINE_SIGMAS = 4.2
_WIDEST = 24.0  # Hz on each side over which the continuum is smoothed


def noise_spectrum(power: np.ndarray, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """Periodograms (segments, bins), `resolution` Hz apart -> the noise's power (bins,), and its continuum."""
    mean = quiet_mean(power)
    count = 0.9 * len(power)  # overlapping segments are not quite independent
    floor = continuum(mean, count, resolution)
    return with_lines(floor, mean, count), floor


def quiet_mean(power: np.ndarray) -> np.ndarray:
    """(S3): the mean (bins,) of periodograms (segments, bins) over the cells that hold no transient."""
    segments, bins = power.shape
    mean = np.zeros(bins, np.float32)
    # The quieter half of a few segments is a rough start, but one that loud transients cannot raise.
    _quieter_half(power[:: max(1, segments // 8)].copy(), mean, np.empty_like(mean))
    mean = 3 * mean + np.float32(TINY)
    scratch = np.zeros((segments + 4, _CELL * _STRIPE), np.float32)
    _refine_mean(np.ascontiguousarray(power), mean, scratch[4:], *scratch[:4])
    return mean.astype(float)


@kernel
def _quieter_half(power: np.ndarray, mean: np.ndarray, rank: np.ndarray) -> None:
    half = len(power) // 2 + 1
    share = np.float32(1 / half)
    for own in range(len(power)):
        mine = power[own]
        for index in range(len(mean)):
            rank[index] = 0
        for other in range(own):  # of equals, the earlier comes first
            for index in range(len(mean)):
                rank[index] += np.float32(power[other, index] <= mine[index])
        for other in range(own + 1, len(power)):
            for index in range(len(mean)):
                rank[index] += np.float32(power[other, index] < mine[index])
        for index in range(len(mean)):
            mean[index] += mine[index] * share * np.float32(rank[index] < np.float32(half))


@kernel
def _refine_mean(
    power: np.ndarray,
    mean: np.ndarray,
    turned: np.ndarray,
    level: np.ndarray,
    inverse: np.ndarray,
    total: np.ndarray,
    kept: np.ndarray,
) -> None:
    for first in range(0, len(mean) // _CELL, _STRIPE):
        left, own = len(mean) // _CELL - first, mean[_CELL * first :]
        cells = left if left < _STRIPE else _STRIPE
        _turn(own, cells, level)
        for segment in range(len(power)):
            _turn(power[segment, _CELL * first :], cells, turned[segment])
        for _ in range(3):
            for at in range(len(level)):
                inverse[at], total[at], kept[at] = np.float32(1) / level[at], 0, 0
            for segment in range(len(power)):
                row = turned[segment]
                for cell in range(cells):
                    excess = np.float32(0)
                    for offset in range(_CELL):
                        excess += row[offset * _STRIPE + cell] * inverse[offset * _STRIPE + cell]
                    quiet = np.float32(excess < np.float32(_LOUD * _CELL))
                    kept[cell] += quiet
                    for offset in range(_CELL):
                        total[offset * _STRIPE + cell] += quiet * row[offset * _STRIPE + cell]
            for start in range(0, len(level), _STRIPE):
                levels, totals = level[start:], total[start:]
                for cell in range(cells):
                    if kept[cell] > 0:
                        levels[cell] = totals[cell] / (kept[cell] * np.float32(_KEPT)) + np.float32(TINY)
        for at in range(_CELL * cells):
            own[at] = level[at % _CELL * _STRIPE + at // _CELL]


@inner
def _turn(bins: np.ndarray, cells: int, stripe: np.ndarray) -> None:
    """Put like bins of the first cells side by side, where one instruction serves them all."""
    for cell in range(cells):
        for offset in range(_CELL):
            stripe[offset * _STRIPE + cell] = bins[_CELL * cell + offset]


def continuum(mean: np.ndarray, count: float, resolution: float) -> np.ndarray:
    """(S4): the smooth part (bins,) of a spectrum (bins,) that is a mean of `count` periodograms."""
    reach = smoothing_reach(len(mean), count, resolution)
    smooth, totals = np.log(mean), np.zeros(len(mean) + 1)  # in logarithms, a steep slope does not bias the mean
    _fit_between_lines(smooth, mean, float(chance_excess(count)), reach, np.empty(len(mean)), totals)
    return smooth


@kernel
def _fit_between_lines(
    smooth: np.ndarray, mean: np.ndarray, line: float, reach: np.ndarray, ratio: np.ndarray, totals: np.ndarray
) -> None:
    """Turn the logarithm of `mean`, in place, into a smooth curve through the bins less than `line` times above it."""
    _smooth(smooth, reach, totals)
    for index in range(len(mean)):
        smooth[index] = math.exp(smooth[index])
    for _ in range(3):
        for index in range(len(mean)):
            ratio[index] = mean[index] / smooth[index] if mean[index] <= line * smooth[index] else 1.0
        _smooth(ratio, reach, totals)
        for index in range(len(mean)):
            smooth[index] *= ratio[index]


@lru_cache(maxsize=64)
def smoothing_reach(bins: int, count: float, resolution: float) -> np.ndarray:
    """Bins (bins,) on each side that the continuum averages: more at high frequency, and for less data."""
    reach = np.ceil(np.arange(bins) * min(0.45 / np.sqrt(count), 0.2))
    return np.minimum(reach, _WIDEST / resolution).astype(int)


def with_lines(floor: np.ndarray, mean: np.ndarray, count: float) -> np.ndarray:
    """(S5): the continuum `floor`, but `mean` at and beside each bin that stands out of it beyond chance."""
    stands_out = mean > chance_excess(count) * floor
    line = stands_out.copy()
    line[1:] |= stands_out[:-1]
    line[:-1] |= stands_out[1:]
    return np.where(line, np.maximum(mean, floor), floor)


def chance_excess(count: float | np.ndarray) -> float | np.ndarray:
    """The most that a mean of `count` unit exponentials reaches by chance (Wilson and Hilferty)."""
    return (1 - 1 / (9 * count) + _LINE_SIGMAS / np.sqrt(9 * count)) ** 3


@inner
def _smooth(values: np.ndarray, reach: np.ndarray, totals: np.ndarray) -> None:
    """A running mean in place, taken twice: once would invert some ripples, which would grow in each round of a fit."""
    for _ in range(2):
        total = 0.0
        for index in range(len(values)):
            total += values[index]
            totals[index + 1] = total
        for index in range(len(values)):
            first, last = index - reach[index], index + reach[index] + 1
            last = last if last < len(values) else len(values)
            values[index] = (totals[np.uint64(last)] - totals[np.uint64(first)]) / (last - first)
