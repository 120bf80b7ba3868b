"""Families beyond those of glitchclust.simulate. They have guided the clustering; the set `unseen` has not."""

import numpy as np
from numpy.random import Generator

from glitchclust.base.records import NOISE
from glitchclust.simulate.family import Family, false_trigger
from glitchclust.simulate.shapes import TIME, band_noise, between, bump, carrier, decay, pulse, unit


def low_blip(rng: Generator) -> np.ndarray:
    return pulse(between(rng, 28, 48), between(rng, 3, 7), phase=rng.normal(0.4, 0.4))


def tick(rng: Generator) -> np.ndarray:
    """A slip of a few samples in the digital system."""
    return pulse(between(rng, 450, 800), between(rng, 1, 2), phase=rng.normal(1.5, 0.2))


def thunder(rng: Generator) -> np.ndarray:
    return decay(between(rng, 0.15, 0.35), -0.1) * band_noise(rng, between(rng, 55, 90), between(rng, 10, 18))


def peck(rng: Generator) -> np.ndarray:
    """A knock on a pipe, which rings in two modes."""
    frequency = between(rng, 90, 125)
    ring = carrier(rng, frequency) + rng.uniform(0.6, 1) * carrier(rng, 2.7 * frequency)
    return decay(between(rng, 0.02, 0.045), -0.005) * ring


def spin_down(rng: Generator) -> np.ndarray:
    """A fan that loses speed."""
    width = between(rng, 0.1, 0.2)
    return bump(width) * carrier(rng, between(rng, 200, 320) * np.exp(-rng.uniform(0.15, 0.3) * np.tanh(TIME / width)))


def chatter(rng: Generator) -> np.ndarray:
    """A relay that closes three to six times."""
    places, frequency = np.cumsum(rng.uniform(0.01, 0.025, rng.integers(3, 7))), between(rng, 900, 1250)
    return np.sum([rng.uniform(0.6, 1) * pulse(frequency, 15, at) for at in places - places.mean()], axis=0)


def drumhead(rng: Generator) -> np.ndarray:
    return decay(between(rng, 0.1, 0.25), -0.05) * carrier(rng, between(rng, 1750, 1800))


def _gust(rng: Generator, direction: int) -> np.ndarray:
    return (decay(between(rng, 0.05, 0.08), -0.02) * carrier(rng, between(rng, 130, 160)))[::direction]


def _triplet(rng: Generator, middle: int) -> np.ndarray:
    frequency, gap = between(rng, 290, 330), between(rng, 0.0145, 0.0155)
    return pulse(frequency, 2, -gap) + middle * pulse(frequency, 2) + pulse(frequency, 2, gap)


def _note(rng: Generator, overtone: float) -> np.ndarray:
    frequency, envelope = between(rng, 40, 50), bump(between(rng, 0.05, 0.08))
    return unit(envelope * carrier(rng, frequency)) + overtone * unit(envelope * carrier(rng, 2 * frequency))


def _squeak(rng: Generator, slope: float) -> np.ndarray:
    width = between(rng, 0.008, 0.012)
    return bump(width) * carrier(rng, between(rng, 800, 950) * (1 + slope * np.tanh(TIME / width / 2)))


HELD_OUT = {
    "held_out": {
        "low_blip": Family(28, low_blip),
        "thunder": Family(22, thunder),
        "tick": Family(17, tick),
        "peck": Family(13, peck),
        "spin_down": Family(9, spin_down),
        "chatter": Family(5, chatter),
        "drumhead": Family(1, drumhead),
        NOISE: Family(5, false_trigger),
    },
    "held_out_pairs": {
        "fading_gust": Family(1, lambda rng: _gust(rng, 1)),
        "swelling_gust": Family(1, lambda rng: _gust(rng, -1)),
        "even_triplet": Family(1, lambda rng: _triplet(rng, 1)),
        "alternating_triplet": Family(1, lambda rng: _triplet(rng, -1)),
        "pure_note": Family(1, lambda rng: _note(rng, 0)),
        "reedy_note": Family(1, lambda rng: _note(rng, 0.8)),
        "rising_squeak": Family(1, lambda rng: _squeak(rng, 0.2)),
        "falling_squeak": Family(1, lambda rng: _squeak(rng, -0.2)),
    },
}
