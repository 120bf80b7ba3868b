"""One trigger for each transient, from the loudest tile at each time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

BINS_PER_SECOND = 16
REACH = 8  # seconds on each side of a peak that decide whether it is a trigger

_NARROWEST = 4  # Hz spanned by the longest tiles, which about fill a window
_ROWS_PER_WIDTH = 6
_HIGHEST_CENTRE = 40  # in widths, which is a Q of about 180

_NOISE_ENERGY = 20.0  # squared SNR of the loudest tile in a bin of noise
_VALLEY = 0.25  # share of a peak's excess energy to which a valley must fall to set it apart
_NEAREST = 0.6  # seconds; closer peaks are one transient
_RINGING_SECONDS = 2.0
_RINGING = 0.003  # share of a peak's energy that its ringing can reach


def loudest_tiles(white: np.ndarray, seconds: int, top: float) -> tuple[np.ndarray, np.ndarray]:
    """(S11): white samples that span `seconds` and reach `top` Hz -> the loudest tile's squared SNR and time.

    Both are (seconds * BINS_PER_SECOND,). `seconds` is a multiple of three.
    """
    spectrum = fft.rfft(white, norm="ortho")[: int(top * seconds)]
    widths = 2 ** np.arange(np.log2(_NARROWEST), np.ceil(np.log2(top)) + 1).astype(int)
    energy, time = np.stack([_binned(_plane(spectrum, seconds, width), width) for width in widths], axis=1)
    best = energy.argmax(axis=0), np.arange(energy.shape[1])
    return energy[best], time[best]


def _plane(spectrum: np.ndarray, seconds: int, width: int) -> np.ndarray:
    """The greatest SNR (seconds * width,) at each time, over the tiles that are `width` Hz wide."""
    length = width * seconds
    step = length // _ROWS_PER_WIDTH
    top = min(len(spectrum), _HIGHEST_CENTRE * length)
    padded = np.zeros(top + length, np.complex64)
    covered = spectrum[: top + length // 2]
    padded[length // 2 :][: len(covered)] = covered
    rows = sliding_window_view(padded, length)[step::step]
    shape = np.sin(np.arange(length, dtype=np.float32) * np.float32(np.pi / length)) ** 2
    shape *= shape  # nearly Gaussian, but with tails in time that let a faint glitch show beside a loud one
    shape = (shape * np.sqrt(2 / (shape @ shape))).astype(np.complex64)
    loudest = np.zeros(length, np.float32)
    batch = max(1, 2**15 // length)  # stays in the processor's cache
    for first in range(0, len(rows), batch):
        tiles = fft.ifft(rows[first : first + batch] * shape, norm="forward", overwrite_x=True)
        np.maximum(loudest, np.abs(tiles).max(axis=0), out=loudest)
    return loudest


def _binned(snr: np.ndarray, rate: int) -> np.ndarray:
    """Squared SNR and time (2, bins) of the loudest tile in each bin; a parabola places it between tiles."""
    first = np.arange(len(snr) * BINS_PER_SECOND // rate) * rate / BINS_PER_SECOND
    if rate < BINS_PER_SECOND:
        index = np.round(first + 0.01).astype(int) % len(snr)
    else:
        index = first.astype(int) + snr.reshape(len(first), -1).argmax(axis=1)
    before, at, after = np.log(snr.take(index + np.array([[-1], [0], [1]]), mode="wrap") + 1e-9)
    shift = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)
    return np.stack([snr[index].astype(float) ** 2, (index + shift.clip(-0.5, 0.5)) / rate])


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
