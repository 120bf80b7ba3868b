"""The whitening filter: its gain from a noise spectrum, and its application with resampling."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from glitchclust.base import fft
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.noise import SEGMENT_SECONDS
from glitchclust.signal.periodogram import hann

FILTER_REACH = SEGMENT_SECONDS / 2  # seconds on each side of a sample that its whitened value depends on
WINDOW_REACH = WINDOW_SECONDS / 2 + FILTER_REACH

_ROUNDING = 10  # in units of the data's precision
_EMPTY = 1e-4  # power, relative to the typical, below which a band counts as filtered out
_NOTCH_BINS = 16  # on each side of the widest notch
_DEEPEST = 0.2  # the least gain, relative to that beside a notch, that is inverted in full


@dataclass(frozen=True)
class Whitener:
    """A zero-phase filter for data at `native_rate`."""

    native_rate: float
    gain: np.ndarray  # (bins,) from zero to the native Nyquist frequency
    band: tuple[float, float]  # Hz, where the result is white


def segment_length(native_rate: float) -> int:
    """Samples in a periodogram's segment; even, so that segments overlap by exactly half."""
    return 2 * round(SEGMENT_SECONDS * native_rate / 2)


def full_band(native_rate: float, config: SignalConfig) -> tuple[float, float]:
    """The widest band in Hz that data at this rate can fill."""
    low, high = config.low_frequency, min(native_rate, config.sample_rate) / 2
    if high < low + 4:
        raise GlitchclustError(f"data at {native_rate:g} Hz holds nothing above signal.low_frequency ({low:g} Hz)")
    return low, high


def design(noise: np.ndarray, native_rate: float, precision: np.dtype, config: SignalConfig) -> Whitener:
    """(S6): the filter for a noise spectrum (bins,) of data stored as `precision`."""
    low, high = full_band(native_rate, config)
    frequency, wanted, probed = _grids(len(noise), native_rate, low, high)
    rounding = (_ROUNDING * float(np.finfo(precision).eps)) ** 2 * noise.mean()
    probes = np.sort(np.interp(probed, frequency, noise))
    probes = probes[probes >= min(rounding, probes[-1])]
    floor = max(rounding, _EMPTY * probes[len(probes) // 2])
    filled = frequency[wanted & (noise >= min(floor, noise[wanted].max()))]
    step = frequency[1]
    band = (max(low, float(filled[0] - step)), float(filled[-1]))
    return Whitener(native_rate, wanted * np.sqrt(noise) / np.maximum(noise, floor), band)


@lru_cache(maxsize=16)
def _grids(bins: int, native_rate: float, low: float, high: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frequency of each bin, whether it is in the band, and frequencies spread evenly over its octaves."""
    frequency = np.linspace(0, native_rate / 2, bins)
    return frequency, (frequency > low) & (frequency < high - 1 / SEGMENT_SECONDS), np.geomspace(low, high, 65)


def response(whitener: Whitener, length: int, precision: DTypeLike = float) -> np.ndarray:
    """(S7): the gain (length // 2 + 1,) of the filter cut to FILTER_REACH, for an FFT of `length` native samples."""
    taps = fft.irfft(whitener.gain.astype(np.result_type(precision, np.complex64)))
    half = len(taps) // 2
    one_side = taps[:half] * hann(2 * half)[half:].astype(precision)
    return 2 * fft.rfft(one_side, length).real - one_side[0]


def inverse_response(whitener: Whitener, length: int) -> np.ndarray:
    """(S13): the inverse (length // 2 + 1,) of `response`, but for its notches and stop bands."""
    gain = response(whitener, length)
    grid = np.linspace(0, 1, len(whitener.gain))
    passed = whitener.gain > 0
    # A closing fills the notches and leaves slopes as they are.
    smooth = np.pad(whitener.gain[passed], 2 * _NOTCH_BINS, mode="edge")
    for extreme in np.max, np.min:
        smooth = extreme(sliding_window_view(smooth, len(smooth) - 2 * _NOTCH_BINS), axis=0)
    least = _DEEPEST * np.interp(np.linspace(0, 1, len(gain)), grid[passed], smooth)
    frequency = np.linspace(0, whitener.native_rate / 2, len(gain))
    in_band = (frequency >= whitener.band[0]) & (frequency <= whitener.band[1])
    return in_band * gain / np.maximum(np.abs(gain), least) ** 2


@lru_cache(maxsize=64)
def fft_lengths(seconds: float, native_rate: float, sample_rate: int) -> tuple[int, int]:
    """Native and resampled lengths that span the same time, `seconds` or a little more."""
    ratio = Fraction(sample_rate / native_rate).limit_denominator(100_000)
    units = int(np.ceil(round(seconds * native_rate) / ratio.denominator))
    return units * ratio.denominator, units * ratio.numerator


def filtered_spectrum(samples: np.ndarray, gain: np.ndarray, lengths: tuple[int, int]) -> np.ndarray:
    """Rows (..., native length or less) -> their spectra times `gain`, scaled and cut for the resampled length."""
    native, resampled = lengths
    bins = min(lengths) // 2 + 1
    spectrum = fft.rfft(samples, native)[..., :bins]
    spectrum *= (gain[..., :bins] * (resampled / native) ** 0.5).astype(spectrum.dtype)
    return spectrum.astype(np.complex64, copy=False)


def whiten_middle(
    samples: np.ndarray, gain: np.ndarray, lengths: tuple[int, int], sample_rate: int, shift: int = 0
) -> np.ndarray:
    """Rows (n, length) -> the filtered and resampled windows (n, window) around their samples `length // 2 + shift`."""
    native, resampled = lengths
    window = WINDOW_SECONDS * sample_rate
    first, fraction = divmod((samples.shape[1] // 2 + shift) * resampled, native)
    if fraction:  # the middle sample lies between two of the new ones
        gain = gain * np.exp(2j * np.pi * np.arange(gain.shape[-1]) * fraction / (native * resampled))
    white = fft.irfft(filtered_spectrum(samples, gain, lengths), resampled)
    first -= window // 2
    if first >= 0 and first + window <= resampled:
        return white[:, first : first + window]
    return np.pad(white, [(0, 0), (2 * window, 2 * window)])[:, first + 2 * window : first + 3 * window]
