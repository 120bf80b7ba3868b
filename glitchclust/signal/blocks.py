"""Strain as blocks of steady noise, each with its own whitening filter.

Blocks and periodograms lie on a grid of GPS seconds, so that the whitened data does not depend on how the
caller cut the strain.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import Damage, find_damage, intact, runs
from glitchclust.signal.lines import subtract_lines
from glitchclust.signal.noise import SEGMENT_SECONDS, TINY, noise_spectrum
from glitchclust.signal.periodogram import spectrogram, standardised
from glitchclust.signal.whitening import WINDOW_REACH, Whitener, design, full_band, segment_length

BLOCK_SECONDS = 32
SHORTEST_SECONDS = 6  # of intact data that give a noise spectrum

_NOISE_MARGIN = 16  # seconds on each side of a block that also enter its spectrum
_LEVEL_REACH = 7  # segments on each side in the running median of the level
_STEP_REACH = 2  # segments on each side over which a step in the level is measured
_STEP = np.log(2)
CONTEXT = _NOISE_MARGIN + _LEVEL_REACH + _STEP_REACH + SEGMENT_SECONDS  # seconds that a block depends on, each side


@dataclass(frozen=True)
class Survey:
    """Intact strain and its periodograms."""

    strain: Series  # in units of `scale`, without its steady lines
    scale: float
    times: np.ndarray  # (n,) GPS time of the middle of each segment
    power: np.ndarray  # (n, bins) float32, divided by the square of the level
    levels: np.ndarray  # (n,) amplitude of the noise

    def level(self, times: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(times, self.times, self.levels), np.float32)


@dataclass(frozen=True)
class Block:
    """The GPS times from `start` to `end`, around each of which a window can be whitened."""

    start: float
    end: float
    whitener: Whitener  # for noise of level one
    survey: Survey

    def excerpt(self, time: float, lead: int, length: int) -> np.ndarray:
        """Samples (length,) from `lead` before the one nearest to `time`; zero where no window of the block reaches."""
        strain = self.survey.strain
        first = sample_index(strain, time) - lead
        low = max(first, sample_index(strain, self.start - WINDOW_REACH), 0)
        high = min(first + length, sample_index(strain, self.end + WINDOW_REACH), len(strain.samples))
        samples = np.zeros(length, strain.samples.dtype)
        samples[low - first : high - first] = strain.samples[low:high]
        return samples


def noise_blocks(series: Series, times: np.ndarray, config: SignalConfig) -> tuple[list[Block], list[Damage]]:
    """The blocks in those cells of the GPS grid that hold `times`, in order, and the damage that bounds them."""
    damage = find_damage(series)
    blocks: list[Block] = []
    for start, end in long_enough(intact(damage)):
        cells = np.unique(times[(times >= start) & (times < end)] // BLOCK_SECONDS) * BLOCK_SECONDS
        for group in _neighbours(cells):
            first, last = max(start, group[0] - CONTEXT), min(end, group[-1] + BLOCK_SECONDS + CONTEXT)
            survey = _survey(series, first, last, config)
            steps = _level_steps(survey)
            damage += steps
            bounds = [Damage(-np.inf, first, ""), Damage(last, np.inf, "")]
            for steady in long_enough(intact(steps + bounds)):
                blocks += _blocks(survey, steady, group, config)
    return blocks, damage


def long_enough(segments: np.ndarray) -> np.ndarray:
    """Those segments (n, 2) that give a noise spectrum."""
    return segments[segments[:, 1] - segments[:, 0] >= SHORTEST_SECONDS]


def _neighbours(cells: np.ndarray) -> list[np.ndarray]:
    """Cells in groups whose contexts overlap."""
    apart = np.flatnonzero(np.diff(cells) > BLOCK_SECONDS + 2 * CONTEXT) + 1
    return np.split(cells, apart) if len(cells) else []


def _survey(series: Series, start: float, end: float, config: SignalConfig) -> Survey:
    """(S10): the periodograms between two GPS times, and the running median of their broadband level."""
    rate, length = series.sample_rate, segment_length(series.sample_rate)
    step = length // 2
    first, band = sample_index(series, start), full_band(rate, config)
    samples, scale = standardised(series.samples[first : sample_index(series, end)])
    subtract_lines(samples, rate, band)
    strain = Series(series.start + first / rate, rate, samples)
    samples = samples[sample_index(strain, np.ceil(start)) :]
    count = len(samples) // step - 1
    low, high = (round(edge * length / rate) for edge in band)
    power, log_level = np.empty((count, step + 1), np.float32), np.empty(count)
    for row in range(0, count, 16):  # a few rows at a time stay in the processor's cache
        part = power[row : row + 16]
        part[:] = spectrogram(samples[row * step : (row + 17) * step], length, step)
        log_level[row : row + 16] = np.log(part[:, low:high:2] + np.float32(TINY)).mean(axis=1)
    # Repeating the ends lets the median follow a level that runs away there, as in a lock loss.
    padded = np.pad(log_level, _LEVEL_REACH, mode="edge")
    level = np.exp(np.median(sliding_window_view(padded, 2 * _LEVEL_REACH + 1), axis=1))
    power *= (1 / level[:, None]).astype(np.float32)
    times = np.ceil(start) + np.arange(1, count + 1) * step / rate
    return Survey(strain, float(scale), times, power, np.sqrt(level))


def _level_steps(survey: Survey) -> list[Damage]:
    log_power = np.pad(2 * np.log(survey.levels), _STEP_REACH, mode="edge")
    stepping = runs(np.abs(log_power[2 * _STEP_REACH :] - log_power[: -2 * _STEP_REACH]) > _STEP)
    cause = "a step in the noise level (such as a lock loss)"
    return [Damage(survey.times[first] - 1, survey.times[last - 1] + 1, cause) for first, last in stepping]


def _blocks(survey: Survey, steady: np.ndarray, cells: np.ndarray, config: SignalConfig) -> Iterator[Block]:
    """A block for each cell, as far as it lies in the `steady` segment."""
    for cell in cells:
        start, end = max(cell, steady[0] + WINDOW_REACH), min(cell + BLOCK_SECONDS, steady[1] - WINDOW_REACH)
        if start >= end:
            continue
        span = np.clip([cell - _NOISE_MARGIN, cell + BLOCK_SECONDS + _NOISE_MARGIN], *steady)
        # Half a second of slack keeps rounding from deciding which segments lie within the span.
        rows = slice(*np.searchsorted(survey.times, span + np.array([1, -1]) * (SEGMENT_SECONDS / 2 - 0.5)))
        noise = noise_spectrum(survey.power[rows], 1 / SEGMENT_SECONDS)
        whitener = design(noise, survey.strain.sample_rate, survey.strain.samples.dtype, config)
        yield Block(start, end, whitener, survey)


def sample_index(series: Series, time: float) -> int:
    """The sample nearest to a GPS time."""
    return round((time - series.start) * series.sample_rate)


def nearest_sample(series: Series, times: np.ndarray | float) -> np.ndarray:
    """The GPS times of the samples nearest to `times`."""
    return series.start + np.round((np.asarray(times) - series.start) * series.sample_rate) / series.sample_rate
