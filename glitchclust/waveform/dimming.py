"""What loud glitches would have looked like had they been faint."""

import numpy as np

from glitchclust.base.records import Windows
from glitchclust.waveform.denoise import tile_snr
from glitchclust.waveform.measure import Glitches, measure


def dim(glitches: Glitches, snr: float, low_frequency: float, rng: np.random.Generator) -> Glitches:
    """The glitches scaled until their loudest tile has this SNR, and measured afresh in new noise."""
    rows = np.arange(len(glitches))
    scale = (snr / tile_snr(glitches["log_evidence"])).astype(np.float32)
    samples = glitches.waveforms.unpack(rows) * scale[:, None]
    samples += rng.standard_normal(samples.shape, np.float32)
    windows = Windows(rows, glitches["window_time"], samples, (low_frequency, glitches.sample_rate / 2), {})
    return measure(windows, np.full((len(rows), 2), np.inf))
