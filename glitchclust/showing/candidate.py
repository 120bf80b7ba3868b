"""A candidate's waveform in one detector's data: its SNR, its track, and how much of it lies under a glitch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import describe_span
from glitchclust.base.records import Series
from glitchclust.chirps.known import matched_snr, open_signals
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.signal.long_windows import read_window
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.spans import train_spans, waveform_bands

_FARTHEST = 5.0  # seconds from the time given
_CONTEXT = 2.0  # seconds of data on each side
_LEFT_OUT = 0.005, 0.998  # shares of the energy at which the track begins and ends
_TRACK_POINTS = 200


@dataclass(frozen=True)
class Candidate:
    data: Series  # whitened
    band: tuple[float, float]
    samples: np.ndarray  # the waveform, as `data` would hold it

    @cached_property
    def snr(self) -> float:
        return matched_snr(self.data.samples, self.samples, self.data.sample_rate)

    @cached_property
    def track(self) -> tuple[np.ndarray, np.ndarray]:
        """GPS times and frequencies. The points lie evenly in the signal's energy, and so crowd where it turns."""
        analytic = fft.ifft(fft.rfft(self.samples), len(self.samples))
        energy = np.cumsum(np.abs(analytic) ** 2)
        edges = np.unique(np.searchsorted(energy / energy[-1], np.linspace(*_LEFT_OUT, _TRACK_POINTS)))
        turns = np.add.reduceat(analytic * np.roll(analytic, 1).conj(), edges)[:-1]
        rate = self.data.sample_rate
        frequencies = np.abs(np.angle(turns)) * rate / (2 * np.pi)
        return self.data.start + (edges[:-1] + edges[1:]) / 2 / rate, frequencies.clip(*self.band)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.track[0][0]), float(self.track[0][-1])

    def shares_under(self, glitch: Glitches) -> tuple[float, float]:
        """Of the squared SNR: that at one glitch's times and frequencies, and that at its times."""
        rate = self.data.sample_rate
        during = slice(*np.rint((train_spans(glitch)[0] - self.data.start) * rate).clip(0).astype(int))
        low, high = waveform_bands(glitch)[0]
        own = self.samples[during]
        if not len(own):
            return 0.0, 0.0
        length = len(own) + round(rate)
        power = np.abs(fft.rfft(own, length)) ** 2
        frequency = fft.rfftfreq(length, 1 / rate)
        in_time = float(own @ own / (self.samples @ self.samples))
        return in_time * float(power[(frequency >= low) & (frequency <= high)].sum() / (power.sum() or 1)), in_time


def candidate_at(given: Any, source: StrainSource, time: float, config: SignalConfig) -> Candidate:
    """The signal, among those given, that lies nearest to a GPS time."""
    signals = open_signals(given, source.channel, source.detector, np.array([time]))
    distances = np.abs(np.clip(time, *signals.spans.T) - time)
    span = signals.spans[distances.argmin()]
    if distances.min() > _FARTHEST:
        raise GlitchclustError(f"the nearest signal ({describe_span(span[None])}) is not at GPS {time:.3f}")
    window = read_window(source, min(span[0], time) - _CONTEXT, max(span[1], time) + _CONTEXT, time, config)
    samples = signals.whitened(window, span)
    if not samples.any():
        raise GlitchclustError(f"the strain has no data during the signal ({describe_span(span[None])})")
    return Candidate(window.series, window.band, samples)
