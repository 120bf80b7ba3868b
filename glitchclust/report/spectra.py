"""Spectra and Q-scans of waveforms, on logarithmic frequencies."""

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.signal import qscan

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
    """The Q that best fits a waveform, and the energy (rows, columns) of its tiles, of peak 1.

    The rows part the band evenly in log frequency, and the columns are evenly spaced samples of the waveform.
    """
    rate = len(waveform) / WINDOW_SECONDS
    step = (columns[-1] - columns[0]) / (len(columns) - 1)
    edges = (columns[0] + step * (np.arange(len(columns) + 1) - 0.5)) / rate
    q = int(qscan.best_q(waveform, rate, band, _QS, edges[[0, -1]]))
    energy = qscan.q_scan(waveform, rate, band, q, _ROWS, edges)
    return q, energy / energy.max()
