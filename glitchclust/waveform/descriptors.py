"""A few numbers that describe a waveform's shape, whatever its amplitude, sign and arrival time (W5, W6)."""

import math

import numpy as np
from scipy import fft

from glitchclust.base.jit import kernel

NAMES = (
    "log_frequency",
    "log_bandwidth",
    "log_duration",
    "frequency_skew",
    "time_skew",
    "frequency_peakiness",
    "time_peakiness",
    "chirp",
    "arch",
    "phase_cos",
    "phase_sin",
)
_GAUSSIAN_SPREAD = 1.2899  # the spread (W5) of a Gaussian, in standard deviations


def describe(spectra: np.ndarray, analytic: np.ndarray, sample_rate: int) -> np.ndarray:
    """Descriptors (n, len(NAMES)) of waveforms, given their real FFTs (n, bins) and analytic signals (n, samples)."""
    samples = analytic.shape[1]
    power, ranked = np.empty(spectra.shape, np.float32), np.zeros_like(analytic)
    _weigh_by_rank(spectra, power, ranked)
    ranked = fft.ifft(ranked, norm="ortho", overwrite_x=True)
    log_frequency = np.log(np.maximum(np.arange(spectra.shape[1]), 0.5) * sample_rate / samples)
    time = np.arange(samples) / sample_rate
    return _describe_each(power, analytic, ranked, log_frequency, time)


def analytic_signal(spectra: np.ndarray) -> np.ndarray:
    """Half the analytic signal (n, samples): twice its real part is the waveform."""
    return fft.ifft(spectra, 2 * (spectra.shape[1] - 1), norm="ortho")


@kernel
def _weigh_by_rank(spectra: np.ndarray, power: np.ndarray, ranked: np.ndarray) -> None:
    """Weigh each bin by where it stands in its waveform's energy: -1 at the lowest frequency, 1 at the highest."""
    for item in range(len(spectra)):
        spectrum, total, below = spectra[item], 0.0, 0.0
        for k in range(len(spectrum)):
            power[item, k] = spectrum[k].real * spectrum[k].real + spectrum[k].imag * spectrum[k].imag
            total += power[item, k]
        for k in range(len(spectrum)):
            ranked[item, k] = spectrum[k] * np.float32((2 * below + power[item, k]) / total - 1)
            below += power[item, k]


@kernel
def _profile(axis: np.ndarray, energy: np.ndarray) -> tuple[float, float, float, float]:
    """Location, spread, skew and peakiness of energy along an axis: L-moments that discount the tails (W5)."""
    scale, rank = 2 / energy.sum(), -1.0
    location, spread, skew, peak = (axis[0] + axis[-1]) / 2, 0.0, 0.0, 0.0
    for k in range(len(axis) - 1):
        step, share = axis[k + 1] - axis[k], energy[k] * scale
        rank += share
        square = rank * rank
        location -= step * rank * (15 - 10 * square + 3 * square * square) / 16
        middle = step * (1 - square) ** 3
        spread += middle
        skew += middle * rank
        peak += share * share / (4 * step)
    spread += 0.03 / peak  # a line within one bin still has a width
    return location, spread / _GAUSSIAN_SPREAD, skew / spread, math.log(spread * peak)


@kernel
def _describe_each(
    power: np.ndarray, analytic: np.ndarray, ranked: np.ndarray, log_frequency: np.ndarray, time: np.ndarray
) -> np.ndarray:
    shapes = np.empty((len(power), len(NAMES)))
    for item in range(len(power)):
        for column, value in enumerate(_describe(power[item], analytic[item], ranked[item], log_frequency, time)):
            shapes[item, column] = value
    return shapes


@kernel
def _describe(
    power: np.ndarray, analytic: np.ndarray, ranked: np.ndarray, log_frequency: np.ndarray, time: np.ndarray
) -> tuple[float, ...]:
    envelope = np.empty(len(analytic), np.float32)
    for t in range(len(analytic)):
        envelope[t] = analytic[t].real * analytic[t].real + analytic[t].imag * analytic[t].imag
    frequency, bandwidth, frequency_skew, frequency_peakiness = _profile(log_frequency, power)
    _, duration, time_skew, time_peakiness = _profile(time, envelope)
    scale, rank = 1 / envelope.sum(), -1.0
    chirp = arch = fourth_moment = 0.0
    phase = 0j
    for t in range(len(analytic)):
        share = envelope[t] * scale
        rank += share
        pitch = (analytic[t].real * ranked[t].real + analytic[t].imag * ranked[t].imag) * scale
        chirp += 3 * rank * pitch
        arch += math.sqrt(15) / 2 * (3 * rank * rank - 1) * pitch
        phase += analytic[t] * analytic[t] * share
        fourth_moment += envelope[t] * share
        rank += share
    phase /= fourth_moment
    return (
        frequency,
        math.log(bandwidth),
        math.log(duration),
        frequency_skew,
        time_skew,
        frequency_peakiness,
        time_peakiness,
        chirp,
        arch,
        phase.real,
        phase.imag,
    )
