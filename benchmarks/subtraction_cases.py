"""Glitches with a merger beside each, in units of the whitened noise. Every shape is on TIME, with its peak near 0."""

from collections.abc import Callable

import lal
import lalsimulation
import numpy as np
from held_out import HELD_OUT
from numpy.random import Generator
from scipy import fft

from glitchclust.base.records import NOISE
from glitchclust.simulate import families
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE
from glitchclust.simulate.shapes import EDGE_TAPER, between, unit

SECONDS = 16
TIME = np.arange(-SECONDS * SAMPLE_RATE // 2, SECONDS * SAMPLE_RATE // 2) / SAMPLE_RATE
FREQUENCY = fft.rfftfreq(len(TIME), 1 / SAMPLE_RATE)


def whitened(spectrum: np.ndarray, at: float = 0.0) -> np.ndarray:
    """The shape of unit norm whose spectrum this is, with its time 0 moved to `at`."""
    seen = 1 - np.exp(-((FREQUENCY / 13) ** 8))
    return unit(fft.irfft(spectrum * seen * np.exp(-2j * np.pi * FREQUENCY * (at + SECONDS / 2))))


def merger(rng: Generator, total_mass: float, lag: float) -> np.ndarray:
    """IMRPhenomXAS with random mass ratio, spins and phase, whose whitened envelope ends (peaks) at `lag`."""
    share = rng.uniform(0.5, 0.75)
    masses = np.array([share, 1 - share]) * total_mass * lal.MSUN_SI
    spins = (0, 0, rng.uniform(-0.5, 0.5), 0, 0, rng.uniform(-0.5, 0.5))
    place = (1e9 * lal.PC_SI, 0, rng.uniform(0, 2 * np.pi), 0, 0, 0)
    grid = (1 / SECONDS, 15.0, SAMPLE_RATE / 2, 20.0)
    plus, _ = lalsimulation.SimInspiralChooseFDWaveform(
        *masses, *spins, *place, *grid, None, lalsimulation.IMRPhenomXAS
    )
    spectrum = plus.data.data[: len(FREQUENCY)] / USUAL_NOISE.asd(FREQUENCY) * np.clip((FREQUENCY - 15) / 5, 0, 1)
    peak = TIME[np.abs(fft.fftshift(fft.ifft(spectrum, len(TIME)))).argmax()]
    return whitened(spectrum, lag - peak)


def pulse(rng: Generator, low: float, high: float, times: tuple[float, ...] = (0.0,)) -> np.ndarray:
    """A Gaussian in log frequency, as fitted to real blips and tomtes, at each of `times`, fainter after the first."""
    shape = np.exp(-rng.uniform(1.0, 2.5) * np.log((FREQUENCY + 1e-3) / between(rng, low, high)) ** 2)
    spectrum = shape * np.exp(2j * np.pi * rng.random())
    return sum(whitened(spectrum, at) * (rng.uniform(0.4, 0.9) if at else 1) for at in times)


def arches(rng: Generator, gap: float, pitch: float, count: int) -> np.ndarray:
    """Scattered light: the loudest arch at 0, anywhere in its train."""
    total = np.zeros(len(TIME))
    for place in np.arange(count) - rng.integers(count):
        swing = np.cos(np.pi * np.clip(TIME / gap - place, -0.5, 0.5))
        phase = 2 * np.pi * (rng.random() + np.cumsum(pitch * rng.uniform(0.9, 1.1) * swing) / SAMPLE_RATE)
        spectrum = fft.rfft(fft.ifftshift(np.minimum(2 * swing, 1) ** 2 * np.sin(phase))) / USUAL_NOISE.asd(FREQUENCY)
        total += whitened(spectrum) * (rng.uniform(0.5, 1) if place else 1)
    return total


def simulated(shape: Callable[[Generator], np.ndarray]) -> Callable[[Generator], np.ndarray]:
    def draw(rng: Generator) -> np.ndarray:
        padded = np.pad(shape(rng) * EDGE_TAPER, (len(TIME) - len(EDGE_TAPER)) // 2)
        return whitened(fft.rfft(fft.ifftshift(padded)))

    return draw


# The loudest element of each has unit norm.
FAMILIES: dict[str, Callable[[Generator], np.ndarray]] = {
    "blip": lambda rng: pulse(rng, 100, 250),
    "tomte": lambda rng: pulse(rng, 30, 50),
    "koi fish": simulated(families.koi_fish),
    "repeating blips": lambda rng: pulse(rng, 100, 250, (0.0, -rng.uniform(0.1, 0.8), rng.uniform(0.1, 0.8))),
    "whistle": simulated(families.whistle),
    "50 Hz line": simulated(families.air_compressor),
    "violin mode": simulated(families.violin_mode),
    "stacked arches": simulated(families.stacked_arches),
    "fast scattering": lambda rng: arches(rng, rng.uniform(0.25, 0.5), rng.uniform(32, 44), rng.integers(2, 7)),
    "slow scattering": lambda rng: arches(rng, rng.uniform(1.8, 3.0), rng.uniform(20, 32), rng.integers(1, 4)),
    "scratchy": simulated(families.scratchy),
    "repeating tomtes": lambda rng: pulse(rng, 35, 60, (0.0, -rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8))),
}

UNSEEN = {name: simulated(family.shape) for name, family in HELD_OUT["held_out"].items() if name != NOISE}
