"""One trigger for each transient, from the loudest tile at each time."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base import fft
from glitchclust.base.jit import inner, kernel
from glitchclust.signal.qtransform import TileBank, hann_bank

BINS_PER_SECOND = 16
REACH = 8  # seconds on each side of a peak that decide whether it is a trigger

_WIDTHS = np.array([3, 8, 24, 64, 192, 512, 1536, 4096])  # Hz that tiles span; the narrowest about fill a window
_ROWS_PER_WIDTH = 3
_HIGHEST_CENTRE = 64  # in widths, which is a Q of about 240

_NOISE_ENERGY = 20.0  # squared SNR of the loudest tile in a bin of noise
_VALLEY = 0.25  # share of a peak's excess energy to which a valley must fall to set it apart
_NEAREST = 0.6  # seconds; closer peaks are one transient
_RINGING_SECONDS = 2.0
_RINGING = 0.02  # share of a peak's energy that its ringing and aftershocks can reach


def loudest_tiles(white: np.ndarray, seconds: int, top: float) -> tuple[np.ndarray, np.ndarray]:
    """(S11): white samples that span `seconds` and reach `top` Hz -> the loudest tile's squared SNR and time.

    Both are (seconds * BINS_PER_SECOND,), and zero where no tile stands out of the noise.
    `seconds` is a multiple of six.
    """
    spectrum = fft.rfft(white, norm="ortho")[: int(top * seconds)]
    energy, time = np.zeros((2, seconds * BINS_PER_SECOND))
    for width in _WIDTHS[1.5 * top > _WIDTHS]:
        _keep_loudest(plane_tiles(spectrum, width * seconds), energy, time)
    return energy, time * seconds


def plane_tiles(spectrum: np.ndarray, length: int) -> np.ndarray:
    """The complex SNR (frequencies, length) of the tiles that span `length` bins of the spectrum."""
    return _plane(len(spectrum), length).analyse(spectrum[None] * np.float32(np.sqrt(2))).reshape(-1, length)


@lru_cache(maxsize=32)
def _plane(bins: int, length: int) -> TileBank:
    centres = np.arange(0, min(bins, _HIGHEST_CENTRE * length) + 1, length // _ROWS_PER_WIDTH)
    return hann_bank(bins, centres, length / 2, length)


@kernel
def _keep_loudest(tiles: np.ndarray, energy: np.ndarray, time: np.ndarray) -> None:
    """Raise `energy` (bins,) to the plane's tiles, and note in `time` where they lie, as a fraction of the span."""
    rows, length = tiles.shape
    share = len(energy) / length  # bins per tile
    for row in range(1, rows):
        for column in range(length):
            value = tiles[row, column]
            if value.real**2 + value.imag**2 < _NOISE_ENERGY:
                continue
            at = abs(value)
            late, shift = _summit(abs(tiles[row, column - 1]), at, abs(tiles[row, (column + 1) % length]))
            high, _ = _summit(abs(tiles[row - 1, column]), at, abs(tiles[min(row + 1, rows - 1), column]))
            peak = (at * late * high) ** 2
            middle = (column + shift) * share
            for index in range(max(int(middle - share / 2), 0), min(int(middle + share / 2) + 1, len(energy))):
                if peak > energy[index]:
                    energy[index], time[index] = peak, (column + shift) / length


@inner
def _summit(before: float, at: float, after: float) -> tuple[float, float]:
    """Height, relative to `at`, and place of the top of a Gaussian through three values, if the middle is highest."""
    if at < max(before, after):
        return 1.0, 0.0
    # A tile on a signal's null would fake a sharp top.
    rise, fall = np.log(at / max(before, 0.15 * at)), np.log(at / max(after, 0.15 * at))
    shift = (rise - fall) / (2 * (rise + fall) + 1e-12)
    return np.exp((rise - fall) * shift / 4), shift


def transient_peaks(energy: np.ndarray, snr: float) -> np.ndarray:
    """(S12): the bins of `energy` (bins,), the squared SNR of the loudest tile, that are the peak of a transient."""
    reach, nearest, ringing = (round(seconds * BINS_PER_SECOND) for seconds in (REACH, _NEAREST, _RINGING_SECONDS))
    loud = np.flatnonzero(energy >= snr**2)
    around = sliding_window_view(np.pad(energy, reach), 2 * reach + 1)[loud]
    peak = energy[loud, None]
    before, after = around[:, reach - 1 :: -1], around[:, reach + 1 :]
    valley = _NOISE_ENERGY + _VALLEY * (peak - _NOISE_ENERGY)
    own = np.ones(len(loud), bool)
    for side, louder in (before, before >= peak), (after, after > peak):
        joined = np.minimum.accumulate(side, axis=1) > valley
        joined[:, :nearest] = True
        own &= ~(louder & joined).any(axis=1) & (_RINGING * side[:, :ringing] < peak).all(axis=1)
    return loud[own]
