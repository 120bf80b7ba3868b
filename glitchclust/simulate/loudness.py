"""Loudness as a trigger generator reports it: the SNR of the best single sine-Gaussian tile."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import fft

MIN_SNR, MAX_SNR = 7.5, 1000.0
SNR_INDEX = 1.3  # the share of glitches above an SNR falls as this power of it

# One Gaussian window for each bandwidth, keyed by its standard deviation in frequency bins.
_WINDOWS = {2**n: np.exp(-0.5 * np.linspace(-3, 3, 6 * 2**n + 1) ** 2) for n in range(10)}
_BANDS_TRIED = 4


def draw_snr(rng: Generator) -> float:
    return MIN_SNR * rng.uniform((MIN_SNR / MAX_SNR) ** SNR_INDEX, 1) ** (-1 / SNR_INDEX)


def tile_snr(spectrum: np.ndarray) -> float:
    """The best tile's SNR, to about 10%, from the real FFT of a waveform in units of white noise."""
    magnitude, best = np.abs(spectrum), 0.0
    for width, window in _WINDOWS.items():
        # No tile of a band can exceed the band's summed magnitude, so only the most promising are transformed.
        bounds = sliding_window_view(magnitude, len(window))[::width] @ window
        starts = width * np.argsort(bounds)[-_BANDS_TRIED:]
        bands = spectrum[starts[:, None] + np.arange(len(window))] * window
        tiles = fft.ifft(bands.astype(np.complex64), 16 * width, norm="forward")
        best = max(best, np.abs(tiles).max() / np.linalg.norm(window))
    return float(best / np.sqrt(len(spectrum) - 1))
