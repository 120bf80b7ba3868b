"""The Gaussian likelihood of whitened data given a waveform, maximised over amplitude, sign and arrival time (W7)."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from glitchclust.base import fft
from glitchclust.base.jit import inner, kernel
from glitchclust.waveform.extent import central_ranges

_OUT_OF_BAND = 1e-5  # share of a template's energy that a fit may ignore
_OVERSAMPLING = 4


@dataclass(frozen=True)
class Fit:
    amplitude: np.ndarray  # (n,) signed, of the template at unit norm; the log likelihood ratio is amplitude^2 / 2
    delay: np.ndarray  # (n,) samples by which the data lags the template


def spectra_of(waveforms: np.ndarray) -> np.ndarray:
    return fft.rfft(waveforms, norm="ortho")


def unit_spectra(waveforms: np.ndarray, stretch: slice = slice(None)) -> np.ndarray:
    """Spectra of a stretch of waveforms scaled to unit norm, so that their amplitude in a fit is an overlap."""
    return spectra_of(waveforms[..., stretch] / np.sqrt(np.einsum("...s,...s", waveforms, waveforms))[..., None])


def fit(spectra: np.ndarray, template: np.ndarray, top: int = 0) -> Fit:
    """Fit the spectrum of a unit-norm template, (bins,) or (n, bins), to each of the data's spectra (n, bins).

    `top` is a bin above which the template has nothing, if that is known.
    """
    samples = 2 * (spectra.shape[1] - 1)
    # The correlation holds nothing above the template's band, so a low template needs far fewer samples.
    top = top or int(central_ranges(np.abs(np.atleast_2d(template)), _OUT_OF_BAND, np.inf).max(initial=1))
    length = min(samples, 1 << (_OVERSAMPLING * top).bit_length())
    band = slice(length // 2 + 1)
    correlation = fft.ifft(spectra[:, band] * (2 * template[..., band].conj()), length, norm="forward")
    amplitude, delay = np.empty((2, len(spectra)))
    _best_fits(correlation, amplitude, delay)
    return Fit(amplitude, (delay * samples / length + samples / 2) % samples - samples / 2)


def delayed(waveforms: np.ndarray, delay: np.ndarray) -> np.ndarray:
    """Waveforms (n, samples), each later by a fraction of a sample."""
    angle = (-2 * np.pi * delay[:, None] * fft.rfftfreq(waveforms.shape[1])).astype(np.float32)
    return fft.irfft(fft.rfft(waveforms) * (np.cos(angle) + 1j * np.sin(angle)))


def aligned(waveforms: np.ndarray, found: Fit) -> np.ndarray:
    """Waveforms (n, samples) shifted and flipped onto the template of a fit."""
    return delayed(waveforms, -found.delay) * np.where(found.amplitude < 0, -1, 1).astype(np.float32)[:, None]


@kernel
def _best_fits(correlation: np.ndarray, amplitude: np.ndarray, delay: np.ndarray) -> None:
    """Find the extreme of each analytic correlation's real part, between samples: a carrier under a slow envelope."""
    samples = correlation.shape[1]
    for item in range(len(correlation)):
        row, best, first = correlation[item], 0.0, 0
        for t in range(samples):
            if abs(row[t].real) > best:
                best, first = abs(row[t].real), t
        amplitude[item] = delay[item] = 0.0
        # From the highest sample on, round the row, so that the envelope soon rules out the others.
        for t in range(first - samples, first):
            if _energy(row[t]) <= 0.5 * best * best:
                continue
            before, here, after = row[(t - 1) % samples], row[t], row[t + 1]
            low, middle, high = math.sqrt(_energy(before)), math.sqrt(_energy(here)), math.sqrt(_energy(after))
            slope, bend = (high - low) / 2, (high + low) / 2 - middle
            if middle + abs(slope) / 2 + max(bend, 0) / 4 <= abs(amplitude[item]):
                continue
            turn = abs(cmath.phase(after * here.conjugate() + here * before.conjugate()))
            phase = cmath.phase(here)
            half_turns = round(phase / math.pi)
            step = min(0.5, max(-0.5, (half_turns * math.pi - phase) / max(turn, 1e-9)))
            value = (middle + step * (slope + step * bend)) * math.cos(phase + step * turn)
            if abs(value) > abs(amplitude[item]):
                amplitude[item], delay[item] = value, t % samples + step


@inner
def _energy(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag
