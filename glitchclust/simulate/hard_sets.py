"""Sets that each hold one of the difficulties of real detectors."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from glitchclust.simulate.company import echo
from glitchclust.simulate.families import air_compressor
from glitchclust.simulate.family import Family
from glitchclust.simulate.loudness import snr_range
from glitchclust.simulate.shapes import band_noise, between, bump, carrier, decay, pulse
from glitchclust.simulate.standard import standard


def rumble(rng: Generator) -> np.ndarray:
    return bump(between(rng, 0.08, 0.4)) * band_noise(rng, between(rng, 15, 45), 3)


def _ring(rng: Generator, frequency: float) -> np.ndarray:
    return decay(between(rng, 0.06, 0.14), -0.02) * carrier(rng, frequency * rng.normal(1, 0.001))


def _broad_pulse(rng: Generator, frequency: float) -> np.ndarray:
    return pulse(frequency * rng.lognormal(0, 0.22), 2.3 * rng.lognormal(0, 0.25), phase=rng.normal(0, 0.3))


# Trains, side pulses, a range of loudness for each family, and restless noise.
TRAINS = {
    "fast_scattering": standard("Fast_Scattering", 24),
    "slow_scattering": standard("Scattered_Light", 21),
    "tomte": replace(standard("Tomte", 19), company=echo(0.1)),
    "blip": replace(standard("Blip", 14), company=echo(0.2)),
    "whistle": standard("Whistle", 5),
    "air_compressor": Family(5, air_compressor, snr_range(7.5, 25)),
    "scratchy": standard("Scratchy", 4),
    "light_modulation": standard("Light_Modulation", 4),
    "overload": standard("Extremely_Loud", 4),
    "rumble": Family(200, rumble, snr_range(2, 4.5), triggers=False),
}

# Narrow families that lie close together: rings at ten harmonics of the mains.
MAINS = {f"ring_{hertz}": Family(1, partial(_ring, frequency=hertz)) for hertz in range(60, 601, 60)}

# Two broad families with a shallow valley between them.
SHALLOW = {
    "blip": Family(3, partial(_broad_pulse, frequency=108)),
    "tomte": Family(2, partial(_broad_pulse, frequency=42)),
}
