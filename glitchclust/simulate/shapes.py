"""The pieces that glitch shapes are built from. Each is sampled on TIME, with the trigger at zero."""

import numpy as np
from numpy.random import Generator

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE

SAMPLES = WINDOW_SECONDS * SAMPLE_RATE
TIME = np.arange(-SAMPLES // 2, SAMPLES // 2) / SAMPLE_RATE
FREQUENCY = fft.rfftfreq(SAMPLES, 1 / SAMPLE_RATE)
USUAL_ASD = USUAL_NOISE.asd(FREQUENCY)
EDGE_TAPER = np.sin(np.pi / 2 * np.minimum((WINDOW_SECONDS / 2 - np.abs(TIME)) / 0.2, 1)) ** 2


def between(rng: Generator, low: float, high: float) -> float:
    """A draw that is uniform in the logarithm."""
    return low * (high / low) ** rng.random()


def unit(shape: np.ndarray) -> np.ndarray:
    return shape / np.linalg.norm(shape)


def bump(width: float, at: float = 0.0, flatness: int = 1) -> np.ndarray:
    """A Gaussian envelope; a greater flatness squares it off."""
    return np.exp(-0.5 * np.minimum(np.square((TIME - at) / width) ** flatness, 200))


def decay(lifetime: float, at: float = 0.0) -> np.ndarray:
    """An envelope that rises twenty times as fast as it dies away."""
    age = np.clip((TIME - at) / lifetime, 0, 30)
    return np.exp(-age) - np.exp(-20 * age)


def carrier(rng: Generator, frequency: float | np.ndarray) -> np.ndarray:
    """An oscillation of random phase that follows a frequency, constant or given for each sample."""
    turns = rng.random() + np.cumsum(np.full(SAMPLES, frequency / SAMPLE_RATE))
    return np.sin(2 * np.pi * (turns - np.rint(turns)), dtype=np.float32)


def pulse(frequency: float, order: float, at: float = 0.0, phase: float = 0.0) -> np.ndarray:
    """A Cauchy wavelet: its spectrum peaks at the frequency and narrows as the order grows."""
    angle = np.arctan(2 * np.pi * frequency / order * (TIME - at), dtype=np.float32)
    return np.cos(angle) ** (order + 1) * np.cos((order + 1) * angle + phase)


def band_noise(rng: Generator, frequency: float, width: float) -> np.ndarray:
    """Stationary Gaussian noise in a Gaussian band."""
    inside = np.abs(FREQUENCY - frequency) < 4 * width
    spectrum = np.zeros(len(FREQUENCY), complex)
    spectrum[inside] = rng.standard_normal(2 * inside.sum()).view(complex)
    spectrum[inside] *= np.exp(-0.5 * ((FREQUENCY[inside] - frequency) / width) ** 2)
    return fft.irfft(spectrum)


def whitened(strain: np.ndarray) -> np.ndarray:
    """How a disturbance of the raw strain looks after whitening."""
    return fft.irfft(fft.rfft(strain * EDGE_TAPER) * (USUAL_ASD.min() / USUAL_ASD))
