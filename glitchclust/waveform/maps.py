"""A coarse time-frequency map of a waveform's element, centred on its energy (W11)."""

from functools import cache

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.signal.periodogram import power_of
from glitchclust.signal.qtransform import TileBank, hann_bank, reach_of

COLUMNS = 17

_Q = 8
_LOWEST = 10.0  # Hz; the rows rise from here, so that they are the same at every sample rate
_ROWS_PER_OCTAVE = 4
_STEPS = 256  # in a window, over which the tiles are averaged
_FINE = 0.04  # seconds from the centre within which the columns are even; beyond, they widen
_FARTHEST = 0.9
_LEVELS = 255


def map_size(sample_rate: int) -> int:
    return COLUMNS * len(_frequencies(sample_rate))


def maps_of(spectra: np.ndarray, analytic: np.ndarray) -> np.ndarray:
    """Maps (n, rows * COLUMNS) of bytes, from orthonormal spectra (n, bins) and their analytic signals (n, samples).

    A cell holds the fourth root of its energy, so that faint parts count too, relative to the loudest cell.
    """
    bank = _bank(spectra.shape[1])
    energy = power_of(bank.analyse(spectra))
    # Longer rows are higher, so the groups are in order of frequency.
    means = [
        energy[:, group].reshape(-1, length // _STEPS) @ np.full(length // _STEPS, _STEPS / length, np.float32)
        if length > _STEPS
        else energy[:, group]
        for group, length in bank.groups
    ]
    scans = np.concatenate([mean.reshape(len(spectra), -1, _STEPS) for mean in means], axis=1)
    cells = np.sqrt(np.sqrt(scans @ _columns(_centres(analytic)))).reshape(len(spectra), -1)
    return np.rint(_LEVELS * cells / np.maximum(cells.max(axis=1, keepdims=True), 1e-20)).astype(np.uint8)


def _frequencies(sample_rate: int) -> np.ndarray:
    octaves = np.log2(sample_rate / 2 / _LOWEST)
    return _LOWEST * 2 ** np.arange(0, octaves, 1 / _ROWS_PER_OCTAVE)


@cache
def _bank(bins: int) -> TileBank:
    centres = WINDOW_SECONDS * _frequencies(2 * (bins - 1) // WINDOW_SECONDS)
    reach = np.maximum(reach_of(centres, _Q), 3)
    return hann_bank(bins, centres, reach, np.maximum(2 ** np.ceil(np.log2(2 * reach)).astype(int), _STEPS))


def _centres(analytic: np.ndarray) -> np.ndarray:
    """Seconds (n,) from the start. The median would jump between two equal pulses, and the mean follow the noise."""
    blocks = analytic.reshape(len(analytic), _STEPS, -1)
    energy = np.vecdot(blocks, blocks).real
    below = np.cumsum(energy, axis=1)
    share = (below - energy / 2) / below[:, -1:]
    weights = energy * share * (1 - share) + 1e-30
    return weights @ (np.arange(_STEPS) + 0.5) / weights.sum(axis=1) * WINDOW_SECONDS / _STEPS


def _columns(centres: np.ndarray) -> np.ndarray:
    """The weight (n, steps, COLUMNS) of each step of time in each column."""
    seconds = (np.arange(_STEPS) * WINDOW_SECONDS / _STEPS - centres[:, None]).astype(np.float32)
    place = np.arcsinh(seconds / _FINE) * np.float32(COLUMNS // 2 / np.arcsinh(_FARTHEST / _FINE)) + COLUMNS // 2
    weights = np.maximum(1 - np.abs(place[:, None] - np.arange(COLUMNS, dtype=np.float32)[:, None]), 0)
    return (weights / (weights.sum(axis=2, keepdims=True) + np.float32(0.1))).transpose(0, 2, 1)
