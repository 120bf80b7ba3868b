"""A candidate's waveform in one detector's data: its SNR, its track, and how much of it lies under a glitch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glitchclust.base import fft
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import describe_span
from glitchclust.base.records import WINDOW_SECONDS, Series, Windows
from glitchclust.chirps.known import matched_snr, open_signals
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.report.glitch_charts import stored_fit
from glitchclust.report.recorded import qscan
from glitchclust.signal.long_windows import LongWindow, excerpt, read_window
from glitchclust.signal.qscan import row_frequencies
from glitchclust.subtraction.fitting.joint_fit import fit_known
from glitchclust.waveform.measure import Glitches, measure
from glitchclust.waveform.spans import train_spans

_FARTHEST = 5.0  # seconds from the time given
_CONTEXT = 2.0  # seconds of data on each side
_LEFT_OUT = 0.005, 0.998  # shares of the energy at which the track begins and ends
_TRACK_POINTS = 200
_QS = 6, 16, 45


@dataclass(frozen=True)
class Candidate:
    window: LongWindow
    samples: np.ndarray  # the waveform, as the window would hold it

    @property
    def data(self) -> Series:
        return self.window.series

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
        return self.data.start + (edges[:-1] + edges[1:]) / 2 / rate, frequencies.clip(*self.window.band)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.track[0][0]), float(self.track[0][-1])

    def shares_under(self, glitch: Glitches) -> tuple[float, float]:
        """Of the squared SNR: that in the tiles where one glitch outshines the noise, and that during its veto."""
        centre = float(glitch["window_time"][0])
        signal = replace(self.data, samples=self.samples)
        in_window = self._share_during(centre + np.array([-1, 1]) * WINDOW_SECONDS / 2)
        in_veto = self._share_during(train_spans(glitch)[0])
        if not in_window:  # its window may even lie beyond the data
            return 0.0, in_veto
        alone = stored_fit(self._without_signal(centre))
        shares = []
        for q in _QS:  # the one that tells the two apart best counts
            own, theirs = (qscan(one, centre, WINDOW_SECONDS, self.window.band, q) for one in (signal, alone))
            own *= row_frequencies(self.window.band, len(own))[:, None]  # higher rows are wider
            shares.append(np.sum(own * theirs / (1 + theirs)) / (own.sum() or 1))
        return in_window * float(min(shares)), in_veto

    def _without_signal(self, centre: float) -> Glitches:
        """The glitch of a window. Measured with the signal there, it would hold the signal too."""
        rate = self.window.noise.config.sample_rate
        first = round((centre - WINDOW_SECONDS / 2 - self.data.start) * rate)
        data, signal = (excerpt(samples, first, WINDOW_SECONDS * rate) for samples in (self.data.samples, self.samples))
        if signal.any():
            data -= fit_known(data, signal, rate, self.window.gain)
        windows = Windows(np.zeros(1, int), np.array([centre]), data[None].astype(np.float32), self.window.band, {})
        return measure(windows, np.full((1, 2), np.inf))

    def _share_during(self, span: np.ndarray) -> float:
        own = self.samples[slice(*np.rint((span - self.data.start) * self.data.sample_rate).clip(0).astype(int))]
        return float(own @ own / (self.samples @ self.samples))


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
    return Candidate(window, samples)
