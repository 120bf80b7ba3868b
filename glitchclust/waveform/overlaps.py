"""The overlaps (W7) of many pairs of glitches, each pair cut down to the times and frequencies that it fills."""

import numpy as np

from glitchclust.base.rows import rows_by_label
from glitchclust.waveform.extent import central_ranges
from glitchclust.waveform.likelihood import fit, spectra_of
from glitchclust.waveform.measure import Glitches

_SHORTEST = 1 / 16  # seconds
_ROOM = 4  # a stretch is at least so many times as long as the glitch
_OUT_OF_BAND = 1e-3
_VALUES = 2**17  # at a time: fresh memory for more would cost as much as the arithmetic


def overlaps(glitches: Glitches, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The overlap (pairs,) of the waveforms of these rows, from 0 to 1, at the best delay and sign."""
    rows, pairs = np.unique(np.r_[first, second], return_inverse=True)
    pairs = pairs.reshape(2, -1)
    seconds = np.maximum(_ROOM * glitches["duration"][rows], _SHORTEST)
    lengths = np.minimum(_power_of_two(seconds * glitches.sample_rate), glitches.waveforms.samples)
    found = np.empty(len(first))
    for length, own in rows_by_label(lengths[pairs].max(axis=0, initial=0)).items():
        used, places = np.unique(pairs[:, own], return_inverse=True)
        found[own] = _overlaps(*_spectra(glitches, rows[used], length), places.reshape(2, -1))
    return np.minimum(found, 1)


def mismatches(glitches: Glitches, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One less the squared overlap, of rows that broadcast together."""
    first, second = np.broadcast_arrays(first, second)
    return 1 - overlaps(glitches, first.ravel(), second.ravel()).reshape(first.shape) ** 2


def pair_noise(glitches: Glitches, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mismatch that each unit of residual energy gives these pairs, as in (R1)."""
    return np.maximum(glitches["snr"][first], 1) ** -2.0 + np.maximum(glitches["snr"][second], 1) ** -2.0


def _spectra(glitches: Glitches, rows: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The spectra of the middle samples at unit norm, and how many of their bins (rows,) a correlation needs."""
    spectra, filled = np.empty((len(rows), length // 2 + 1), np.complex64), np.empty(len(rows))
    for some in np.array_split(np.arange(len(rows)), len(rows) * length // _VALUES + 1):
        stretches = glitches.centred(rows[some], length)
        spectra[some] = own = spectra_of(stretches / np.sqrt(np.vecdot(stretches, stretches) + 1e-36)[:, None])
        filled[some] = central_ranges(np.abs(own), _OUT_OF_BAND, np.inf)[:, 1]
    # Twice the band, so that the correlation is sampled finely enough.
    return spectra, _power_of_two(2 * np.maximum(filled, 8))


def _overlaps(spectra: np.ndarray, bins: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    found = np.empty(pairs.shape[1])
    for top, own in rows_by_label(np.minimum(bins[pairs].min(axis=0), spectra.shape[1] - 1)).items():
        for some in np.array_split(own, len(own) * top // _VALUES + 1):
            found[some] = fit(spectra[pairs[0, some], : top + 1], spectra[pairs[1, some], : top + 1], top).amplitude
    return np.abs(found)


def _power_of_two(values: np.ndarray) -> np.ndarray:
    return 2 ** np.ceil(np.log2(values)).astype(int)
