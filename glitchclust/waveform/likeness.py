"""Views of waveforms that ignore sign, arrival time and sample rate, by which their likeness is judged."""

from functools import cache

import numpy as np
from scipy import fft

from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.signal.qtransform import TileBank, hann_bank, reach_of
from glitchclust.waveform.descriptors import analytic_signal

_LOWEST = 8.0  # Hz; the rows rise from here, so that they are the same at every sample rate
_ROWS_PER_LOG = {4: 2.7, 8: 5.3, 16: 10.7, 32: 10.7, 64: 10.7}  # for each Q, in a factor of e in frequency
_KNEE = 4.0  # SNR below which a tile counts linearly, as noise could have made it
_BRIEFEST = 2.0**-10  # seconds


def tile_views(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two maps (n, rows) of the loudest tiles of orthonormal spectra (n, bins): with their loudness, and without."""
    tiles = loudest_tiles(spectra)
    return np.log1p(tiles / _KNEE), _unit(np.sqrt(tiles))


def concentration(spectra: np.ndarray) -> np.ndarray:
    """Amplitudes (n, steps) of unit norm: in the loudest millisecond, the next, the next two, four, and so on."""
    power = np.sort(np.abs(analytic_signal(spectra)) ** 2, axis=1)[:, ::-1]
    seconds = _BRIEFEST * 2 ** np.arange(np.log2(WINDOW_SECONDS / _BRIEFEST))
    edges = np.r_[0, seconds * power.shape[1] / WINDOW_SECONDS].astype(int)
    return _unit(np.sqrt(np.add.reduceat(power, edges, axis=1)))


def mismatches(spectrum: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """One less the best overlap (n,) of a spectrum (1, bins) with each of others."""
    overlaps = np.abs(fft.irfft(_unit(spectra) * _unit(spectrum).conj(), norm="forward")).max(axis=1) / 2
    return np.maximum(1 - overlaps, 0)


def loudest_tiles(spectra: np.ndarray) -> np.ndarray:
    """The amplitude (n, rows) of the loudest tile at each Q and frequency, whenever it comes."""
    bank = _bank(spectra.shape[1])
    order = np.argsort(bank.rows["first_tile"])
    return np.maximum.reduceat(np.abs(bank.analyse(spectra)), bank.rows["first_tile"][order], axis=1)[
        :, np.argsort(order)
    ]


@cache
def _bank(bins: int) -> TileBank:
    rows = [
        (q, c)
        for q, density in _ROWS_PER_LOG.items()
        for c in np.exp(np.arange(np.log(_LOWEST * WINDOW_SECONDS), np.log(bins), 1 / density))
    ]
    q, centres = np.array(rows).T
    reach = np.maximum(reach_of(centres, q), 3)
    return hann_bank(bins, centres, reach, 2 ** np.ceil(np.log2(4 * reach)).astype(int))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20)
