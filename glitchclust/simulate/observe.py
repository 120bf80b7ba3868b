"""Glitches in noise, as whitened snippets or as raw strain. One seed gives the same glitches in both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import fft

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import Series
from glitchclust.simulate.family import Family
from glitchclust.simulate.loudness import draw_snr, loudest_tile_snr
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE, NoiseCurve
from glitchclust.simulate.shapes import EDGE_TAPER, FREQUENCY, SAMPLES, USUAL_ASD

MAX_COUNT = 1_000_000
FIRST_GPS_TIME = 1_400_000_000
GLITCHES_PER_SEGMENT = 64
# All in seconds.
MEAN_SPACING, MIN_SPACING = 10, 4
MARGIN = 8  # free of glitches at each end of a segment
GAP = 16  # between segments
MAX_TRIGGER_ERROR = 0.02

_HIGH_PASS = 1 - np.exp(-((FREQUENCY / 12) ** 6))  # what a detector cannot see must not count as SNR


@dataclass(frozen=True)
class Segment:
    """One stretch of observation, before noise is added."""

    start: int
    duration: int
    waveforms: np.ndarray  # (n, SAMPLES) float32 in units of the whitened noise; the trigger is the middle sample
    truth: pd.DataFrame  # gps_time of the trigger, label, snr
    noise_seed: int

    def snippets(self) -> np.ndarray:
        """Whitened cut-outs (n, SAMPLES) with unit noise."""
        return self.waveforms + np.random.default_rng(self.noise_seed).standard_normal(self.waveforms.shape, np.float32)

    def strain(self, noise: NoiseCurve) -> Series:
        white = np.random.default_rng(self.noise_seed).standard_normal(self.duration * SAMPLE_RATE, np.float32)
        for time, waveform in zip(self.truth["gps_time"], self.waveforms, strict=True):
            first = round((time - self.start) * SAMPLE_RATE) - SAMPLES // 2
            white[first : first + SAMPLES] += waveform
        return Series(self.start, SAMPLE_RATE, noise.colour(white))


def simulate_snippets(
    families: Mapping[str, Family], count: int, seed: int, noise: NoiseCurve = USUAL_NOISE
) -> tuple[np.ndarray, pd.DataFrame]:
    """Whitened snippets (count, 8192) at 4096 Hz with unit noise, and their truth: gps_time, label, snr."""
    segments = simulate_segments(families, count, seed, noise)
    samples, truths = zip(*((segment.snippets(), segment.truth) for segment in segments), strict=True)
    return np.concatenate(samples), pd.concat(truths, ignore_index=True)


def simulate_strain(
    families: Mapping[str, Family], count: int, seed: int, noise: NoiseCurve = USUAL_NOISE
) -> Iterator[tuple[Series, pd.DataFrame]]:
    """Raw float32 strain and its truth, a segment at a time."""
    return ((segment.strain(noise), segment.truth) for segment in simulate_segments(families, count, seed, noise))


def simulate_segments(
    families: Mapping[str, Family], count: int, seed: int, noise: NoiseCurve = USUAL_NOISE
) -> Iterator[Segment]:
    """Check the request at once, and draw the segments as they are asked for.

    A family keeps its shape in strain, so another noise curve changes how it looks once whitened.
    """
    if not 1 <= count <= MAX_COUNT:
        raise GlitchclustError(f"the number of glitches must be from 1 to {MAX_COUNT:,}, not {count:,}")
    if seed < 0:
        raise GlitchclustError(f"the seed must not be negative, not {seed}")
    rng = np.random.default_rng(seed)
    response = _HIGH_PASS * USUAL_ASD / noise.asd(FREQUENCY)
    period = _duration(GLITCHES_PER_SEGMENT) + GAP
    return (
        _segment(rng, families, min(GLITCHES_PER_SEGMENT, count - done), FIRST_GPS_TIME + index * period, response)
        for index, done in enumerate(range(0, count, GLITCHES_PER_SEGMENT))
    )


def _duration(count: int) -> int:
    return count * MEAN_SPACING + 2 * MARGIN


def _segment(rng: Generator, families: Mapping[str, Family], count: int, start: int, response: np.ndarray) -> Segment:
    shares = np.array([family.share for family in families.values()])
    labels = rng.choice(list(families), count, p=shares / shares.sum())
    waveforms, snrs = zip(*(_glitch(rng, families[label], response) for label in labels), strict=True)
    truth = pd.DataFrame({"gps_time": start + _arrivals(rng, count), "label": labels, "snr": snrs})
    return Segment(start, _duration(count), np.array(waveforms, np.float32), truth, int(rng.integers(2**63)))


def _arrivals(rng: Generator, count: int) -> np.ndarray:
    """Seconds into a segment: at random, so that no family seems periodic, yet never overlapping."""
    slack = np.sort(rng.uniform(0, count * (MEAN_SPACING - MIN_SPACING), count))
    # A 64th of a second falls on a sample and is exact in six decimals.
    return MARGIN + MIN_SPACING * np.arange(count) + np.round(64 * slack) / 64


def _glitch(rng: Generator, family: Family, response: np.ndarray) -> tuple[np.ndarray, float]:
    """One member's whitened waveform and its tile SNR."""
    shape = family.shape(rng)
    if not shape.any():
        return shape, 0.0
    delay = rng.uniform(-MAX_TRIGGER_ERROR, MAX_TRIGGER_ERROR)
    spectrum = fft.rfft(shape * EDGE_TAPER) * response * np.exp(-2j * np.pi * delay * FREQUENCY)
    snr = draw_snr(rng)
    return fft.irfft(spectrum) * (rng.choice([-1, 1]) * snr / loudest_tile_snr(spectrum)), snr
