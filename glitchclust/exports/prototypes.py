"""A family's prototype in units of strain."""

import numpy as np

from glitchclust.base import fft
from glitchclust.signal.periodogram import flat_top
from glitchclust.signal.spectra import FREQUENCIES
from glitchclust.waveform.extent import central_range

_SMOOTHING = 6  # of FREQUENCIES on each side; a median over these removes what lines left
_UNSEEN = 1e-3  # share of the whitened energy, at the lowest frequencies, that is too faint to be coloured
_ROLL_OFF = 0.8  # share of that frequency at which nothing is left


def in_strain(whitened: np.ndarray, rate: int, asd: np.ndarray) -> np.ndarray:
    """The strain that whitens to a waveform, in noise of this amplitude spectral density at FREQUENCIES.

    The noise is thousands of times louder at 10 Hz than at 100, so the least error there would swamp the rest.
    """
    measured = np.isfinite(asd)
    padded = np.pad(np.log(asd[measured].astype(float)), _SMOOTHING, mode="edge")
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * _SMOOTHING + 1), axis=1)
    frequency = np.maximum(fft.rfftfreq(len(whitened), 1 / rate), 1e-3)
    colour = np.exp(np.interp(np.log(frequency), np.log(FREQUENCIES[measured]), smooth)) * np.sqrt(rate / 2)
    spectrum = fft.rfft(whitened.astype(float))
    lowest = frequency[central_range(np.abs(spectrum), _UNSEEN, np.inf)[0]]
    rise = np.sin(np.pi / 2 * np.clip((frequency / lowest - _ROLL_OFF) / (1 - _ROLL_OFF), 0, 1)) ** 2
    return fft.irfft(spectrum * colour * rise) * flat_top(len(whitened), len(whitened) // 8)
