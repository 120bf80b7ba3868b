"""Whitened data as wavelets and pulses. Each must pay for itself: explain more energy than noise would give it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.chirps import pulses
from glitchclust.chirps.mergers import frequencies
from glitchclust.signal.long_windows import excerpt
from glitchclust.subtraction.fitting import wavelets

Gain = Callable[
    [np.ndarray], np.ndarray
]  # of the whitening filter, at frequencies in Hz; about 1 where the noise is least

_WIDTHS = 2.0 ** np.arange(-11, -1)  # seconds
_CANDIDATE = 10.0  # energy with which a wavelet may still pay, once a neighbour is out
_PULSE_PENALTY = 18.0
_MOST_PULSES = 4
_PULSE_SEED = 25.0  # energy of a wavelet at which a pulse is fitted,
_SEED_CYCLES = 0.9  # if it has fewer cycles than this in its width


class Pulse(NamedTuple):
    shape: np.ndarray  # as in `pulses`, with the time in seconds from the first sample
    samples: np.ndarray


class Decomposition(NamedTuple):
    wavelets: np.ndarray
    pulses: list[Pulse]
    left: np.ndarray  # the samples without both
    cost: float  # the energy that is left, and the penalties


def decompose(samples: np.ndarray, rate: int) -> Decomposition:
    """Into wavelets alone."""
    widths = [int(width) for width in 2 ** np.rint(np.log2(_WIDTHS * rate)) if width >= 2]
    candidates = wavelets.loud_wavelets(samples, widths, _CANDIDATE)
    found = wavelets.pursue(candidates, wavelets.penalties(candidates, rate))
    left = samples - wavelets.waveform(found, len(samples))
    return Decomposition(found, [], left, left @ left + wavelets.penalties(found, rate).sum())


def with_pulses(samples: np.ndarray, rate: int, gain: Gain) -> Decomposition:
    """With pulses in place of some wavelets, if that is cheaper. A pulse leaves less room to hide a chirp in."""
    plain = decompose(samples, rate)
    if not (found := fit_pulses(samples, plain.wavelets, rate, gain)):
        return plain
    rest = decompose(samples - sum(pulse.samples for pulse in found), rate)
    rest = rest._replace(pulses=found, cost=rest.cost + _PULSE_PENALTY * len(found))
    return min(plain, rest, key=lambda parts: parts.cost)


def fit_pulses(samples: np.ndarray, found: np.ndarray, rate: int, gain: Gain, most: int = _MOST_PULSES) -> list[Pulse]:
    """At the loudest of the short wavelets that were `found`, then at the loudest that it leaves, and so on."""
    is_short = found["frequency"] * found["width"] < _SEED_CYCLES
    seeds = found[is_short & (wavelets.energy(found) > _PULSE_SEED)]
    left = samples.copy()
    fitted: list[Pulse] = []
    while len(seeds) and len(fitted) < most:
        energy = np.abs(wavelets.project(seeds, left)) ** 2
        if energy.max() < _PULSE_SEED:
            break
        fitted.append(_fit_pulse(left, rate, gain, seeds["time"][energy.argmax()] / rate, None))
        left -= fitted[-1].samples
        seeds = np.delete(seeds, energy.argmax())
    for place, pulse in enumerate(fitted * (len(fitted) > 1)):  # the first were fitted to the later ones too
        left += pulse.samples
        fitted[place] = _fit_pulse(left, rate, gain, pulse.shape[2], pulse.shape)
        left -= fitted[place].samples
    return fitted


def _fit_pulse(samples: np.ndarray, rate: int, gain: Gain, time: float, shape: np.ndarray | None) -> Pulse:
    length = round(pulses.SECONDS * rate)
    first = round(time * rate) - length // 2
    spectrum = spectrum_of(excerpt(samples, first, length))
    frequency = np.maximum(np.arange(len(spectrum)), 1) / pulses.SECONDS
    filter_gain = gain(frequency)
    delay = np.array([0, 0, first / rate])
    if shape is None:
        low = slice(len(frequencies(pulses.SECONDS)))
        shape = pulses.best_pulses(spectrum[None, low].astype(np.complex64), filter_gain[low])[1][0] + delay
    shape, amplitude = pulses.refined(shape - delay, spectrum, filter_gain)
    own = samples_of(amplitude * pulses.pulse_spectra(shape, frequency) * filter_gain, length)
    return Pulse(shape + delay, excerpt(own, -first, len(samples)))


def spectrum_of(samples: np.ndarray) -> np.ndarray:
    """Scaled so that its product with a spectrum of unit norm is an SNR."""
    return np.sqrt(2) * fft.rfft(samples, norm="ortho")[: len(samples) // 2]


def samples_of(spectrum: np.ndarray, length: int) -> np.ndarray:
    """The way back, also to another sample rate."""
    return fft.irfft(spectrum / np.sqrt(2), length, norm="ortho")
