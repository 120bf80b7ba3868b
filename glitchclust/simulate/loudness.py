"""Loudness as a trigger generator reports it: the SNR of the best single sine-Gaussian tile."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft

from glitchclust.simulate.shapes import SAMPLES

MIN_SNR, MAX_SNR = 7.5, 1000.0
SNR_INDEX = 1.3  # the share of glitches above an SNR falls as this power of it
_BANDS_TRIED = 4


def snr_range(low: float, high: float) -> Callable[[Generator], float]:
    """Draws from the power law between two SNRs."""
    return lambda rng: low * rng.uniform((low / high) ** SNR_INDEX, 1) ** (-1 / SNR_INDEX)


draw_snr = snr_range(MIN_SNR, MAX_SNR)


def _plane(width: int) -> tuple[np.ndarray, np.ndarray]:
    """Frequency bins (bands, taps) and their Gaussian window (taps,), scaled so that a match is an SNR."""
    offsets = np.arange(-3 * width, 3 * width)
    window = np.exp(-0.5 * (offsets / width) ** 2)
    centres = np.arange(3 * width, SAMPLES // 2 - 3 * width, width)
    return centres[:, None] + offsets, (window / np.sqrt(window @ window * SAMPLES / 2)).astype(np.float32)


_PLANES = [_plane(2**n) for n in range(10)]


def loudest_tile_snr(spectrum: np.ndarray) -> float:
    """The best tile's SNR, to about 10%, from the real FFT of a waveform in units of white noise."""
    spectrum = spectrum.astype(np.complex64)
    magnitude, best = np.abs(spectrum), 0.0
    for bins, window in _PLANES:
        # No tile of a band can exceed the band's summed magnitude, so only the most promising are transformed.
        promising = (magnitude[bins] @ window).argsort()[-_BANDS_TRIED:]
        tiles = fft.ifft(spectrum[bins[promising]] * window, 2 * len(window), norm="forward")
        best = max(best, float(np.abs(tiles).max()))
    return best
