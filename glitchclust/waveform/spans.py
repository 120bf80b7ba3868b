"""The times and frequencies that stored glitches fill. Loud ones fill more, since what lies outside must be faint."""

from collections.abc import Iterator

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.waveform.extent import central_ranges
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.measure import Glitches

_LEFT_SHARE = 0.02  # the most of the energy that lies outside, on each side
_LEFT_ENERGY = 4.0  # likewise, as a squared SNR
_BATCH = 256


def waveform_spans(glitches: Glitches) -> np.ndarray:
    """The GPS times (n, 2) between which each one's waveform lies."""
    samples = np.vstack([central_ranges(batch, _LEFT_SHARE, _LEFT_ENERGY) for batch in _waveforms(glitches)])
    return glitches["window_time"][:, None] + (samples - 0.5) / glitches.sample_rate - WINDOW_SECONDS / 2


def train_spans(glitches: Glitches) -> np.ndarray:
    """The same with the rest of each one's train."""
    start, end = waveform_spans(glitches).T
    return np.column_stack([np.fmin(start, glitches["train_start"]), np.fmax(end, glitches["train_end"])])


def waveform_bands(glitches: Glitches) -> np.ndarray:
    """The frequencies (n, 2), in Hz, between which each one's waveform lies."""
    spectra = (np.sqrt(np.float32(2)) * np.abs(spectra_of(batch)) for batch in _waveforms(glitches))
    return np.vstack([central_ranges(batch, _LEFT_SHARE, _LEFT_ENERGY) for batch in spectra]) / WINDOW_SECONDS


def _waveforms(glitches: Glitches) -> Iterator[np.ndarray]:
    for rows in np.array_split(np.arange(len(glitches)), len(glitches) // _BATCH + 1):
        yield glitches.waveforms.unpack(rows)
