"""Sets that each hold one of the difficulties of real detectors."""

from functools import partial

import numpy as np
from numpy.random import Generator

from glitchclust.simulate.company import echo, side_pulses, train
from glitchclust.simulate.families import air_compressor, blip, scratchy, whistle
from glitchclust.simulate.family import Family
from glitchclust.simulate.loudness import snr_range
from glitchclust.simulate.oddities import light_modulation, saturation
from glitchclust.simulate.shapes import TIME, band_noise, between, bump, carrier, decay, pulse


def _arch(rng: Generator, top: float, half_width: float) -> np.ndarray:
    """One swing of a scattering surface. The seismic wall hides all but its top."""
    height = np.maximum(1 - np.square(TIME / half_width), 0)
    return height**2 * carrier(rng, top * height)


def slow_arch(rng: Generator) -> np.ndarray:
    return _arch(rng, between(rng, 19, 33), between(rng, 0.7, 1.0))


def fast_arch(rng: Generator) -> np.ndarray:
    return _arch(rng, between(rng, 34, 48), between(rng, 0.13, 0.2))


def tomte(rng: Generator) -> np.ndarray:
    return pulse(between(rng, 36, 52), between(rng, 2.2, 3.5), phase=rng.normal(0, 0.25))


def rumble(rng: Generator) -> np.ndarray:
    return bump(between(rng, 0.08, 0.4)) * band_noise(rng, between(rng, 15, 45), 3)


def _ring(rng: Generator, frequency: float) -> np.ndarray:
    return decay(between(rng, 0.06, 0.14), -0.02) * carrier(rng, frequency * rng.normal(1, 0.001))


def _broad_pulse(rng: Generator, frequency: float) -> np.ndarray:
    return pulse(frequency * rng.lognormal(0, 0.22), 2.3 * rng.lognormal(0, 0.25), phase=rng.normal(0, 0.3))


# Trains, side pulses, a range of loudness for each family, and restless noise.
TRAINS = {
    "fast_scattering": Family(24, fast_arch, snr_range(7.5, 30), train(0.26, 0.48, 7)),
    "slow_scattering": Family(21, slow_arch, snr_range(7.5, 80), train(2, 3.8, 5)),
    "tomte": Family(19, tomte, snr_range(9, 70), echo(0.1)),
    "blip": Family(14, blip, snr_range(7.5, 50), echo(0.2)),
    "whistle": Family(5, whistle),
    "air_compressor": Family(5, air_compressor, snr_range(7.5, 25)),
    "scratchy": Family(4, scratchy, snr_range(7.5, 15)),
    "light_modulation": Family(4, light_modulation, snr_range(90, 400), side_pulses(-0.8, 0.8, 1.5)),
    "overload": Family(4, saturation, snr_range(500, 5000), side_pulses(0.15, 1.4, 4)),
    "rumble": Family(200, rumble, snr_range(2, 4.5), triggers=False),
}

# Narrow families that lie close together: rings at ten harmonics of the mains.
MAINS = {f"ring_{hertz}": Family(1, partial(_ring, frequency=hertz)) for hertz in range(60, 601, 60)}

# Two broad families with a shallow valley between them.
SHALLOW = {
    "blip": Family(3, partial(_broad_pulse, frequency=108)),
    "tomte": Family(2, partial(_broad_pulse, frequency=42)),
}
