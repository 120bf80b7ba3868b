"""Events that are loud only below `signal.low_frequency`, which whitening removes. They must not pass for noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base import fft
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import crop

BELOW_BAND = "below signal.low_frequency"

_LOWEST = 2.0  # Hz; the least that the setting may be
_CONTEXT = 16.0  # seconds on each side that tell the noise
_SEGMENT = 2.0  # seconds
_OVERLAP = 4  # segments that hold each sample
_NEAR = 0.6  # seconds from the trigger to the middle of a segment that may hold its event
_CLEAR = 1.5  # and to one that counts as noise
_FALSE_ALARM = 1e-8  # of one bin of one segment


def reason_below_band(series: Series, time: float, low_frequency: float) -> str:
    """Where the energy of a loud event at this time lies, if that is below the band; else ""."""
    times, frequencies, power = _spectrogram(series, time, low_frequency)
    has_data = power.sum(axis=1) > 0  # neither NaN nor gated
    event = power[has_data & (np.abs(times - time) < _NEAR)]
    noise = power[has_data & (np.abs(times - time) > _CLEAR)]
    if not event.size or not noise.size:
        return ""
    excess = event.max(axis=0) / np.maximum(np.median(noise, axis=0) / np.log(2), np.finfo(float).tiny)
    # The noise level is itself a guess, about as good as the mean of this many independent values.
    values = len(noise) / _OVERLAP
    frequency = frequencies[excess.argmax()]
    if excess.max() < values * (_FALSE_ALARM ** (-1 / values) - 1) or frequency >= low_frequency:
        return ""
    return f"its energy lies near {round(2 * frequency) / 2:g} Hz, {BELOW_BAND} ({low_frequency:g} Hz)"


def _spectrogram(series: Series, time: float, low_frequency: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times (n,), frequencies (m,) to twice `low_frequency`, and the power (n, m) of the raw strain about a time."""
    near = crop(series.start, series.sample_rate, series.samples, time - _CONTEXT, time + _CONTEXT)
    # Plain sums decimate well enough, as the noise falls steeply with frequency here.
    factor = max(int(series.sample_rate / (6 * low_frequency)), 1)
    samples = near.samples[: len(near.samples) // factor * factor].reshape(-1, factor)
    samples = (samples @ np.ones(factor, samples.dtype)).astype(float)
    rate = series.sample_rate / factor
    step = round(_SEGMENT * rate / _OVERLAP)
    length = min(step * _OVERLAP, len(samples))
    segments = sliding_window_view(samples, length)[::step]
    power = np.abs(fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * np.blackman(length))) ** 2
    frequencies = fft.rfftfreq(length, 1 / rate)
    wanted = (frequencies >= 0.9 * _LOWEST) & (frequencies < 2 * low_frequency)
    return near.start + (np.arange(len(segments)) * step + length / 2) / rate, frequencies[wanted], power[:, wanted]
