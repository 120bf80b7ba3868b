"""Sets of glitch families, and sketches of classes beyond the standard ones. Each function draws one whitened shape."""

from functools import partial

import numpy as np
from numpy.random import Generator

from glitchclust.base.records import NOISE
from glitchclust.simulate.family import Family, false_trigger
from glitchclust.simulate.loudness import snr_range
from glitchclust.simulate.shapes import TIME, band_noise, between, bump, carrier, decay, pulse, unit, whitened
from glitchclust.simulate.standard import standard, violin_mode


def air_compressor(rng: Generator) -> np.ndarray:
    """A thick flat line near 50 Hz."""
    return bump(between(rng, 0.12, 0.25), flatness=2) * carrier(rng, between(rng, 47, 53))


def helix(rng: Generator) -> np.ndarray:
    """A short tone whose pitch winds up and down."""
    winding = 1 + between(rng, 0.2, 0.3) * carrier(rng, between(rng, 18, 26))
    return bump(between(rng, 0.03, 0.05)) * carrier(rng, between(rng, 650, 850) * winding)


def paired_doves(rng: Generator) -> np.ndarray:
    """A rising call and a falling one, a few tenths of a second apart."""
    frequency, gap, width = between(rng, 75, 100), between(rng, 0.3, 0.45), between(rng, 0.03, 0.045)
    track = frequency * np.interp(TIME, [-3 * width, 3 * width, gap - 3 * width, gap + 3 * width], [0.5, 1.5, 1.5, 0.5])
    return (bump(width) + rng.uniform(0.7, 0.95) * bump(width, gap)) * carrier(rng, track)


def dac_step(rng: Generator) -> np.ndarray:
    """A jump in an actuator's drive, which the suspension turns into a slow kick."""
    age = np.maximum(TIME, 0) / between(rng, 0.015, 0.03)
    return whitened(age**2 * np.exp(-age))


def inspiral(rng: Generator) -> np.ndarray:
    """The chirp of two merging black holes, to leading order."""
    final = between(rng, 170, 280)
    last_cycles = between(rng, 0.7, 1.1) / final
    frequency = final * (1 + np.maximum(-TIME, 0) / last_cycles) ** (-3 / 8)
    ringdown = np.exp(-np.minimum(np.maximum(TIME, 0) * final / 0.8, 30))
    return whitened(frequency ** (2 / 3) * ringdown * carrier(rng, frequency))


def _bend(rng: Generator, direction: int) -> np.ndarray:
    width = between(rng, 0.05, 0.07)
    swing = direction * between(rng, 0.22, 0.3) * np.cos(np.pi * TIME / (1.6 * width))
    return bump(1.2 * width, flatness=2) * carrier(rng, between(rng, 135, 165) * (1 + swing))


def _knocks(rng: Generator, count: int) -> np.ndarray:
    places = between(rng, 0.075, 0.095) * np.linspace(-0.5, 0.5, count)
    frequency = between(rng, 290, 360)
    return np.sum([rng.uniform(0.85, 1) * pulse(frequency, 8, at, rng.uniform(0, 2 * np.pi)) for at in places], axis=0)


def _snap(rng: Generator, coherent: bool) -> np.ndarray:
    frequency = between(rng, 800, 1000)
    width = between(rng, 0.18, 0.24) * frequency
    if coherent:
        return bump(1 / (2 * np.pi * width)) * carrier(rng, frequency)
    return bump(between(rng, 0.005, 0.008)) * band_noise(rng, frequency, width)


def _thump(rng: Generator, tail: float) -> np.ndarray:
    frequency = between(rng, 45, 60)
    ringing = unit(decay(between(rng, 0.08, 0.13), 0.02) * carrier(rng, frequency))
    return unit(pulse(frequency, between(rng, 2.5, 3.5))) + tail * between(rng, 0.85, 1.15) * ringing


_FIRST_VIOLIN = partial(violin_mode, harmonics=1)  # each harmonic is a family of its own

DEMO = {
    "blip": standard("Blip", 30),
    "scattered_light": standard("Scattered_Light", 20),
    "air_compressor": Family(15, air_compressor),
    "whistle": standard("Whistle", 12),
    "violin_mode": Family(10, _FIRST_VIOLIN),
    "chirp": Family(8, inspiral),
    NOISE: Family(5, false_trigger),
}

DETECTOR = {
    "koi_fish": standard("Koi_Fish", 25),
    "scattered_light": standard("Scattered_Light", 19),
    "scratchy": standard("Scratchy", 13),
    "repeating_blips": standard("Repeating_Blips", 11),
    "air_compressor": Family(8, air_compressor),
    "dac_step": Family(7, dac_step, snr_range(7.5, 20)),
    "helix": Family(5, helix),
    "paired_doves": Family(4, paired_doves),
    "violin_mode": Family(2, _FIRST_VIOLIN),
    "chirp": Family(1, inspiral),
    NOISE: Family(5, false_trigger),
}

# The two of a pair fill the same band, and differ in how the energy is laid out in time.
LOOKALIKES = {
    "arch": Family(1, lambda rng: _bend(rng, 1)),
    "trough": Family(1, lambda rng: _bend(rng, -1)),
    "two_knocks": Family(1, lambda rng: _knocks(rng, 2)),
    "three_knocks": Family(1, lambda rng: _knocks(rng, 3)),
    "click": Family(1, lambda rng: _snap(rng, coherent=True)),
    "crackle": Family(1, lambda rng: _snap(rng, coherent=False)),
    "dry_thump": Family(1, lambda rng: _thump(rng, tail=0)),
    "ringing_thump": Family(1, lambda rng: _thump(rng, tail=0.75)),
}
