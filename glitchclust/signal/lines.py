"""Subtraction of steady sinusoids, which spares them a notch that would make loud glitches ring."""

import numpy as np

from glitchclust.base import fft
from glitchclust.signal.noise import SEGMENT_SECONDS, TINY, chance_excess, continuum, quiet_mean
from glitchclust.signal.periodogram import hann, spectrogram
from glitchclust.signal.whitening import segment_length

_PROBES = 24  # segments in which lines are sought
_MOST = 12  # lines; the lowest are tried, as that is where most glitches have their energy
_LEFT = 2.0  # a line is steady if its fit leaves no more than this, in units of the continuum
_ABSENT = 0.03  # share of the segments in which noise may cancel a line


def subtract_lines(samples: np.ndarray, native_rate: float, band: tuple[float, float]) -> None:
    """(S14): remove from `samples` (length,), in place, the lines in `band` that keep their amplitude and phase."""
    step = segment_length(native_rate) // 2
    whole = len(samples) // step
    rows, tail = samples[: whole * step].reshape(whole, step), samples[whole * step :]
    bins, noise = _candidates(samples, step, band)
    if len(bins) == 0:
        return
    values = _demodulated(rows, bins)
    offset, amplitude, left = _fit(values)
    # Regular glitches make lines too, but to subtract those would put a tone where there was none.
    absent = (np.abs(values) < np.abs(amplitude) / 2).mean(axis=0)
    steady = (left < np.minimum(_LEFT * noise, np.abs(amplitude) ** 2 / 4)) & (absent <= _ABSENT)
    cycles = (bins / 2 + offset)[steady]  # per row
    hann_gain = np.sinc(2 * offset[steady]) / (1 - (2 * offset[steady]) ** 2) * np.sqrt(step / 3)
    phasors = amplitude[steady] / hann_gain * _turns(np.arange(-1, whole), cycles)
    weights = _parts(phasors.conj(), samples.dtype)
    basis = _parts(_turns(np.arange(step) / step, cycles), samples.dtype)
    for first in range(0, whole, 32):  # a few rows at a time stay in the processor's cache
        rows[first : first + 32] -= weights[:-1][first : first + 32] @ basis.T
    tail -= basis[: len(tail)] @ weights[-1]


def _candidates(samples: np.ndarray, step: int, band: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The periodogram bins (lines,) at which lines peak, and the continuum there."""
    power = spectrogram(samples, 2 * step, max(step, len(samples) // _PROBES)).astype(np.float32, copy=False)
    mean = quiet_mean(power)
    floor = continuum(mean, len(power), 1 / SEGMENT_SECONDS)
    bins = np.arange(*(round(edge * SEGMENT_SECONDS) for edge in band))[1:-1]
    peak = mean[bins] > np.max([mean[bins - 1], mean[bins + 1], chance_excess(len(power)) * floor[bins]], axis=0)
    bins = bins[peak][:_MOST]
    return bins, floor[bins]


def _demodulated(rows: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The Hann Fourier coefficients (segments, lines) of each two rows, with the bins' own rotation taken out."""
    step = rows.shape[1]
    taper = hann(2 * step)
    basis = _parts(_turns(np.arange(2 * step) / step, -bins / 2) * (taper / np.linalg.norm(taper))[:, None], rows.dtype)
    as_first, as_second = np.hsplit(rows @ np.hstack([basis[:step], basis[step:]]), 2)  # one pass over the strain
    coefficients = (as_first[:-1] + as_second[1:]).astype(float).view(complex)
    return coefficients * _turns(np.arange(len(coefficients)), -bins / 2) * (-1.0) ** bins


def _fit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a rotating phasor to each column of (segments, lines), heedless of glitches.

    Returns its cycles per segment, its value at the first segment and the power left, each (lines,).
    """
    size = fft.next_fast_len(8 * len(values))
    offset = fft.fftfreq(size)[np.abs(fft.fft(np.sign(values.T), size)).argmax(axis=1)]
    time = np.arange(len(values))
    weight = 1 / np.maximum(np.abs(values), np.median(np.abs(values), axis=0)) ** 2
    for _ in range(6):
        still = values * _turns(time, -offset)
        amplitude = np.average(still, axis=0, weights=weight)
        residual = np.abs(still - amplitude) ** 2
        left = np.median(residual, axis=0) / np.log(2)
        weight = 1 / (1 + (residual / (4 * left + TINY)) ** 2)
        lever = time[:, None] - time @ weight / weight.sum(axis=0)
        fitted = offset
        offset = offset + (weight * lever * (still / amplitude).imag).sum(0) / (2 * np.pi * (weight * lever**2).sum(0))
    return fitted, amplitude, np.where(np.abs(fitted) < 0.4, left, np.inf)


def _turns(times: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """Unit phasors (times, lines); single precision is enough once whole turns are taken out."""
    turns = np.outer(times, cycles)
    angle = (2 * np.pi * (turns - np.round(turns))).astype(np.float32)
    return np.cos(angle) + 1j * np.sin(angle)


def _parts(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Complex (n, lines) as real and imaginary parts side by side (n, 2 * lines), for a real matrix product."""
    return np.ascontiguousarray(values, complex).view(float).astype(dtype)
