"""Halving the rate of strain that is sampled much faster than it is analysed, which halves all later work."""

import numpy as np

from glitchclust.base.jit import kernel

_PAIRS = 8  # of taps beside the middle one; every other tap of a half-band filter is zero
_BLOCK = 2048
_LAGS = np.arange(1, 2 * _PAIRS, 2)
_TAPS = np.sinc(_LAGS / 2) * np.kaiser(4 * _PAIRS - 1, 12)[2 * _PAIRS - 1 + _LAGS] / 2


def halvings(native_rate: float, sample_rate: int) -> int:
    """How often data can be halved and stay at twice `sample_rate`, which leaves room for the filter's slope."""
    return max(int(np.log2(native_rate / sample_rate)) - 1, 0)


def halved(samples: np.ndarray) -> np.ndarray:
    """Every other sample, without aliases in the lowest quarter of the band. Both hold there to a part in 10⁵."""
    result = np.empty((len(samples) + 1) // 2, samples.dtype)
    result[:_PAIRS], result[-_PAIRS:] = samples[::2][:_PAIRS], samples[::2][-_PAIRS:]
    _filter(samples, result[_PAIRS:-_PAIRS], np.empty(_BLOCK + 2 * _PAIRS))
    return result


@kernel
def _filter(samples: np.ndarray, result: np.ndarray, odd: np.ndarray) -> None:
    """The odd samples are first put side by side, a block at a time, so that vector instructions can read them."""
    for first in range(0, len(result), _BLOCK):
        source, target = samples[2 * first :], result[first : first + _BLOCK]
        for index in range(len(target) + 2 * _PAIRS - 1):
            odd[index] = source[2 * index + 1]
        for index in range(len(target)):
            value = 0.5 * source[2 * (index + _PAIRS)]
            for pair in range(_PAIRS):
                value += _TAPS[pair] * (odd[index + _PAIRS - 1 - pair] + odd[index + _PAIRS + pair])
            target[index] = value
