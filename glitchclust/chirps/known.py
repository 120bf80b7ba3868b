"""Signals whose waveforms the user gives, as a time series of strain."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glitchclust.base import fft, intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import describe_span
from glitchclust.base.records import Series
from glitchclust.chirps.mergers import standard_gain
from glitchclust.config.parsing import make_config
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.signal.damage import runs
from glitchclust.signal.long_windows import MARGIN, LongWindow, taper_within

LONGEST = 256  # seconds on each side of a glitch or a time within which a signal is followed
SHIFT = 0.005  # seconds by which a waveform may be moved

_FADE_IN = 0.25  # seconds
_FADE_SHARE = 0.1  # of a waveform's length, at most
_BINS = 16  # in a second
_CHUNK = 60  # seconds
_SILENCE = 1e-4  # of the energy of the loudest bin
_PAUSE = 1.0  # seconds of silence that part two signals
_LOWEST = 15  # Hz


@dataclass(frozen=True)
class KnownSignals:
    source: StrainSource
    spans: np.ndarray  # (signals, 2) GPS times between which each would be seen in whitened strain

    def whitened(self, window: LongWindow, span: np.ndarray) -> np.ndarray:
        """The one of this span, as the window would hold it."""
        strain = _read(self.source, window.start - MARGIN, window.series.end + MARGIN)
        return window.whiten(strain, is_waveform=True) * taper_within(
            window.series, span[None] + [-_PAUSE / 2, _PAUSE / 2], _PAUSE / 4
        )


def open_signals(given: Any, channel: str, detector: str, times: np.ndarray) -> KnownSignals:
    """Those near some GPS times. Of several channels, that of the strain or of its detector is taken."""
    inputs = make_config(strain=given).strain
    try:
        source = open_strain(inputs, channel or None, detector)
    except GlitchclustError:
        source = _only_channel(inputs, detector)
    near = intervals.intersect(times[:, None] + [-LONGEST, LONGEST], source.segments)
    if not len(near):
        raise GlitchclustError(
            f"{source.files[0].path}: the signal ({describe_span(source.segments)}) is not near GPS {times[0]:.3f}: "
            "it must have the GPS times at which it reached the detector"
        )
    starts = np.concatenate([np.arange(start, end, _CHUNK) for start, end in near])
    energy = np.concatenate([_energies(source, start) for start in starts])
    if not energy.any():
        raise GlitchclustError(f"{source.files[0].path}: the signal is zero near GPS {times[0]:.3f}")
    bins = (starts[:, None] + np.arange(_CHUNK * _BINS) / _BINS).ravel()[energy > _SILENCE * energy.max()]
    return KnownSignals(source, intervals.coalesce(bins[:, None] + [0, 1 / _BINS], _PAUSE))


def matched_snr(data: np.ndarray, signal: np.ndarray, rate: float) -> float:
    """Of a whitened waveform in whitened data, at the best phase, and the best time within SHIFT."""
    length = fft.next_fast_len(len(data), real=True)
    correlation = 2 * fft.ifft(fft.rfft(data, length) * fft.rfft(signal, length).conj(), length)
    lags = np.arange(-round(SHIFT * rate), round(SHIFT * rate) + 1)
    return float(np.abs(correlation[lags]).max() / (np.linalg.norm(signal) or np.nan))


def _only_channel(inputs: Any, detector: str) -> StrainSource:
    try:
        return open_strain(inputs, None, detector)
    except GlitchclustError as error:
        raise GlitchclustError(f"the signal cannot be used: {error}") from error


def _read(source: StrainSource, start: float, end: float) -> Series:
    """Zero where there is none. A waveform that begins at once would click, so it fades in."""
    stretch = source.read(start, end)
    if stretch.faults:
        raise GlitchclustError(f"the signal cannot be used: {stretch.faults[0]}")
    samples = np.nan_to_num(stretch.samples.astype(float), posinf=0, neginf=0)
    for first, stop in intervals.coalesce(runs(samples != 0), 2).astype(int).tolist():
        length = round(min(_FADE_IN * stretch.sample_rate, _FADE_SHARE * (stop - first)))
        samples[first : first + length] *= np.sin(np.linspace(0, np.pi / 2, length)) ** 2
    return Series(stretch.start, stretch.sample_rate, samples)


def _energies(source: StrainSource, start: float) -> np.ndarray:
    """In each bin of a chunk, as a typical detector would whiten it."""
    margin = 2
    chunk = _read(source, start - margin, start + _CHUNK + margin)
    frequency = fft.rfftfreq(len(chunk.samples), 1 / chunk.sample_rate)
    gain = standard_gain(frequency) * (1 - np.exp(-((frequency / _LOWEST) ** 8)))
    faded = chunk.samples * taper_within(chunk, np.array([[chunk.start, chunk.end]]), margin / 2)
    whitened = fft.irfft(fft.rfft(faded) * gain, len(faded))
    edges = np.rint((margin + np.arange(_CHUNK * _BINS + 1) / _BINS) * chunk.sample_rate).astype(int)
    return np.add.reduceat(whitened**2, edges)[:-1]
