"""A signal's template, fitted together with the glitches: measured where they leave room, and carried on beneath."""

from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.chirps import pulses
from glitchclust.chirps.known import SHIFT
from glitchclust.subtraction.fitting import wavelets
from glitchclust.subtraction.fitting.decomposition import Decomposition, Gain, samples_of, spectrum_of, with_pulses

_CROSSING = 0.003  # overlap with a template, below which a wavelet is not refitted
_BENDS = np.array([[0], [1], [-5 / 3], [-2 / 3]])  # powers of frequency: amplitude and phase, time, mass, spin
_SLACK = 0.15  # share of its amplitude by which a template bends
_SPARSE = 6.0  # times stiffer as a template is chosen, since a rival that it replaces saves its penalty
_SHORTLIST = 16  # templates
_ROUNDS = 4
_SETTLED = 1.0  # cost that a round must save for another to follow


class Templates(NamedTuple):
    spectra: np.ndarray  # (n, bins) whitened, of unit norm
    penalties: np.ndarray  # (n,) energies
    delays: np.ndarray  # the least and the most, in seconds


class Fit(NamedTuple):
    signal: np.ndarray  # samples
    rest: Decomposition
    cost: float
    delay: float


def guessed(samples: np.ndarray, signal: np.ndarray, rate: int, gain: Gain) -> Fit:
    rest = with_pulses(samples - signal, rate, gain)
    return Fit(signal, rest, rest.cost, 0.0)


def settled(samples: np.ndarray, guess: Fit, templates: Templates, rate: int, gain: Gain) -> Fit:
    """Wavelets that were fitted to both hold some of the signal, so the two are fitted by turns."""
    fit = _improved(samples, guess, templates, rate, gain)
    for _ in range(_ROUNDS - 1):
        again = _improved(samples, fit, templates, rate, gain)
        if again.cost > fit.cost - _SETTLED:
            return min(fit, again, key=lambda one: one.cost)
        fit = again
    return fit


def fit_known(samples: np.ndarray, signal: np.ndarray, rate: int, gain: Gain) -> np.ndarray:
    """The samples of a whitened waveform that is known but for its amplitude, its phase and a little time."""
    norm = float(np.linalg.norm(signal))
    spectrum = spectrum_of(signal / norm).astype(np.complex64)
    templates = Templates(spectrum[None], np.zeros(1), np.array([-SHIFT, SHIFT]))
    # From next to nothing, and from the amplitude given if the data could hold that.
    starts = [1e-3, *[norm] * bool(norm < np.linalg.norm(samples))]
    guesses = (guessed(samples, signal * (snr / norm), rate, gain) for snr in starts)
    return min((settled(samples, one, templates, rate, gain) for one in guesses), key=lambda fit: fit.cost).signal


def _improved(samples: np.ndarray, fit: Fit, templates: Templates, rate: int, gain: Gain) -> Fit:
    """Choose the template, fit it with the wavelets and pulses, and find those anew without it."""
    frequency = np.arange(len(samples) // 2) * rate / len(samples)
    rivals, stiffness, amplitudes = _rivals(fit, frequency)
    data = spectrum_of(fit.rest.left + fit.signal) + amplitudes @ rivals
    row, delay = _likeliest(data, rivals, _SPARSE * stiffness, templates, rate)
    own = _bent(templates.spectra[row] * np.exp(-2j * np.pi * frequency * delay), frequency)
    own_stiffness = np.tile(_BENDS.ravel() != 0, 2) * 2 / (_SLACK**2 * (fit.signal @ fit.signal + 1))
    columns = np.vstack([own, rivals]).view(float)
    gram = columns @ columns.T + np.diag(np.r_[own_stiffness, stiffness])
    solution = np.linalg.solve(gram, columns @ data.view(float))[: len(own)]
    found = guessed(samples, samples_of(solution @ own, len(samples)), rate, gain)
    return found._replace(cost=found.cost + own_stiffness @ solution**2 + templates.penalties[row], delay=delay)


def _rivals(fit: Fit, frequency: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Spectra (n, bins) that may change, by real amplitudes; one over the variance of each; and their amplitudes."""
    found = fit.rest.wavelets
    found = found[np.abs(wavelets.project(found, fit.signal)) > _CROSSING * np.linalg.norm(fit.signal)]
    shapes = wavelets.spectra(found, len(fit.signal), len(frequency))
    spectra = [shapes, 1j * shapes]
    # Each is expected to stay about as loud as it is, so that none grows to cancel another.
    stiffness = [2 / wavelets.energy(found)] * 2
    amplitudes = [found["amplitude"].real, found["amplitude"].imag]
    for pulse in fit.rest.pulses:
        spectra.append(pulses.slopes(pulse.shape, np.maximum(frequency, 1)) * spectrum_of(pulse.samples))
        stiffness.append(pulses.STIFFNESS)
        amplitudes.append(np.eye(len(pulses.STIFFNESS))[0])
    return np.vstack(spectra, dtype=complex), np.concatenate(stiffness), np.concatenate(amplitudes)


def _likeliest(
    data: np.ndarray, rivals: np.ndarray, stiffness: np.ndarray, templates: Templates, rate: int
) -> tuple[int, float]:
    """The template and the delay that explain most of what the rivals cannot."""
    columns = rivals.view(float)
    inverse = np.linalg.inv(columns @ columns.T + np.diag(stiffness))
    unexplained = (data - inverse @ (columns @ data.view(float)) @ rivals).astype(np.complex64)
    length = 2 * len(data)
    lags = np.arange(round(templates.delays[0] * rate), round(templates.delays[1] * rate) + 1)
    snr = np.abs(fft.ifft(templates.spectra.conj() * unexplained, length, norm="forward")[:, lags % length])
    rows = np.argsort(templates.penalties - snr.max(axis=1) ** 2)[:_SHORTLIST]
    delays = lags[snr[rows].argmax(axis=1)]
    turns = np.exp(-2j * np.pi * np.arange(length) / length)[np.outer(delays, np.arange(len(data))) % length]
    hidden = (templates.spectra[rows] * turns).conj() @ rivals.T
    visible = 1 - np.vecdot(hidden, hidden @ inverse).real / 2
    best = (snr[rows].max(axis=1) ** 2 / np.maximum(visible, 1e-3) - templates.penalties[rows]).argmax()
    return int(rows[best]), float(delays[best] / rate)


def _bent(template: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Orthonormal spectra (2 * bends, bins): the template itself and its bends, then each at the other phase."""
    curves = (np.maximum(frequency, 15) / 100) ** _BENDS
    gram = curves * np.abs(template) ** 2 @ curves.T
    spectra = template * np.linalg.solve(np.linalg.cholesky(gram + 1e-9 * np.diag(gram.diagonal())), curves)
    return np.vstack([spectra, 1j * spectra])
