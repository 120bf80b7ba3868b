"""The field's standard classes of glitch, as small generative models of the strain.

The names are Gravity Spy's. Frequencies, durations and SNRs follow the Gravity Spy project's tables of O1 and O3a. The
pulses follow the fits of a log-normal spectrum to O3 glitches by Bondarescu, Lundgren and Macas (antiglitch).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from glitchclust.base import fft
from glitchclust.simulate.company import side_pulses, train
from glitchclust.simulate.family import Family
from glitchclust.simulate.loudness import MIN_SNR
from glitchclust.simulate.shapes import (
    FREQUENCY,
    TIME,
    USUAL_ASD,
    band_noise,
    between,
    bump,
    carrier,
    decay,
    unit,
    whitened,
)

_LOG_FREQUENCY = np.log(np.maximum(FREQUENCY, FREQUENCY[1]))


def _typical_snr(median: float, spread: float) -> Callable[[Generator], float]:
    """Log-normal above the threshold of a trigger generator."""
    threshold = MIN_SNR - 0.5
    return lambda rng: threshold + (median - threshold) * rng.lognormal(0, spread)


def _pulse(frequency: float, sharpness: float, phase: float, at: float = 0.0) -> np.ndarray:
    """In strain, its spectrum is log-normal about the frequency, and narrows as the sharpness grows."""
    height = np.exp(-0.5 * np.minimum(sharpness * (_LOG_FREQUENCY - np.log(frequency)) ** 2, 200)) / USUAL_ASD
    angle = (phase - 2 * np.pi * (at - TIME[0]) * FREQUENCY).astype(np.float32)
    return unit(fft.irfft((height / height.max()).astype(np.float32) * (np.cos(angle) + 1j * np.sin(angle))))


def _log_normal_pair(
    rng: Generator, medians: tuple[float, float], spreads: tuple[float, float], tie: float
) -> tuple[float, float]:
    """`tie` is the correlation of the two logarithms."""
    first, other = rng.standard_normal(2).clip(-2.2, 2.2)
    second = tie * first + np.sqrt(1 - tie**2) * other
    return medians[0] * np.exp(spreads[0] * first), medians[1] * np.exp(spreads[1] * second)


def _blip_parameters(rng: Generator) -> tuple[float, float, float]:
    return *_log_normal_pair(rng, (80, 0.6), (0.65, 0.55), 0.1), rng.normal(0.1, 0.35)


def blip(rng: Generator) -> np.ndarray:
    return _pulse(*_blip_parameters(rng))


def low_frequency_blip(rng: Generator) -> np.ndarray:
    return _pulse(*_log_normal_pair(rng, (20, 2.1), (0.4, 0.65), 0.35), rng.normal(0.27, 0.5))


def tomte(rng: Generator) -> np.ndarray:
    return _pulse(*_log_normal_pair(rng, (16, 2.4), (0.22, 0.42), 0.73), rng.normal(0.33, 0.35))


def koi_fish(rng: Generator) -> np.ndarray:
    """A loud pulse, with fainter fins on either side."""
    body = _pulse(*_log_normal_pair(rng, (36, 1.35), (0.9, 0.85), 0.3), rng.normal(0, 0.5))
    fins = unit(whitened(bump(between(rng, 0.02, 0.1)) * band_noise(rng, between(rng, 25, 45), 12)))
    return body + between(rng, 0.02, 0.4) * fins


def repeating_blips(rng: Generator) -> np.ndarray:
    """A blip, and one to three fainter ones."""
    frequency, sharpness, phase = _blip_parameters(rng)
    times = np.cumsum([between(rng, 0.1, 0.35) for _ in range(rng.integers(1, 4))]) * rng.choice([-1, 1])
    copies = (rng.uniform(0.5, 1) * _pulse(frequency * between(rng, 0.8, 1.25), sharpness, phase, at) for at in times)
    return sum(copies, _pulse(frequency, sharpness, phase))


def extremely_loud(rng: Generator) -> np.ndarray:
    """A saturation: a burst of steep noise with sharp kicks in it."""
    width = between(rng, 0.01, 0.15)
    kicks = (
        between(rng, 0.05, 1.5) * _pulse(between(rng, 12, 120), between(rng, 0.4, 2), rng.uniform(0, np.pi), at)
        for at in rng.normal(0, width, rng.integers(2, 6))
    )
    return sum(kicks, unit(whitened(bump(width) * band_noise(rng, 20, between(rng, 12, 300)))))


def light_modulation(rng: Generator) -> np.ndarray:
    """A few cycles at low frequency, with a spike on them."""
    frequency = between(rng, 20, 34)
    swell = unit(bump(between(rng, 3, 9) / (2 * np.pi * frequency)) * carrier(rng, frequency))
    return swell + between(rng, 0.1, 1) * _pulse(between(rng, 20, 120), between(rng, 0.5, 2), rng.uniform(0, np.pi))


def _arch(rng: Generator, top: float, seconds: float) -> np.ndarray:
    """One swing of a scattering surface."""
    swing = np.cos(np.pi * np.minimum(np.abs(TIME) / seconds, 0.5))
    return unit(whitened(np.minimum(3 * swing, 1) ** 2 * carrier(rng, top * swing)))


def scattered_light(rng: Generator) -> np.ndarray:
    """An arch, with a fainter one from a second path above it, whatever the detector makes of the two."""
    top = 24 * rng.lognormal(0, 0.2)
    seconds = between(rng, 1.5, 4.5)
    return _arch(rng, top, seconds) + between(rng, 0.1, 1) * _arch(rng, top * between(rng, 1.15, 2), seconds)


def fast_scattering(rng: Generator) -> np.ndarray:
    return _arch(rng, 37 * rng.lognormal(0, 0.2), between(rng, 0.22, 0.7))


def whistle(rng: Generator) -> np.ndarray:
    """A beat between two radio oscillators, which draws a V, or a W if it passes through zero."""
    seconds = between(rng, 0.03, 0.5)
    pitch = np.abs(rng.uniform(-1200, 1000) + 2000 * np.square(np.minimum(np.abs(TIME) / seconds, 2)))
    loudest = bump(seconds * between(rng, 0.3, 2), seconds * rng.uniform(-0.5, 0.5))
    return (
        loudest
        * np.clip((1950 - pitch) / 400, 0, 1)
        * np.minimum(pitch / 300, 1)
        * carrier(rng, np.minimum(pitch, 2000))
    )


def low_frequency_burst(rng: Generator) -> np.ndarray:
    return bump(between(rng, 0.08, 0.3)) * band_noise(rng, between(rng, 9, 15), between(rng, 0.7, 2.5))


def low_frequency_line(rng: Generator) -> np.ndarray:
    return bump(between(rng, 0.35, 0.6)) * carrier(rng, between(rng, 10.5, 18) * (1 + rng.normal(0, 0.03) * TIME))


def power_line(rng: Generator) -> np.ndarray:
    return bump(between(rng, 0.05, 0.2)) * band_noise(rng, 60.5 * rng.lognormal(0, 0.02), between(rng, 0.5, 2))


def violin_mode(rng: Generator, harmonics: int = 3) -> np.ndarray:
    """A suspension fibre that is plucked, at one of its first few harmonics."""
    return decay(between(rng, 0.03, 0.25), -0.02) * carrier(
        rng, rng.integers(1, harmonics + 1) * between(rng, 497, 512)
    )


def scratchy(rng: Generator) -> np.ndarray:
    """Mid-band noise that comes and goes many times a second."""
    frequency = between(rng, 90, 190)
    flicker = (1 + carrier(rng, between(rng, 6, 16))) ** 2
    return bump(between(rng, 0.2, 0.7)) * flicker * band_noise(rng, frequency, between(rng, 0.15, 0.4) * frequency)


STANDARD = {
    "Blip": Family(1, blip, _typical_snr(16, 0.95)),
    "Blip_Low_Frequency": Family(1, low_frequency_blip, _typical_snr(10, 0.95)),
    "Tomte": Family(1, tomte, _typical_snr(15, 0.8)),
    "Koi_Fish": Family(1, koi_fish, _typical_snr(125, 0.8)),
    "Repeating_Blips": Family(1, repeating_blips, _typical_snr(23, 0.9)),
    "Extremely_Loud": Family(1, extremely_loud, _typical_snr(900, 1.0), side_pulses(-0.5, 1, 2)),
    "Light_Modulation": Family(1, light_modulation, _typical_snr(55, 0.9), side_pulses(-0.8, 0.8, 1.5)),
    "Scattered_Light": Family(1, scattered_light, _typical_snr(14, 1.0), train(2, 4, 4)),
    "Fast_Scattering": Family(1, fast_scattering, _typical_snr(12, 1.2), train(0.24, 0.6, 6)),
    "Whistle": Family(1, whistle, _typical_snr(11, 1.2)),
    "Low_Frequency_Burst": Family(1, low_frequency_burst, _typical_snr(14, 1.3)),
    "Low_Frequency_Lines": Family(1, low_frequency_line, _typical_snr(14, 1.3)),
    "Power_Line": Family(1, power_line, _typical_snr(11.5, 0.9)),
    "Violin_Mode": Family(1, violin_mode, _typical_snr(19, 0.7)),
    "Scratchy": Family(1, scratchy, _typical_snr(8.5, 1.0)),
}


def standard(name: str, share: float) -> Family:
    """A standard class, with its share in a set."""
    return replace(STANDARD[name], share=share)
