"""Transients, which are groups of wavelets that touch, and how they resemble each other."""

import numpy as np

from glitchclust.base import fft
from glitchclust.signal.links import connected_groups
from glitchclust.subtraction.fitting import wavelets

_TOUCHING = 7.0  # squared distances
_ALIKE = 4.0
_FLANK = 1.5  # more for each factor e in energy
_SHORTER = -1  # octaves of width
_BLOCK = 256
_PITCHES = 0.8, 0.9, 1.0, 1.1, 1.2
_HARMONICS = 0.5, 1.5, 2.0, 3.0
_MAIN = 0.02  # of the loudest wavelet's energy
_MOSTLY = 0.6  # share of the energy
_PULSE_CYCLES = 1.3  # within the spread in time
_SAME_PULSE = 0.93  # match, but for noise
_NOISE_IN_PULSE = 8.0  # energy


def number_transients(found: np.ndarray) -> np.ndarray:
    """The transient (n,) of each wavelet, numbered by its first."""
    pairs = [np.zeros((2, 0), int)]
    loudness = np.log(wavelets.energy(found))
    for first in range(0, len(found), _BLOCK):
        block = slice(first, first + _BLOCK)
        louder = loudness[block, None] - loudness
        longer = np.log2(found["width"] / found["width"][block, None])
        # A loud wavelet's flanks reach far, and whitening makes it ring, but it explains nothing much shorter.
        reach = _TOUCHING + _FLANK * louder * (longer >= _SHORTER) + np.maximum(longer - 2, 0) * longer * (louder > 0)
        touching = wavelets.distance(found[block], found) < reach
        pairs.append(np.array(touching.nonzero()) + [[first], [0]])
    return connected_groups(len(found), *np.hstack(pairs))


def main_part(transient: np.ndarray) -> np.ndarray:
    energy = wavelets.energy(transient)
    return transient[energy > _MAIN * energy.max(initial=0)]


def snr(transient: np.ndarray) -> float:
    return float(np.sqrt(wavelets.energy(transient).sum()))


def peak(transient: np.ndarray) -> float:
    """The sample of its loudest wavelet."""
    return float(transient["time"][wavelets.energy(transient).argmax()])


def spread(transient: np.ndarray) -> float:
    """In time, in samples."""
    shares = _shares(transient)
    lag = transient["time"] - transient["time"] @ shares
    return float(np.sqrt((lag**2 + transient["width"] ** 2) @ shares))


def is_pulse(transient: np.ndarray) -> bool:
    """Whether it has few cycles. A pulse's repeats share its waveform; a longer glitch's, only its kind of wavelet."""
    return spread(transient) * float(transient["frequency"] @ _shares(transient)) < _PULSE_CYCLES


def repeats_pulse(transient: np.ndarray, pulse: np.ndarray) -> bool:
    """Whether the two have one waveform, at any time, loudness and phase."""
    if not (wavelets.distance(main_part(transient), main_part(pulse), in_time=False) < _ALIKE).any():
        return False
    shapes = [_alone(transient), _alone(pulse)]
    length = fft.next_fast_len(sum(map(len, shapes)), real=True)
    one, other = (fft.rfft(shape / np.linalg.norm(shape), length) for shape in shapes)
    match = 2 * np.abs(fft.ifft(one * other.conj(), length)).max()
    return match**2 > _SAME_PULSE**2 - _NOISE_IN_PULSE / snr(transient) ** 2


def is_made_of(transient: np.ndarray, known: np.ndarray) -> bool:
    """Whether it mostly has the `known` wavelets at other times, or their harmonics at the same times."""
    alike = np.zeros(len(transient), bool)
    for ratios, in_time in (_PITCHES, False), (_HARMONICS, True):
        for ratio in ratios:
            shifted = known.copy()
            shifted["frequency"] *= ratio
            alike |= (wavelets.distance(transient, shifted, in_time=in_time) < _ALIKE).any(axis=1)
    return bool(alike @ _shares(transient) > _MOSTLY)


def _shares(transient: np.ndarray) -> np.ndarray:
    energy = wavelets.energy(transient)
    return energy / energy.sum()


def _alone(transient: np.ndarray) -> np.ndarray:
    first, stop = wavelets.extent(transient)
    return wavelets.waveform(transient, stop - first, first)
