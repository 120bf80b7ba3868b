"""Families with several parts or a random inner structure, and pairs that differ only a little."""

import numpy as np
from numpy.random import Generator

from glitchclust.base.records import NOISE
from glitchclust.simulate.family import Family, false_trigger
from glitchclust.simulate.shapes import TIME, band_noise, between, bump, carrier, decay, pulse, whitened
from glitchclust.simulate.standard import standard


def wandering_line(rng: Generator) -> np.ndarray:
    """A long tone whose pitch drifts at random."""
    drift = 0.03 * carrier(rng, between(rng, 0.6, 1.2)) + 0.01 * carrier(rng, between(rng, 2, 3))
    return bump(between(rng, 0.25, 0.4)) * carrier(rng, between(rng, 560, 720) * (1 + drift))


def saturation(rng: Generator) -> np.ndarray:
    """A slow swing that hits the rail of a sensor, whose corners reach far up the band."""
    width = between(rng, 0.015, 0.025)
    return whitened(np.tanh(between(rng, 6, 12) * TIME / width * bump(width)))


def crown(rng: Generator) -> np.ndarray:
    """A few quick, pointed arches side by side."""
    period = between(rng, 0.13, 0.18)
    swing = np.cos(np.pi * TIME / period) ** 2
    return bump(1.6 * period, flatness=3) * swing * carrier(rng, between(rng, 80, 105) * (0.4 + 0.6 * swing))


def mains_comb(rng: Generator) -> np.ndarray:
    """A load that switches on, and hums at odd harmonics of the mains."""
    hum = sum(rng.uniform(0.6, 1) * carrier(rng, 50.0 * harmonic) for harmonic in (3, 5, 7))
    return decay(between(rng, 0.06, 0.14), -0.03) * hum


def hiss(rng: Generator) -> np.ndarray:
    """Bursts that share nothing but their place in time and frequency."""
    frequency = between(rng, 1100, 1450)
    return bump(between(rng, 0.015, 0.03)) * band_noise(rng, frequency, between(rng, 0.05, 0.09) * frequency)


def bounce(rng: Generator) -> np.ndarray:
    """Taps that come ever sooner and fainter."""
    kept = rng.uniform(0.68, 0.8) ** np.arange(5)
    places, frequency = between(rng, 0.15, 0.25) * (1 - kept), between(rng, 380, 480)
    return np.sum([size * pulse(frequency, 12, at) for size, at in zip(kept, places, strict=True)], axis=0)


def _hum(rng: Generator, beating: bool) -> np.ndarray:
    beat = np.cos(2 * np.pi * between(rng, 5, 6.5) * TIME) if beating else 1.0
    return bump(between(rng, 0.09, 0.13)) * beat * carrier(rng, between(rng, 68, 84))


def _two_notes(rng: Generator, gap: float) -> np.ndarray:
    frequency, width, half = between(rng, 170, 200), between(rng, 0.007, 0.01), gap * between(rng, 0.45, 0.55)
    return bump(width, -half) * carrier(rng, frequency) + bump(width, half) * carrier(rng, 1.6 * frequency)


def _beep(rng: Generator, flat: bool) -> np.ndarray:
    width = between(rng, 0.016, 0.022)
    envelope = bump(1.4 * width, flatness=5) if flat else 1 / (1 + np.square(TIME / (0.6 * width)))
    return envelope * carrier(rng, between(rng, 1150, 1350))


def _slide(rng: Generator, curvature: float) -> np.ndarray:
    half = between(rng, 0.03, 0.04)
    progress = np.clip(TIME / half, -1.2, 1.2)
    track = between(rng, 560, 650) * (1 - 0.22 * (progress + curvature * (progress**2 - 0.4)))
    return bump(0.9 * half, flatness=3) * carrier(rng, track)


ODDITIES = {
    "light_modulation": standard("Light_Modulation", 24),
    "crown": Family(20, crown),
    "low_frequency_line": standard("Low_Frequency_Lines", 16),
    "saturation": Family(13, saturation),
    "hiss": Family(10, hiss),
    "wandering_line": Family(6, wandering_line),
    "mains_comb": Family(4, mains_comb),
    "bounce": Family(2, bounce),
    NOISE: Family(5, false_trigger),
}

ODD_PAIRS = {
    "steady_hum": Family(1, lambda rng: _hum(rng, beating=False)),
    "beating_hum": Family(1, lambda rng: _hum(rng, beating=True)),
    "chord": Family(1, lambda rng: _two_notes(rng, gap=0)),
    "arpeggio": Family(1, lambda rng: _two_notes(rng, gap=0.04)),
    "flat_beep": Family(1, lambda rng: _beep(rng, flat=True)),
    "pointed_beep": Family(1, lambda rng: _beep(rng, flat=False)),
    "late_slide": Family(1, lambda rng: _slide(rng, curvature=0.55)),
    "early_slide": Family(1, lambda rng: _slide(rng, curvature=-0.55)),
}
