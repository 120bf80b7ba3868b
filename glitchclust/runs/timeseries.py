"""Waveforms as gwpy's own type."""

import numpy as np
from gwpy.timeseries import TimeSeries


def centred_timeseries(waveform: np.ndarray, sample_rate: int, name: str) -> TimeSeries:
    """A series whose middle sample is at time 0."""
    return TimeSeries(
        waveform.astype(float), t0=-(len(waveform) // 2) / sample_rate, sample_rate=sample_rate, name=name
    )
