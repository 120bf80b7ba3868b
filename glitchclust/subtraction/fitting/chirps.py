"""The chirp of a merger that best fits whitened data: a guard for the subtraction, not a search or a measurement.

A chirp is fitted together with wavelets, its `rivals`, to their sum plus `left`. So it is measured where they leave
room, and carried on beneath them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from glitchclust.subtraction.fitting import wavelets
from glitchclust.subtraction.fitting.selection import select
from glitchclust.subtraction.fitting.templates import FREQUENCY, MASSES, SECONDS, SPINS, TOP, bends, template

SHIFT = 0.04  # seconds by which a fit may move the end

_END = 3.5  # seconds into the stretch
_ROWS = 8  # by which a fit may move in MASSES
_USUAL_SPIN = 0.2
_SLACK = 0.25  # share of its amplitude by which a template bends
_EXACT_TO = 40.0  # SNR at which a template's errors count as much as the noise
_CROSSING = 0.003  # overlap with a template, below which a wavelet is not refitted


class Chirp(NamedTuple):
    end: int  # sample
    row: int  # in MASSES
    snr: float
    spectrum: np.ndarray  # of its template, in the stretch


def scan(samples: np.ndarray, rate: int) -> np.ndarray:
    """The SNR (MASSES, times) of chirps without spin that end at each time, TOP of them a second."""
    step = 2
    kept = slice(round((_END - step) * TOP), round(_END * TOP))
    spectra = (_spectrum(samples, rate, end) for end in range(step * rate, len(samples) + step * rate, step * rate))
    parts = [np.abs(fft.ifft(one * _spinless(), norm="forward", overwrite_x=True)[:, kept]) for one in spectra]
    return np.hstack(parts)[:, : len(samples) * TOP // rate]


def scanned(end: int, row: int, snr: float) -> Chirp:
    return Chirp(end, row, snr, template(row, 0) * _delays()[len(_delays()) // 2])


def match(left: np.ndarray, rivals: np.ndarray, rate: int, rough: Chirp) -> Chirp:
    """The likeliest template near the rough one."""
    rows = np.arange(max(rough.row - _ROWS, 0), min(rough.row + _ROWS + 1, len(MASSES)))
    bank = np.array([template(row, spin) for row in rows.tolist() for spin in range(len(SPINS))])
    data, shapes, gram, _ = _equations(left, rivals, rate, rough)
    inverse = np.linalg.inv(gram).astype(np.complex64)
    snr = np.abs(bank * (data - inverse @ (shapes.conj() @ data) @ shapes).conj() @ _delays().T)
    bank *= _delays()[snr.argmax(axis=1)]
    hidden = shapes.conj() @ bank.T
    energy = snr.max(axis=1) ** 2 / np.maximum(1 - np.vecdot(hidden.T, (inverse @ hidden).T).real, 0.01)
    best = (energy - np.resize(SPINS / _USUAL_SPIN, len(bank)) ** 2).argmax()
    return Chirp(rough.end, int(rows[best // len(SPINS)]), max(rough.snr, float(np.sqrt(energy[best]))), bank[best])


def fit(left: np.ndarray, rivals: np.ndarray, rate: int, chirp: Chirp) -> tuple[np.ndarray, float]:
    """The samples of the bent template, and by how much the data are explained more cheaply with it."""
    data, shapes, gram, prices = _equations(left, rivals, rate, chirp)
    basis = chirp.spectrum * bends(chirp.spectrum)
    own, cross, overlaps = len(basis), shapes.conj() @ basis.T, shapes.conj() @ data
    stiffness = np.diag([1, *[1 + 2 * _noise(chirp) / (_SLACK * chirp.snr) ** 2] * (own - 1)])
    amplitudes, profit = select(
        np.block([[stiffness, cross.conj().T], [cross, gram]]),
        np.concatenate([basis.conj() @ data, overlaps]),
        np.pad(prices, (own, 0)),
    )
    samples = fft.irfft(amplitudes[:own] @ basis / np.sqrt(2), SECONDS * rate, norm="ortho")
    gain = (profit - select(gram, overlaps, prices)[1]) / _noise(chirp)
    return _excerpt(samples, round(_END * rate) - chirp.end, len(left)), gain


def _equations(left: np.ndarray, rivals: np.ndarray, rate: int, chirp: Chirp) -> tuple[np.ndarray, ...]:
    """The spectrum of the data, and of the rivals that cross the chirp: their spectra, overlaps and prices."""
    rivals = wavelets.later(rivals, _END * rate - chirp.end)
    rivals = rivals[(rivals["time"] > 0) & (rivals["time"] < SECONDS * rate) & (rivals["frequency"] * rate < TOP)]
    shapes = wavelets.spectra(rivals, SECONDS * rate, len(FREQUENCY))
    crossing = np.abs(shapes @ chirp.spectrum.conj()) > _CROSSING
    shapes, rivals = shapes[crossing], rivals[crossing]
    data = _spectrum(left, rate, chirp.end) + rivals["amplitude"].astype(np.complex64) @ shapes
    # Each is expected to stay about as loud as it is, so that none grows to cancel another.
    gram = shapes.conj() @ shapes.T + np.diag(2 * _noise(chirp) / wavelets.energy(rivals))
    return data, shapes, gram, _noise(chirp) * wavelets.prices(rivals, rate)


def _noise(chirp: Chirp) -> float:
    """Variance. Were the template taken as exact, wavelets would win a loud chirp from it."""
    return 1 + (chirp.snr / _EXACT_TO) ** 2


@cache
def _spinless() -> np.ndarray:
    return np.array([template(row, 0) for row in range(len(MASSES))]).conj()


@cache
def _delays() -> np.ndarray:
    """Factors (delays, bins) that put a template's peak near the end."""
    seconds = _END + np.linspace(-SHIFT, SHIFT, 81)
    return np.exp(-2j * np.pi * FREQUENCY * seconds[:, None]).astype(np.complex64)


def _spectrum(samples: np.ndarray, rate: int, end: int) -> np.ndarray:
    """Scaled so that its product with a template is an SNR."""
    stretch = _excerpt(samples, end - round(_END * rate), SECONDS * rate).astype(np.float32)
    return _excerpt(2**0.5 * fft.rfft(stretch, norm="ortho"), 0, len(FREQUENCY))


def _excerpt(samples: np.ndarray, first: int, length: int) -> np.ndarray:
    """So many samples from `first` on, with zeros beyond the ends."""
    part = np.zeros(length, samples.dtype)
    low, high = np.clip([first, first + length], 0, len(samples))
    part[low - first : high - first] = samples[low:high]
    return part
