"""Strain as blocks of steady noise, each with its own whitening filter.

Blocks and periodograms lie on a grid of GPS seconds, so that the whitened data does not depend on how the
caller cut the strain.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import Damage, find_damage, intact
from glitchclust.signal.noise import SEGMENT_SECONDS, noise_spectrum
from glitchclust.signal.noise_floor import noise_between_glitches
from glitchclust.signal.survey import LEVEL_CONTEXT, Survey, sample_index, survey
from glitchclust.signal.whitening import WINDOW_REACH, Whitener, design

BLOCK_SECONDS = 32
SHORTEST_SECONDS = 6  # of intact data that give a noise spectrum

_NOISE_MARGIN = 16  # seconds on each side of a block that also enter its spectrum
CONTEXT = _NOISE_MARGIN + LEVEL_CONTEXT  # seconds that a block depends on, on each side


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


@dataclass(frozen=True)
class Noise:
    """All that is needed to whiten some cells of a series."""

    series: Series
    blocks: list[Block]  # in order
    damage: list[Damage]  # that bounds them
    config: SignalConfig


def needed_span(first: float, last: float) -> tuple[float, float]:
    """The strain that the blocks from one GPS time to another depend on."""
    return first // BLOCK_SECONDS * BLOCK_SECONDS - CONTEXT, (last // BLOCK_SECONDS + 1) * BLOCK_SECONDS + CONTEXT


def measure_noise(series: Series, times: np.ndarray, config: SignalConfig) -> Noise:
    """The noise in those cells of the GPS grid that hold `times`."""
    damage = find_damage(series)
    blocks: list[Block] = []
    for start, end in long_enough(intact(damage)):
        cells = np.unique(times[(times >= start) & (times < end)] // BLOCK_SECONDS) * BLOCK_SECONDS
        for group in _neighbours(cells):
            first, last = np.clip(needed_span(group[0], group[-1]), start, end)
            surveyed = survey(series, first, last, config)
            steps = surveyed.steps()
            damage += steps
            bounds = [Damage(-np.inf, first, ""), Damage(last, np.inf, "")]
            for steady in long_enough(intact(steps + bounds)):
                blocks += _blocks(surveyed, steady, group, config)
    return Noise(series, blocks, damage, config)


def long_enough(segments: np.ndarray) -> np.ndarray:
    """Those segments (n, 2) that give a noise spectrum."""
    return segments[segments[:, 1] - segments[:, 0] >= SHORTEST_SECONDS]


def _neighbours(cells: np.ndarray) -> list[np.ndarray]:
    """Cells in groups whose contexts overlap."""
    apart = np.flatnonzero(np.diff(cells) > BLOCK_SECONDS + 2 * CONTEXT) + 1
    return np.split(cells, apart) if len(cells) else []


def _blocks(survey: Survey, steady: np.ndarray, cells: np.ndarray, config: SignalConfig) -> Iterator[Block]:
    """A block for each cell, as far as it lies in the `steady` segment."""
    for cell in cells:
        start, end = max(cell, steady[0] + WINDOW_REACH), min(cell + BLOCK_SECONDS, steady[1] - WINDOW_REACH)
        if start >= end:
            continue
        span = np.clip([cell - _NOISE_MARGIN, cell + BLOCK_SECONDS + _NOISE_MARGIN], *steady)
        # Half a second of slack keeps rounding from deciding which segments lie within the span.
        first, stop = np.searchsorted(survey.times, span + np.array([1, -1]) * (SEGMENT_SECONDS / 2 - 0.5))
        noise, floor = noise_spectrum(survey.power[first:stop], 1 / SEGMENT_SECONDS)
        noise = noise_between_glitches(
            noise, floor, survey.probes_of(first, stop), config.low_frequency * SEGMENT_SECONDS
        )
        rate = min(survey.strain.sample_rate, config.sample_rate)
        yield Block(start, end, design(noise, rate, survey.strain.samples.dtype, config), survey)
