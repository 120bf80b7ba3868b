"""The spectra of a stretch of intact strain, second by second, and the level of its noise."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import Damage, runs
from glitchclust.signal.decimation import halved, halvings
from glitchclust.signal.lines import subtract_lines
from glitchclust.signal.noise import SEGMENT_SECONDS, TINY
from glitchclust.signal.noise_floor import PLANES
from glitchclust.signal.periodogram import hann, power_of, standardised, transform
from glitchclust.signal.whitening import full_band, segment_length

_LEVEL_REACH = 7  # segments on each side in the running median of the level
_LEVEL_BANDS = 15
_LEVEL_BINS = 32  # at least, in each band
_STEP_REACH = 2  # segments on each side over which a step in the level is measured
_STEP = np.log(2)
STEP_CAUSE = "a step in the noise level (such as a lock loss)"
LEVEL_CONTEXT = _LEVEL_REACH + _STEP_REACH + SEGMENT_SECONDS  # seconds on each side that a step depends on


@dataclass(frozen=True)
class Survey:
    """Intact strain and its periodograms."""

    strain: Series  # in units of `scale`, without its steady lines, and perhaps at a lower rate
    scale: float
    times: np.ndarray  # (n,) GPS time of the middle of each segment
    power: np.ndarray  # (n, bins) float32 up to the top of the band, divided by the square of the level
    probes: list[np.ndarray]  # for each of PLANES, its part of the complex spectra, divided by the level
    levels: np.ndarray  # (n,) amplitude of the noise

    def level(self, times: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(times, self.times, self.levels), np.float32)

    def probes_of(self, first: int, stop: int) -> list[np.ndarray]:
        """The probes among a range of segments."""
        return [
            spectra[len(range(phase, first, plane.stride)) : len(range(phase, stop, plane.stride))]
            for spectra, plane, phase in zip(self.probes, PLANES, _phases(self.times), strict=True)
        ]

    def steps(self) -> list[Damage]:
        """Where the level changes too fast to follow."""
        log_power = np.pad(2 * np.log(self.levels), _STEP_REACH, mode="edge")
        stepping = runs(np.abs(log_power[2 * _STEP_REACH :] - log_power[: -2 * _STEP_REACH]) > _STEP)
        return [Damage(self.times[first] - 1, self.times[last - 1] + 1, STEP_CAUSE) for first, last in stepping]


def survey(series: Series, start: float, end: float, config: SignalConfig) -> Survey:
    """Survey the intact strain between two GPS times."""
    strain, scale = _prepared(series, start, end, config)
    rate, length = strain.sample_rate, segment_length(strain.sample_rate)
    step, bins = length // 2, segment_length(min(rate, config.sample_rate)) // 2 + 1
    segments = sliding_window_view(strain.samples[sample_index(strain, np.ceil(start)) :], length)[::step]
    count = len(segments)
    times = np.ceil(start) + np.arange(1, count + 1) * step / rate
    low, high = (round(edge * length / rate) for edge in full_band(rate, config))
    bands = min(max((high - low) // 2 // _LEVEL_BINS, 1), _LEVEL_BANDS)
    low += (high - low) % (2 * bands)
    power, log_levels = np.empty((count, bins), np.float32), np.empty((count, bands))
    parts: list[list[np.ndarray]] = [[] for _ in PLANES]
    phases = _phases(times)
    for row in range(0, count, 16):  # a few rows at a time stay in the processor's cache; every stride divides 16
        spectra = transform(segments[row : row + 16], hann(length))[:, :bins].astype(np.complex64, copy=False)
        part = power_of(spectra, power[row : row + 16])
        logs = np.log(part[:, low:high:2] + np.float32(TINY)).reshape(len(part), bands, -1)
        log_levels[row : row + 16] = np.einsum("sbk->sb", logs) / logs.shape[2]
        for kept, plane, phase in zip(parts, PLANES, phases, strict=True):
            kept.append(spectra[phase :: plane.stride, : plane.bins].copy())
    levels = _levels(log_levels)
    inverse = (1 / levels[:, None]).astype(np.float32)
    power *= inverse**2
    probes = [
        np.concatenate(kept) * inverse[phase :: plane.stride]
        for kept, plane, phase in zip(parts, PLANES, phases, strict=True)
    ]
    return Survey(strain, scale, times, power, probes, levels)


def _prepared(series: Series, start: float, end: float, config: SignalConfig) -> tuple[Series, float]:
    """The strain as `Survey` holds it, and its scale."""
    rate, times = series.sample_rate, halvings(series.sample_rate, config.sample_rate)
    first = sample_index(series, start)
    first += -(round(series.start % 1 * rate) + first) % 2**times  # which samples stay must not depend on the cut
    samples = series.samples[first : sample_index(series, end)]
    for _ in range(times):
        samples = halved(samples)
    samples, scale = standardised(samples)
    subtract_lines(samples, rate / 2**times, full_band(rate, config))
    return Series(series.start + first / rate, rate / 2**times, samples), float(scale)


def _phases(times: np.ndarray) -> list[int]:
    """The first segment that each of PLANES uses, on the GPS grid."""
    return [-round(times[0]) % plane.stride for plane in PLANES]


def _levels(log_power: np.ndarray) -> np.ndarray:
    """(S10): the amplitude (segments,) that most bands agree on, from their log power (segments, bands)."""
    usual = np.median(log_power, axis=0)
    shared = np.median(log_power - usual, axis=1) + usual.mean()
    # Repeating the ends lets the median follow a level that runs away there, as in a lock loss.
    padded = np.pad(shared, _LEVEL_REACH, mode="edge")
    return np.exp(np.median(sliding_window_view(padded, 2 * _LEVEL_REACH + 1), axis=1) / 2)


def sample_index(series: Series, time: float) -> int:
    """The sample nearest to a GPS time."""
    return round((time - series.start) * series.sample_rate)


def nearest_sample(series: Series, times: np.ndarray | float) -> np.ndarray:
    """The GPS times of the samples nearest to `times`."""
    return series.start + np.round((np.asarray(times) - series.start) * series.sample_rate) / series.sample_rate
