"""Glitches in noise, as whitened snippets or as raw strain. One seed gives the same glitches in both."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from glitchclust.base import fft
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.simulate.family import Companion, Family
from glitchclust.simulate.loudness import loudest_tile_snr
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE, NoiseCurve
from glitchclust.simulate.shapes import EDGE_TAPER, FREQUENCY, SAMPLES, USUAL_ASD

MAX_COUNT = 1_000_000
FIRST_GPS_TIME = 1_400_000_000
GLITCHES_PER_SEGMENT = 64
# All in seconds.
MEAN_SPACING, MIN_SPACING = 10, 4
MARGIN = 8  # free of glitches at each end of a segment
ROOM = 1  # further quiet on each side of a glitch with company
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
    extras: list[tuple[float, np.ndarray]]  # GPS time and waveform of each transient that has no trigger

    def snippets(self) -> np.ndarray:
        """Whitened cut-outs (n, SAMPLES) with unit noise."""
        white = self.waveforms + np.random.default_rng(self.noise_seed).standard_normal(
            self.waveforms.shape, np.float32
        )
        times = self.truth["gps_time"].to_numpy()
        for time, waveform in self.extras:
            for row in np.flatnonzero(np.abs(times - time) < WINDOW_SECONDS):
                _add(white[row], waveform, time - times[row] + WINDOW_SECONDS / 2)
        return white

    def strain(self, noise: NoiseCurve) -> Series:
        white = np.random.default_rng(self.noise_seed).standard_normal(self.duration * SAMPLE_RATE, np.float32)
        for time, waveform in *zip(self.truth["gps_time"], self.waveforms, strict=True), *self.extras:
            _add(white, waveform, time - self.start)
        return Series(self.start, SAMPLE_RATE, noise.colour(white))


def _add(samples: np.ndarray, waveform: np.ndarray, seconds: float) -> None:
    """Add as much of a waveform as fits, with its middle this long after the first sample."""
    first = round(seconds * SAMPLE_RATE) - SAMPLES // 2
    part = samples[max(first, 0) : max(first + SAMPLES, 0)]
    part += waveform[max(-first, 0) :][: len(part)]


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
    return _segments(np.random.default_rng(seed), families, count, _HIGH_PASS * USUAL_ASD / noise.asd(FREQUENCY))


def _segments(rng: Generator, families: Mapping[str, Family], count: int, response: np.ndarray) -> Iterator[Segment]:
    start = FIRST_GPS_TIME
    for done in range(0, count, GLITCHES_PER_SEGMENT):
        segment = _segment(rng, families, min(GLITCHES_PER_SEGMENT, count - done), start, response)
        start += segment.duration + GAP
        yield segment


def _segment(rng: Generator, families: Mapping[str, Family], count: int, start: int, response: np.ndarray) -> Segment:
    shares = np.array([family.share * family.triggers for family in families.values()])
    labels = rng.choice(list(families), count, p=shares / shares.sum())
    shapes, waveforms, snrs = zip(*(_glitch(rng, families[label], response) for label in labels), strict=True)
    (aside,) = rng.spawn(1)  # a set keeps its glitches when a family is given company
    companies = [
        draw(aside, shape) if (draw := families[label].company) else []
        for label, shape in zip(labels, shapes, strict=True)
    ]
    before, after = np.array([_room(company) for company in companies]).T
    times = start + _arrivals(rng, count) + np.cumsum(before + after) - after
    duration = count * MEAN_SPACING + 2 * MARGIN + int(np.sum(before + after))
    extras = [
        (time + other.delay, _waveform(_spectrum(other.shape, response), aside.choice([-1, 1]) * snr * other.loudness))
        for time, snr, company in zip(times, snrs, companies, strict=True)
        for other in company
    ]
    for family in (family for family in families.values() if not family.triggers):
        # Some segments are calm and some are not.
        number = aside.poisson(aside.exponential(count * family.share / shares.sum()))
        extras += [
            (time, _glitch(aside, family, response)[1]) for time in start + aside.uniform(1, duration - 1, number)
        ]
    truth = pd.DataFrame({"gps_time": times, "label": labels, "snr": snrs})
    return Segment(start, duration, np.array(waveforms, np.float32), truth, int(rng.integers(2**63)), extras)


def _room(company: list[Companion]) -> np.ndarray:
    """The whole seconds (2,) that a glitch's company takes before it and after it."""
    delays = [0, *(other.delay for other in company)]
    return np.ceil([-min(delays), max(delays)]) + ROOM * bool(company)


def _arrivals(rng: Generator, count: int) -> np.ndarray:
    """Seconds into a segment: at random, so that no family seems periodic, yet never overlapping."""
    slack = np.sort(rng.uniform(0, count * (MEAN_SPACING - MIN_SPACING), count))
    # A 64th of a second falls on a sample and is exact in six decimals.
    return MARGIN + MIN_SPACING * np.arange(count) + np.round(64 * slack) / 64


def _glitch(rng: Generator, family: Family, response: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """One member's shape, its whitened waveform and its tile SNR."""
    shape = family.shape(rng)
    if not shape.any():
        return shape, shape, 0.0
    delay, snr = rng.uniform(-MAX_TRIGGER_ERROR, MAX_TRIGGER_ERROR), family.snr(rng)
    spectrum = _spectrum(shape, response) * np.exp(-2j * np.pi * delay * FREQUENCY)
    return shape, _waveform(spectrum, rng.choice([-1, 1]) * snr), snr


def _spectrum(shape: np.ndarray, response: np.ndarray) -> np.ndarray:
    return fft.rfft(shape * EDGE_TAPER) * response


def _waveform(spectrum: np.ndarray, signed_snr: float) -> np.ndarray:
    return fft.irfft(spectrum) * (signed_snr / loudest_tile_snr(spectrum))
