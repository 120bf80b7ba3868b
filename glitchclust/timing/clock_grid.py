"""Times that keep to a grid of the clock, as trigger generators' do, meet in narrow windows for no other reason."""

import numpy as np

from glitchclust.base import fft

_PHASE_BINS = 1024
_HARMONICS = np.arange(1, 257)  # of 1 Hz
_CLEAR = 10.0  # Rayleigh power, which random times exceed once in 22,000 harmonics
_TOLERATED = 0.02


def grid_strength(times: np.ndarray) -> np.ndarray:
    """How closely the times (n,) keep step with each harmonic of the second: from 0, if not clearly, to 1."""
    counts = np.bincount((times % 1 * _PHASE_BINS).astype(int), minlength=_PHASE_BINS)
    amplitudes = np.abs(fft.rfft(counts)[_HARMONICS])
    return np.where(amplitudes**2 > _CLEAR * len(times), amplitudes, 0) / max(len(times), 1)


def fair_widths(widths: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which windows' counts (widths,) of pairs cannot be biased by two series' `grid_strength`."""
    shared = np.flatnonzero(first * second)
    return 2 * np.abs(np.sinc(np.outer(widths, _HARMONICS[shared]))) @ (first * second)[shared] < _TOLERATED
