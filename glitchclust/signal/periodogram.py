"""Schuster's periodogram. Equation numbers refer to docs/signal.md."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base import fft
from glitchclust.base.jit import kernel

_ENOUGH = 2**15  # samples that show the offset of a long stretch


def periodogram(samples: np.ndarray, taper: np.ndarray | None = None) -> np.ndarray:
    """(S1): samples (..., length) -> power (..., length // 2 + 1), whose mean is the variance for white noise."""
    return power_of(transform(samples, np.ones(samples.shape[-1]) if taper is None else taper))


def transform(samples: np.ndarray, taper: np.ndarray) -> np.ndarray:
    """The complex spectrum whose squared size is the periodogram."""
    return fft.rfft(samples * (taper / np.linalg.norm(taper)).astype(np.result_type(samples, np.float32)))


def power_of(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """The squared size of complex values. `np.abs` would first take a careful root."""
    out = np.empty(values.shape, values.real.dtype) if out is None else out
    _square_pairs(values.ravel().view(out.dtype), out.reshape(-1))
    return out


@kernel
def _square_pairs(pairs: np.ndarray, power: np.ndarray) -> None:
    for at in range(len(power)):
        power[at] = pairs[2 * at] * pairs[2 * at] + pairs[2 * at + 1] * pairs[2 * at + 1]


@lru_cache(maxsize=16)
def hann(length: int) -> np.ndarray:
    """The periodic Hann taper, read-only."""
    taper = np.hanning(length + 1)[:-1]
    taper.flags.writeable = False
    return taper


@lru_cache(maxsize=16)
def flat_top(length: int, ramp: int, precision: type = np.float32) -> np.ndarray:
    """A taper that is one in the middle, and falls so smoothly over `ramp` samples at each end that little leaks."""
    rise = np.cumsum(np.hanning(ramp + 2)[1:-1])
    rise /= rise[-1]
    taper: np.ndarray = np.concatenate([rise, np.ones(length - 2 * ramp), rise[::-1]]).astype(precision)
    taper.flags.writeable = False
    return taper


def spectrogram(samples: np.ndarray, length: int, step: int) -> np.ndarray:
    """Hann periodograms of segments: samples (..., any) -> power (..., segments, length // 2 + 1)."""
    return periodogram(sliding_window_view(samples, length, axis=-1)[..., ::step, :], hann(length))


def standardised(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows (..., length) centred and scaled to a range of one, so that squares cannot underflow; and the scales."""
    samples = samples.astype(np.result_type(samples, np.float32), copy=False)
    scale = np.ptp(samples, axis=-1, keepdims=True)
    centred = samples - samples[..., :: samples.shape[-1] // _ENOUGH | 1].mean(axis=-1, keepdims=True)
    return np.divide(centred, scale, out=centred), scale[..., 0]
