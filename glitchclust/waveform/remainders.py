"""What the denoiser leaves of each window at low frequencies, kept coarsely.

The denoiser drops the inspiral of a light or faint merger. With this added back, a merger can be told from a glitch on
the data, by a command that has no strain.
"""

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS

_SAMPLES = 512 * WINDOW_SECONDS
_LEVELS = 7  # on each side of zero, so that a sample fills half a byte
_STEP = 0.36  # in units of the noise; rounding then adds about 1% to its variance
REMAINDER_BYTES = _SAMPLES // 2


def pack_remainders(data: np.ndarray, denoised: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Bytes (n, REMAINDER_BYTES) from the orthonormal real FFTs (n, bins) of windows and of their denoised waveforms.

    `own` (n, 2) is the part of each window that is its trigger's, from 0 to 1. Other transients lie in the rest.
    """
    low = slice(_SAMPLES // 2)
    samples = fft.irfft(data[:, low] - denoised[:, low], _SAMPLES, norm="ortho")
    place = np.arange(_SAMPLES) / _SAMPLES
    samples *= (place >= own[:, :1]) & (place < own[:, 1:])
    levels = np.rint(samples / _STEP).clip(-_LEVELS, _LEVELS).astype(np.int8)
    return (levels[:, ::2] << 4 | levels[:, 1::2] & 15).view(np.uint8)


def remainder_spectra(packed: np.ndarray) -> np.ndarray:
    """The lowest bins (n, bins) of the orthonormal real FFTs. Bytes that are zero give zeros."""
    signed = packed.view(np.int8)
    levels = np.stack([signed >> 4, signed << 4 >> 4], axis=-1).reshape(len(packed), _SAMPLES)
    return fft.rfft(levels * np.float32(_STEP), norm="ortho")[:, :-1]
