"""Spectra and Q-scans of waveforms, on logarithmic frequencies."""

from functools import cache

import numpy as np
from scipy import fft

from glitchclust.base.records import WINDOW_SECONDS

_QS = (4, 8, 16, 32, 64)
_ROWS = 96
_SPECTRUM_BINS = 160


def amplitude_spectra(waveforms: np.ndarray, band: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies (bins,) and spectra (n, bins) whose squares integrate to the energy of the waveforms (n, samples)."""
    power = np.abs(fft.rfft(waveforms, norm="ortho")) ** 2
    edges = np.unique(np.rint(WINDOW_SECONDS * np.geomspace(*band, _SPECTRUM_BINS)).astype(int))
    mean = np.add.reduceat(power, edges, axis=1)[:, :-1] / np.diff(edges)
    return (edges[:-1] + edges[1:] - 1) / 2 / WINDOW_SECONDS, np.sqrt(2 * WINDOW_SECONDS * mean)


def q_scan(waveform: np.ndarray, band: tuple[float, float], columns: np.ndarray) -> tuple[int, np.ndarray]:
    """The Q that best fits the middle of a waveform, and the energy (rows, columns) of its tiles, of peak 1.

    The rows part the band evenly in log frequency, and the columns are samples of the waveform, rounded down to even.
    """
    spectrum, windows = fft.rfft(waveform), _windows(len(waveform), band)
    middle = fft.rfft(np.fft.ifftshift(waveform))
    best = np.hypot(windows @ middle.real, windows @ middle.imag).max(axis=1).argmax()
    # With no negative frequencies, half as many samples hold it all.
    tiles = fft.ifft(windows[best, :, :-1] * spectrum[:-1], overwrite_x=True)
    energy = np.abs(tiles[:, columns // 2]) ** 2
    return _QS[best], energy / energy.max()


@cache
def _windows(samples: int, band: tuple[float, float]) -> np.ndarray:
    """The spectra (Qs, rows, bins) of sine-Gaussian tiles of unit norm."""
    centres = np.geomspace(*band, 2 * _ROWS + 1, dtype=np.float32)[1::2, None]
    offsets = np.arange(samples // 2 + 1, dtype=np.float32) / (WINDOW_SECONDS * centres) - 1
    windows = -((np.array(_QS, np.float32)[:, None, None] / 2) ** 2) * offsets**2
    # The floor keeps far tails from becoming subnormal numbers, which are slow.
    np.exp(np.maximum(windows, -25, out=windows), out=windows)
    windows /= np.sqrt(np.vecdot(windows, windows))[..., None]
    return windows
