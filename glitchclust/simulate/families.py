"""Glitch families, most of them sketches of a Gravity Spy class. Each function draws one whitened shape."""

import numpy as np
from numpy.random import Generator

from glitchclust.base.records import NOISE
from glitchclust.simulate.company import train
from glitchclust.simulate.family import Family, false_trigger
from glitchclust.simulate.shapes import TIME, band_noise, between, bump, carrier, decay, pulse, unit, whitened


def blip(rng: Generator) -> np.ndarray:
    return pulse(between(rng, 130, 220), between(rng, 1.5, 2.5), phase=rng.normal(0, 0.2))


def koi_fish(rng: Generator) -> np.ndarray:
    """A broad low pulse with a sharp head, and fins on either side."""
    body = unit(pulse(between(rng, 55, 85), between(rng, 1.8, 2.8), phase=rng.normal(0.6, 0.25)))
    head = unit(pulse(between(rng, 200, 320), 1.5))
    reach = between(rng, 0.04, 0.06)
    fins = unit(pulse(35, 5, -reach) + pulse(35, 5, reach))
    return body + between(rng, 0.25, 0.45) * head + between(rng, 0.15, 0.3) * fins


def repeating_blips(rng: Generator) -> np.ndarray:
    """A blip, with a fainter copy before it and one or two after."""
    frequency, order, gap = between(rng, 220, 340), between(rng, 2.5, 4), between(rng, 0.12, 0.25)
    places = gap * np.array([-1, 1, 2])[: rng.integers(2, 4)]
    copies = sum(rng.uniform(0.6, 0.95) * pulse(frequency, order, at + rng.normal(0, 0.01)) for at in places)
    return pulse(frequency, order) + copies


def stacked_arches(rng: Generator) -> np.ndarray:
    """Light scattered off a swinging surface, once, twice and three times over."""
    half_width = between(rng, 0.7, 1.1)
    fringe = between(rng, 17, 23) * np.cos(np.pi / 2 * np.minimum(np.abs(TIME) / half_width, 1))
    loss = between(rng, 0.5, 0.75)
    return bump(0.55 * half_width, flatness=2) * sum(loss**n * carrier(rng, n * fringe) for n in (1, 2, 3))


def scratchy(rng: Generator) -> np.ndarray:
    """Mid-band noise that comes and goes many times a second."""
    flicker = 1 + 0.8 * carrier(rng, between(rng, 10, 16))
    frequency = between(rng, 110, 160)
    return bump(between(rng, 0.25, 0.4)) * flicker * band_noise(rng, frequency, 0.25 * frequency)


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


def violin_mode(rng: Generator) -> np.ndarray:
    """Two suspension fibres, plucked together, that beat as they ring down."""
    frequency = between(rng, 498, 515)
    fibres = carrier(rng, frequency) + rng.uniform(0.2, 0.6) * carrier(rng, frequency + between(rng, 4, 9))
    return decay(between(rng, 0.1, 0.25), -0.05) * fibres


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


def whistle(rng: Generator) -> np.ndarray:
    """A radio-frequency beat note that draws a V."""
    width = between(rng, 0.04, 0.07)
    return bump(width) * carrier(rng, between(rng, 800, 1000) + 200 * np.minimum(np.abs(TIME) / width, 4))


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


DEMO = {
    "blip": Family(30, blip),
    "scattered_light": Family(20, stacked_arches, company=train(2.2, 3.2, 4)),
    "air_compressor": Family(15, air_compressor),
    "whistle": Family(12, whistle),
    "violin_mode": Family(10, violin_mode),
    "chirp": Family(8, inspiral),
    NOISE: Family(5, false_trigger),
}

DETECTOR = {
    "koi_fish": Family(25, koi_fish),
    "scattered_light": Family(19, stacked_arches),
    "scratchy": Family(13, scratchy),
    "repeating_blips": Family(11, repeating_blips),
    "air_compressor": Family(8, air_compressor),
    "dac_step": Family(7, dac_step),
    "helix": Family(5, helix),
    "paired_doves": Family(4, paired_doves),
    "violin_mode": Family(2, violin_mode),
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
