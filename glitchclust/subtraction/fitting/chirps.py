"""Chirps beside or beneath the glitches. One stays if the data are cheaper to explain with it than without."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.chirps import mergers
from glitchclust.signal.long_windows import excerpt
from glitchclust.subtraction.fitting import joint_fit, wavelets
from glitchclust.subtraction.fitting.decomposition import Decomposition, Gain, fit_pulses, samples_of, spectrum_of
from glitchclust.subtraction.fitting.joint_fit import Fit

_RATE = 2 * mergers.TOP
_SECONDS = 4  # of a stretch
_FIRST_END = 1.0  # seconds into it at which a chirp may end
_LAST_END = 3.75
_FREQUENCY = mergers.frequencies(_SECONDS)
_ENDS = np.arange(len(_FREQUENCY)) / mergers.TOP
_MASSES = mergers.masses(8, 0.002).tolist()
_SPINS = 0.0, -0.25, 0.25, -0.55, 0.55
_USUAL_SPIN = 0.25
_NEIGHBOURS = 5  # of _MASSES, by which a fit may move
_SHIFT = 0.03  # seconds by which it may
_NEAR = 0.1  # seconds; no two chirps end nearer to each other
_RINGDOWN = 0.25  # seconds

# These are SNRs,
_FAINT = 15.0  # at which chirps are sought
_LOUD = 60.0
_WORTH_TRYING = 0.43  # as a share of those
_OF_ONE = 0.85  # or of the SNR of a pulse whose place it would take
_OF_SEVERAL = 0.75
_LEAST_SNR = 9.0
_DOUBLING = 70.0  # of the penalty
# and these are energies.
_SOMETHING = 20.0  # that wavelets hold beyond their penalties and one pulse, which noise hardly ever gives
_HOPELESS = 30.0  # by which a guess costs more than no chirp,
_ROUGH = 0.01  # with this share of its own
_PENALTY = 22.0
_PER_RIVAL = 3.0  # more for each wavelet near its end, and each pulse but the first
_DOUBT = 1 / 3  # share of its penalty that a chirp must pay to be mentioned


class Chirp(NamedTuple):
    end: float  # sample
    samples: np.ndarray
    stays: bool  # if not, the glitches explain the data about as well


class _Guess(NamedTuple):
    samples: np.ndarray
    row: int  # of _MASSES
    end: float  # seconds


def is_one_pulse(samples: np.ndarray, found: np.ndarray, rate: int, gain: Gain) -> bool:
    """Whether whitened samples, of which these wavelets were `found`, hold nothing else in the band of chirps."""
    found = found[found["frequency"] * rate < mergers.TOP]
    beside = samples - sum(pulse.samples for pulse in fit_pulses(samples, found, rate, gain, 1))
    excess = np.abs(wavelets.project(found, beside)) ** 2 - wavelets.penalties(found, rate)
    return bool(excess.clip(0).sum() < _SOMETHING)


def find_chirps(samples: np.ndarray, rate: int, gain: Gain, going: np.ndarray) -> list[Chirp]:
    """In whitened samples. None ends near the samples `going` (n,)."""
    chirps: list[Chirp] = []
    left = samples.copy()
    step = round((_LAST_END - _FIRST_END) * rate)
    for last_end in range(len(samples), rate // 2, -step):
        first = last_end - round(_LAST_END * rate)
        low = spectrum_of(excerpt(left, first, _SECONDS * rate))[: len(_FREQUENCY)] * mergers.taper(_FREQUENCY)
        taken = (np.array([*going, *(chirp.end for chirp in chirps)]) - first) / rate
        stretch = samples_of(low, _SECONDS * _RATE)
        for fit, stays in _in_stretch(stretch, lambda frequency: gain(frequency) * mergers.taper(frequency), taken):
            signal = samples_of(spectrum_of(fit.signal), _SECONDS * rate)
            signal[round((fit.delay + _RINGDOWN) * rate) :] = 0  # a long inspiral wraps round
            chirps.append(Chirp(first + fit.delay * rate, excerpt(signal, -first, len(samples)), stays))
            left -= chirps[-1].samples * stays
    return chirps


def _in_stretch(samples: np.ndarray, gain: Gain, taken: np.ndarray) -> Iterator[tuple[Fit, bool]]:
    """The best chirp, and whether it pays; if so, the next, and so on. None ends near the seconds `taken`."""
    bank = _whitened(_spinless(), gain)
    while True:
        without = joint_fit.guessed(samples, np.zeros(len(samples)), _RATE, gain)
        allowed = (_ENDS >= _FIRST_END) & (_ENDS <= _LAST_END) & (np.abs(_ENDS - taken[:, None]) > _NEAR).all(axis=0)
        fits = (_fit(samples, guess, without.cost, gain) for guess in _guesses(without.rest, bank, allowed))
        loud = [fit for fit in fits if fit and np.linalg.norm(fit.signal) > _LEAST_SNR]
        if not loud:
            return
        best = min(loud, key=lambda fit: fit.cost)
        worth = (without.cost - best.cost) / _penalty(best)
        if worth > _DOUBT:
            yield best, worth > 1
        if worth <= 1:
            return
        samples = samples - best.signal
        taken = np.append(taken, best.delay)


def _penalty(fit: Fit) -> float:
    """A chirp can be carved out of any glitch that is loud and intricate enough."""
    is_near = np.abs(fit.rest.wavelets["time"] / _RATE - fit.delay) < _NEAR
    rivals = np.count_nonzero(is_near) + len(fit.rest.pulses[1:])
    return float((_PENALTY + _PER_RIVAL * rivals) * (1 + fit.signal @ fit.signal / _DOUBLING**2))


def _guesses(parts: Decomposition, bank: np.ndarray, allowed: np.ndarray) -> Iterator[_Guess]:
    """The likeliest chirps among the wavelets, and in place of each pulse, of all but the loudest, and of all."""
    yield from _loudest(_quieter(parts, _FAINT), bank, allowed, _WORTH_TRYING * _FAINT, 3)
    beside = _quieter(parts, _LOUD)
    if wavelets.energy(parts.wavelets).sum() > (_WORTH_TRYING * _LOUD) ** 2:
        yield from _loudest(beside, bank, allowed, _WORTH_TRYING * _LOUD)
    for pulse in parts.pulses:
        near = np.abs(_ENDS - pulse.shape[2]) < 2 * _SHIFT
        least = max(_OF_ONE * np.linalg.norm(pulse.samples), _WORTH_TRYING * _FAINT)
        yield from _loudest(beside + pulse.samples, bank, allowed & near, least)
    shapes = sorted((pulse.samples for pulse in parts.pulses), key=np.linalg.norm)
    for several in (np.sum(group, axis=0) for group in (shapes[:-1], shapes) if len(group) > 1):
        least = max(_OF_SEVERAL * np.linalg.norm(several), _WORTH_TRYING * _FAINT)
        yield from _loudest(beside + several, bank, allowed, least)


def _loudest(
    samples: np.ndarray, bank: np.ndarray, allowed: np.ndarray, least: float, most: int = 1
) -> Iterator[_Guess]:
    """So many chirps of the bank, with different ends among the `allowed`, and at `least` this SNR."""
    correlation = fft.ifft(bank.conj() * spectrum_of(samples).astype(np.complex64), norm="forward", overwrite_x=True)
    snr = np.abs(correlation)
    best = snr.max(axis=0) * allowed
    for _ in range(most):
        end = best.argmax()
        if best[end] < least:
            return
        row = int(snr[:, end].argmax())
        spectrum = correlation[row, end] * bank[row] * np.exp(-2j * np.pi * _FREQUENCY * _ENDS[end])
        yield _Guess(samples_of(spectrum, len(samples)), row, _ENDS[end])
        best *= np.abs(_ENDS - _ENDS[end]) > _SHIFT


def _quieter(parts: Decomposition, level: float) -> np.ndarray:
    """The samples without the pulses. What is louder than this SNR is the fainter for it, and so outshines no chirp."""
    quiet = parts.wavelets.copy()
    around = np.exp(-wavelets.distance(quiet, quiet) / 4) @ wavelets.energy(quiet)  # by their overlaps
    quiet["amplitude"] *= np.minimum(level**2 / around, 1)
    return parts.left + wavelets.waveform(quiet, len(parts.left))


def _fit(samples: np.ndarray, guess: _Guess, to_beat: float, gain: Gain) -> Fit | None:
    fit = joint_fit.guessed(samples, guess.samples, _RATE, gain)
    if fit.cost > to_beat + _HOPELESS + _ROUGH * (guess.samples @ guess.samples):
        return None
    masses = _MASSES[max(guess.row - _NEIGHBOURS, 0) : guess.row + _NEIGHBOURS + 1]
    near = np.array([mergers.merger(mass, spin, _SECONDS) for mass in masses for spin in _SPINS])
    penalties = np.resize(np.array(_SPINS) / _USUAL_SPIN, len(near)) ** 2
    delays = guess.end + np.array([-_SHIFT, _SHIFT])
    templates = joint_fit.Templates(_whitened(near, gain), penalties, delays)
    return joint_fit.settled(samples, fit, templates, _RATE, gain)


def _whitened(spectra: np.ndarray, gain: Gain) -> np.ndarray:
    return mergers.whitened_bank(spectra, mergers.merger_gain(gain(_FREQUENCY), _FREQUENCY))


@cache
def _spinless() -> np.ndarray:
    return np.array([mergers.merger(mass, 0.0, _SECONDS) for mass in _MASSES])
