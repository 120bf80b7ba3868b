"""Halving the rate of strain that is sampled much faster than it is analysed, which halves all later work."""

import numpy as np

from glitchclust.base.jit import kernel

_PAIRS = 8  # of taps beside the middle one; every other tap of a half-band filter is zero
_LAGS = np.arange(1, 2 * _PAIRS, 2)
_TAPS = np.sinc(_LAGS / 2) * np.kaiser(4 * _PAIRS - 1, 12)[2 * _PAIRS - 1 + _LAGS] / 2


def halvings(native_rate: float, sample_rate: int) -> int:
    """How often data can be halved and stay at twice `sample_rate`, which leaves room for the filter's slope."""
    return max(int(np.log2(native_rate / sample_rate)) - 1, 0)


def halved(samples: np.ndarray) -> np.ndarray:
    """Every other sample, without aliases in the lowest quarter of the band. Both hold there to a part in 10⁵."""
    result = np.empty((len(samples) + 1) // 2, samples.dtype)
    result[:_PAIRS], result[-_PAIRS:] = samples[::2][:_PAIRS], samples[::2][-_PAIRS:]
    _filter(samples, _TAPS, result[_PAIRS:-_PAIRS])
    return result


@kernel
def _filter(samples: np.ndarray, taps: np.ndarray, result: np.ndarray) -> None:
    for index in range(len(result)):
        value = 0.5 * samples[2 * (index + _PAIRS)]
        for pair in range(_PAIRS):
            before, after = np.uint64(2 * (index + _PAIRS - pair) - 1), np.uint64(2 * (index + _PAIRS + pair) + 1)
            value += taps[pair] * (np.float64(samples[before]) + np.float64(samples[after]))
        result[index] = value
