"""The families of `unseen` have guided no choice in the method; `repeats` and `loops` have."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from glitchclust.base.records import NOISE
from glitchclust.simulate.family import Companion, Family, false_trigger
from glitchclust.simulate.shapes import TIME, band_noise, between, bump, carrier, decay, pulse, unit


def footfall(rng: Generator) -> np.ndarray:
    return decay(between(rng, 0.03, 0.07), -0.02) * carrier(rng, between(rng, 30, 42))


def footsteps(rng: Generator, shape: np.ndarray) -> list[Companion]:
    pace = rng.uniform(0.45, 0.7)
    return [Companion(pace * step, rng.uniform(0.3, 0.9), footfall(rng)) for step in range(1, rng.integers(1, 5))]


def spark(rng: Generator) -> np.ndarray:
    return pulse(between(rng, 150, 320), between(rng, 1.5, 4), phase=rng.normal(0.8, 0.5))


def creak(rng: Generator) -> np.ndarray:
    """A joint that slips in jerks."""
    jerks = np.cos(np.pi * between(rng, 25, 40) * TIME) ** 8
    return bump(between(rng, 0.06, 0.15)) * jerks * band_noise(rng, between(rng, 380, 520), 50)


def groan(rng: Generator) -> np.ndarray:
    width = between(rng, 0.2, 0.35)
    return bump(width) * carrier(rng, between(rng, 75, 100) * (1 - rng.uniform(0.04, 0.1) * TIME / width))


def slam(rng: Generator) -> np.ndarray:
    return unit(pulse(between(rng, 45, 70), 2)) + unit(decay(0.04) * band_noise(rng, 90, 30)) * rng.uniform(0.2, 0.6)


def ping(rng: Generator) -> np.ndarray:
    return decay(between(rng, 0.01, 0.025)) * carrier(rng, between(rng, 1300, 1650))


def _repeating(number: int) -> Callable[[Generator], np.ndarray]:
    """Always the same few wavelets."""
    rng = np.random.default_rng(number)
    pitch = between(rng, 40, 1000)
    wavelets = (
        rng.uniform(0.4, 1) * unit(pulse(pitch * between(rng, 0.6, 1.6), between(rng, 3, 60), at, rng.uniform(0, 7)))
        for at in rng.normal(0, 2 / pitch, 3)
    )
    shape = sum(wavelets, np.zeros(len(TIME)))
    return lambda _: shape


def _wandering(pitch: float, swing: float, rate: float) -> Callable[[Generator], np.ndarray]:
    """A line whose pitch swings with any phase, so that its members form a loop."""
    return lambda rng: bump(0.25 / rate) * carrier(rng, pitch * (1 + swing * carrier(rng, rate)))


UNSEEN = {
    "unseen": {
        "footsteps": Family(28, footfall, company=footsteps),
        "spark": Family(25, spark),
        "creak": Family(15, creak),
        "groan": Family(12, groan),
        "slam": Family(10, slam, snr=lambda rng: between(rng, 60, 600)),
        "ping": Family(2, ping),
        NOISE: Family(5, false_trigger),
    },
    "repeats": {f"waveform_{number}": Family(1, _repeating(number)) for number in range(36)},
    "loops": {
        "low": Family(1, _wandering(90, 0.2, 1.5)),
        "high": Family(1, _wandering(900, 0.06, 3)),
        "spark": Family(1, spark),
    },
}
