"""Whitened strain of any length, under one filter, and the way back to strain."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from glitchclust.base import fft, intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.signal.blocks import Block, Noise, measure_noise, needed_span
from glitchclust.signal.strain import usable
from glitchclust.signal.survey import nearest_sample, sample_index
from glitchclust.signal.whitening import (
    WINDOW_REACH,
    fft_lengths,
    filtered_spectrum,
    inverse_response,
    response,
)

MARGIN = 1.5  # seconds on each side that the filter reaches into, and over which strain fades out

_ROLL_OFF = 0.7, 0.82  # shares of the Nyquist frequency
_TOLERANCE = 1e-4  # of a fit under a constraint
_MOST_STEPS = 400
_LEAST_GAINS = 1e-5, 1e-2  # its filter is nowhere lower than at the foot of the band, within these bounds


@dataclass(frozen=True)
class LongWindow:
    """Its transforms span MARGIN more on each side."""

    noise: Noise
    block: Block
    start: float  # GPS time
    seconds: int
    valid: tuple[float, float]  # GPS times at which the strain can be whitened

    @property
    def band(self) -> tuple[float, float]:
        return self.block.whitener.band

    @cached_property
    def series(self) -> Series:
        """The whitened data; zero where they are not valid."""
        strain = self.block.survey.strain
        reach = WINDOW_REACH - WINDOW_SECONDS / 2
        first = sample_index(strain, self.start - MARGIN)
        low = max(sample_index(strain, self.valid[0] - reach), 0)
        intact = strain.samples[low : sample_index(strain, self.valid[1] + reach)]
        raw = excerpt(intact, first - low, self._lengths[0])
        spectrum = filtered_spectrum(raw, self._response, self._lengths)
        samples = self._middle(fft.irfft(spectrum, self._lengths[1])) * self._weights
        return Series(self.start, self.noise.config.sample_rate, samples.astype(float))

    def gain(self, frequency: np.ndarray) -> np.ndarray:
        """By which a waveform in strain is seen, relative to the usual gain from 30 to 500 Hz."""
        return np.interp(frequency, self._frequency, self._relative_response * self._passed, right=0)

    def whiten(self, strain: Series, *, is_waveform: bool = False) -> np.ndarray:
        """Other strain, of any rate and span, as `series` would hold it. A waveform has yet to pass the detector."""
        length = round(self._duration * strain.sample_rate)
        first, lag = self._place(strain)
        spectrum = fft.rfft(excerpt(strain.samples, first, length))[: len(self._response)]
        gain = self._response * self._passed if is_waveform else self._response
        gain = gain[: len(spectrum)] * self._delay(-lag, len(spectrum)) / self._unit(length)
        return self._middle(fft.irfft(spectrum * gain, self._lengths[1])) * self._weights

    def in_strain(self, samples: np.ndarray, reach: np.ndarray) -> Series:
        """(S13): the strain, on the grid of what was read, that whitens to these samples.

        It fades to zero at the ends of the segments `reach` (n, 2).
        """
        grid = self.noise.series
        length = round(self._duration * grid.sample_rate)
        first, lag = self._place(grid)
        margin = round(MARGIN * self.noise.config.sample_rate)
        levelled = excerpt(samples * self._levels, -margin, self._lengths[1])
        spectrum = fft.rfft(levelled)[: len(self._response)] * inverse_response(self.block.whitener, min(self._lengths))
        strain = fft.irfft(spectrum * self._delay(lag, len(spectrum)), length) * self._unit(length)
        part = Series(grid.start + first / grid.sample_rate, grid.sample_rate, strain)
        return replace(part, samples=strain * taper_within(part, reach.clip(part.start, part.end), MARGIN))

    def nearest_outside(self, strain: Series, protected: np.ndarray) -> Series:
        """The strain that differs least from this once whitened, and is zero where this is and in the segments (n, 2).

        Merely fading strain out would spread its loud low frequencies over the band. Each step of the conjugate
        gradients lowers the whitened difference, so the result is never worse than no strain at all.
        """
        from scipy.sparse.linalg import LinearOperator, cg

        count = len(strain.samples)
        times = strain.start + np.arange(count) / strain.sample_rate
        is_free = (strain.samples != 0) & ~intervals.contains(protected + [0, 0.5 / strain.sample_rate], times)
        length = fft.next_fast_len(count + round(MARGIN * strain.sample_rate), real=True)
        # Beyond the band the filter is blind, but the strain must stay small there too.
        frequency = fft.rfftfreq(length, 1 / strain.sample_rate).clip(self.band[0] + 1, self.band[1] - 2)
        gain = np.abs(np.interp(frequency, self._frequency, self._relative_response))
        weight = np.maximum(gain, np.clip(gain[0], *_LEAST_GAINS)) ** 2

        def filtered(samples: np.ndarray, factor: np.ndarray) -> np.ndarray:
            return fft.irfft(fft.rfft(samples, length) * factor, length)[:count] * is_free

        normal = LinearOperator((count, count), lambda samples: filtered(samples, weight), dtype=float)
        inverse = LinearOperator((count, count), lambda samples: filtered(samples, 1 / weight), dtype=float)
        scale = np.abs(strain.samples).max() or 1
        wanted = filtered(strain.samples / scale, weight)
        return replace(strain, samples=scale * cg(normal, wanted, rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=inverse)[0])

    @cached_property
    def _lengths(self) -> tuple[int, int]:
        """At the rate of the survey, and at that of the analysis."""
        rates = self.block.survey.strain.sample_rate, self.noise.config.sample_rate
        return fft_lengths(self.seconds + 2 * MARGIN, *rates)

    @property
    def _duration(self) -> float:
        return self._lengths[1] / self.noise.config.sample_rate

    @cached_property
    def _frequency(self) -> np.ndarray:
        return np.arange(len(self._response)) / self._duration

    @cached_property
    def _response(self) -> np.ndarray:
        return response(self.block.whitener, min(self._lengths))

    @cached_property
    def _relative_response(self) -> np.ndarray:
        usual = np.median(self._response[(self._frequency > 30) & (self._frequency < 500)][::8])
        return self._response / max(usual, 1e-3 * self._response.max())

    @cached_property
    def _passed(self) -> np.ndarray:
        """Recorded strain is filtered out near its Nyquist frequency, where the whitening therefore has a huge gain."""
        return np.interp(self._frequency / (self.noise.series.sample_rate / 2), _ROLL_OFF, [1, 0])

    @cached_property
    def _times(self) -> np.ndarray:
        rate = self.noise.config.sample_rate
        return self.start + np.arange(self.seconds * rate) / rate

    @cached_property
    def _levels(self) -> np.ndarray:
        return self.block.survey.level(self._times)

    @cached_property
    def _weights(self) -> np.ndarray:
        return ((self._times >= self.valid[0]) & (self._times < self.valid[1])) / self._levels

    def _middle(self, samples: np.ndarray) -> np.ndarray:
        return samples[round(MARGIN * self.noise.config.sample_rate) :][: len(self._times)]

    def _place(self, grid: Series) -> tuple[int, float]:
        """The sample of a series at which the transforms begin, and the seconds by which it is too early."""
        first = sample_index(grid, self.start - MARGIN)
        return first, self.start - grid.start - MARGIN - first / grid.sample_rate

    def _delay(self, seconds: float, bins: int) -> np.ndarray | float:
        return 1.0 if abs(seconds) < 1e-6 else np.exp(-2j * np.pi * self._frequency[:bins] * seconds)

    def _unit(self, length: int) -> float:
        """Between the transforms of whitened samples and of so many samples of strain."""
        survey_length, analysis_length = self._lengths
        return self.block.survey.scale * length / (survey_length * analysis_length) ** 0.5


def block_at(noise: Noise, time: float) -> Block | None:
    slack = 1 / noise.series.sample_rate  # a window's centre is rounded to a sample
    return next((block for block in noise.blocks if block.start - slack <= time <= block.end + slack), None)


def long_window(noise: Noise, start: float, end: float, time: float) -> LongWindow:
    """Whole seconds from about `start` to `end`, with the filter of a GPS `time` at which the noise was measured.

    It ends where the intact strain around that time does.
    """
    if (block := block_at(noise, time)) is None:
        raise GlitchclustError(f"the strain at GPS {time:.3f} cannot be whitened")
    strain = block.survey.strain
    around = intervals.intersect(usable(noise.damage), [strain.start + WINDOW_REACH, strain.end - WINDOW_REACH])
    around = around[(around[:, 0] < block.end) & (around[:, 1] > block.start)]
    valid = around.min(initial=block.start) - WINDOW_SECONDS / 2, around.max(initial=block.end) + WINDOW_SECONDS / 2
    seconds = int(np.ceil(end - start - 1e-3))
    first = float(nearest_sample(strain, (start + end - seconds) / 2 - MARGIN))
    return LongWindow(noise, block, first + MARGIN, seconds, valid)


def read_window(source: StrainSource, start: float, end: float, time: float, config: SignalConfig) -> LongWindow:
    """`long_window`, with the reading and the noise."""
    first, last = needed_span(min(start, time), max(end, time))
    times = np.append(np.arange(start, end, WINDOW_SECONDS), time)
    return long_window(measure_noise(source.read(first - 1, last + 1), times, config), start, end, time)


def excerpt(samples: np.ndarray, first: int, length: int) -> np.ndarray:
    """So many samples from `first` on, with zeros beyond the ends."""
    part = np.zeros(length, samples.dtype)
    low, high = (min(max(edge, 0), len(samples)) for edge in (first, first + length))
    part[low - first : high - first] = samples[low:high]
    return part


def taper_within(series: Series, segments: np.ndarray, ramp: float) -> np.ndarray:
    """Weights of the samples: 0 outside the disjoint segments (n, 2), and rising smoothly within, over `ramp` s."""
    weights = np.zeros(len(series.samples))
    rise = _rise(round(ramp * series.sample_rate))
    touching = segments[(segments[:, 1] > series.start) & (segments[:, 0] < series.end)]
    edges = np.rint((touching - series.start) * series.sample_rate).clip(-len(rise), len(weights) + len(rise))
    for first, stop in edges.astype(int).tolist():
        own = np.ones(stop - first)
        own[: len(rise)] *= rise[: len(own)]
        own[::-1][: len(rise)] *= rise[: len(own)]
        weights += excerpt(own, -first, len(weights))
    return weights


@lru_cache(8)
def _rise(length: int) -> np.ndarray:
    """From 0 to 1, so smoothly that strain's loud low frequencies hardly leak into the rest."""
    progress = np.arange(length) / length
    return progress - np.sin(2 * np.pi * progress) / (2 * np.pi)
