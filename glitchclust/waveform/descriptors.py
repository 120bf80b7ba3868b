"""A few numbers that describe a waveform's element, whatever its sign and arrival time (W5, W6)."""

import math

import numpy as np

from glitchclust.base import fft
from glitchclust.base.jit import inner, kernel
from glitchclust.base.rows import rows_by_label
from glitchclust.waveform.element import elements, filled_seconds, smoothed_energy
from glitchclust.waveform.extent import filled_ranges
from glitchclust.waveform.maps import map_size, maps_of

VERSION = 4  # stored glitches of another version are described again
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
    "echo",
    "log_extent",
    "log_snr",
)
_SHAPES = NAMES.index("echo")
_SAMPLES_PER_CYCLE = 3
_FEWEST_SAMPLES = 1024
_SHRUNK = 20.0  # energy that denoising takes from a faint glitch, in units of the noise variance
_GAUSSIAN_SPREAD = 1.2899  # the spread (W5) of a Gaussian, in standard deviations


def describe(spectra: np.ndarray, sample_rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors (n, len(NAMES)) and maps of waveforms, given as orthonormal real FFTs (n, bins)."""
    shapes = np.empty((len(spectra), len(NAMES)))
    maps = np.zeros((len(spectra), map_size(sample_rate)), np.uint8)
    for step, rows in rows_by_label(_steps(spectra)).items():
        analytic = analytic_signal(spectra[rows, : (spectra.shape[1] - 1) // step + 1])
        shapes[rows], maps[rows, : map_size(sample_rate // step)] = _described(analytic, sample_rate // step, step)
    return shapes, maps


def _steps(spectra: np.ndarray) -> np.ndarray:
    """Most glitches fill only the lowest part of the band, so that every so many (n,) of their samples are enough."""
    samples = 2 * (spectra.shape[1] - 1)
    needed = np.maximum(_SAMPLES_PER_CYCLE * filled_ranges(spectra.view(spectra.real.dtype))[:, 1] / 2, _FEWEST_SAMPLES)
    return 2 ** np.log2(samples / needed).clip(0).astype(int)


def _described(analytic: np.ndarray, sample_rate: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    samples = analytic.shape[1]
    envelopes = smoothed_energy(analytic)
    analytic = elements(analytic, envelopes)
    spectra = fft.fft(analytic, norm="ortho")
    maps = maps_of(spectra[:, : samples // 2 + 1], analytic)
    power = np.empty((len(spectra), samples // 2 + 1), np.float32)
    _weigh_by_rank(spectra.view(spectra.real.dtype), power)
    spectra[:, power.shape[1] :] = 0
    ranked = fft.ifft(spectra, norm="ortho", overwrite_x=True)
    log_frequency = np.log(np.maximum(np.arange(power.shape[1]), 0.5) * sample_rate / samples)
    time, scratch = np.arange(samples) / sample_rate, (np.empty(samples, np.float32), np.empty(samples))
    rows = [_describe(*own, log_frequency, time, *scratch) for own in zip(power, analytic, ranked, strict=True)]
    shapes = np.reshape(rows, (-1, _SHAPES))
    log_snr = np.log(2 * power.sum(axis=1) + _SHRUNK) / 2
    echo = _echo(power, samples * step)  # its phase needs the finest lags
    return np.column_stack([shapes, echo, np.log(filled_seconds(envelopes)), log_snr]), maps


def _echo(power: np.ndarray, samples: int) -> np.ndarray:
    """How far the autocorrelation rises again, signed by whether the copy that it finds is upright (W6)."""
    correlation = fft.rfft(power, samples)[:, : samples // 8]
    envelope = np.abs(correlation)
    rise = envelope - np.minimum.accumulate(envelope, axis=1)
    rows, lag = np.arange(len(power)), rise.argmax(axis=1)
    # Linear in the phase, so that copies of random phase spread evenly.
    return rise[rows, lag] / envelope[:, 0] * (1 - 2 / np.pi * np.abs(np.angle(correlation[rows, lag])))


def analytic_signal(spectra: np.ndarray) -> np.ndarray:
    """Half the analytic signal (n, samples): twice its real part is the waveform."""
    return fft.ifft(spectra, 2 * (spectra.shape[1] - 1), norm="ortho")


@kernel
def _weigh_by_rank(spectra: np.ndarray, power: np.ndarray) -> None:
    """Weigh each bin, a pair of floats, by its place in the energy: -1 at the lowest frequency, 1 at the highest."""
    for item in range(len(spectra)):
        parts, own, total, below = spectra[item], power[item], 0.0, 0.0
        for k in range(len(own)):
            own[k] = parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1]
            total += own[k]
        scale = 1 / total
        for k in range(len(own)):
            rank = np.float32((2 * below + own[k]) * scale - 1)
            parts[2 * k], parts[2 * k + 1] = parts[2 * k] * rank, parts[2 * k + 1] * rank
            below += own[k]


@inner
def _profile(axis: np.ndarray, energy: np.ndarray, ranks: np.ndarray) -> tuple[float, float, float, float]:
    """Location, spread, skew and peakiness of energy along an axis: L-moments that discount the tails (W5).

    `ranks` gets the energy up to and with each step, from -1 to 1. Summing that apart lets the rest be vectorised.
    """
    scale, below = 2 / _total(energy), -1.0
    for k in range(len(energy)):
        below += energy[k] * scale
        ranks[k] = below
    location, spread, skew, peak = (axis[0] + axis[-1]) / 2, 0.0, 0.0, 0.0
    for k in range(len(axis) - 1):
        step, share, rank = axis[k + 1] - axis[k], energy[k] * scale, ranks[k]
        square = rank * rank
        location -= step * rank * (15 - 10 * square + 3 * square * square) / 16
        middle = step * (1 - square) ** 3
        spread += middle
        skew += middle * rank
        peak += share * share / (4 * step)
    spread += 0.03 / peak  # a line within one bin still has a width
    return location, spread / _GAUSSIAN_SPREAD, skew / spread, math.log(spread * peak)


@inner
def _total(values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@kernel
def _describe(
    power: np.ndarray,
    analytic: np.ndarray,
    ranked: np.ndarray,
    log_frequency: np.ndarray,
    time: np.ndarray,
    envelope: np.ndarray,
    ranks: np.ndarray,
) -> tuple[float, ...]:
    for t in range(len(analytic)):
        envelope[t] = analytic[t].real * analytic[t].real + analytic[t].imag * analytic[t].imag
    frequency, bandwidth, frequency_skew, frequency_peakiness = _profile(log_frequency, power, ranks)
    _, duration, time_skew, time_peakiness = _profile(time, envelope, ranks)
    scale = 1 / _total(envelope)
    chirp = arch = fourth_moment = 0.0
    phase_cos = phase_sin = 0.0
    for t in range(len(analytic)):
        share, real, imaginary = envelope[t] * scale, analytic[t].real, analytic[t].imag
        rank = ranks[t] - share
        pitch = (real * ranked[t].real + imaginary * ranked[t].imag) * scale
        chirp += 3 * rank * pitch
        arch += math.sqrt(15) / 2 * (3 * rank * rank - 1) * pitch
        phase_cos += (real * real - imaginary * imaginary) * share
        phase_sin += 2 * real * imaginary * share
        fourth_moment += envelope[t] * share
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
        phase_cos / fourth_moment,
        phase_sin / fourth_moment,
    )
