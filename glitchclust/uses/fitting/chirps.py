"""The chirp of a merger that best fits whitened data: a guard for the subtraction, not a search or a measurement."""

from functools import cache

import numpy as np
from scipy import fft

LONGEST = 2.5  # seconds of a chirp that are fitted

_SECONDS, _END = 4, 3.5  # of the stretch that is transformed, and where in it the chirp should end
_TOP = 512  # Hz; also the rate of the correlations
_FREQUENCY = np.maximum(np.arange(_TOP * _SECONDS), 1) / _SECONDS
_MASSES = 10 * 30 ** (np.linspace(0, 1, 160) ** 1.8)  # total, in solar masses; light ones differ the most
_SHIFT = round(0.04 * _TOP)  # by which the fit may move the end
# Spins, unequal masses and the detector's own spectrum bend a template. So its amplitude and phase may change,
# by about this share, between knots that part its energy evenly.
_KNOTS, _SLACK = 6, 0.5


def scan(samples: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples (n,) at which a chirp might end, and the SNR (n,) of the best one at each."""
    step = 2
    kept = slice(round((_END - step) * _TOP), round(_END * _TOP))
    ends = range(step * rate, len(samples) + step * rate, step * rate)
    snr = np.concatenate([_correlate(_spectrum(samples, rate, end), kept).max(axis=0) for end in ends])
    count = len(samples) * _TOP // rate
    return np.arange(count) * rate // _TOP, snr[:count]


def fit(samples: np.ndarray, rate: int, end: int) -> np.ndarray:
    """The chirp, as long as the samples, that fits best of those that end near the sample `end`."""
    spectrum, earliest = _spectrum(samples, rate, end), round(_END * _TOP) - _SHIFT
    snr = _correlate(spectrum, slice(earliest, earliest + 2 * _SHIFT))
    row, shift = np.unravel_index(snr.argmax(), snr.shape)
    template = _bank()[row] * np.exp(-2j * np.pi * _FREQUENCY * (earliest + shift) / _TOP)
    amplitude = np.vdot(template, spectrum)
    place = np.cumsum(np.abs(template) ** 2) * (_KNOTS - 1)
    basis = template * np.maximum(1 - np.abs(place - np.arange(_KNOTS)[:, None]), 0)
    stiffness = 2 / (_SLACK * abs(amplitude)) ** 2 * np.eye(_KNOTS)
    bend = np.linalg.solve(basis.conj() @ basis.T + stiffness, basis.conj() @ (spectrum - amplitude * template))
    chirp = fft.irfft((amplitude * template + bend @ basis) / np.sqrt(2), _SECONDS * rate, norm="ortho")
    return excerpt(chirp, round(_END * rate) - end, len(samples))


def excerpt(samples: np.ndarray, first: int, length: int) -> np.ndarray:
    """So many samples from `first` on, with zeros beyond the ends."""
    part = np.zeros(length, samples.dtype)
    low, high = np.clip([first, first + length], 0, len(samples))
    part[low - first : high - first] = samples[low:high]
    return part


def _spectrum(samples: np.ndarray, rate: int, end: int) -> np.ndarray:
    """Scaled so that its product with a template is an SNR."""
    stretch = excerpt(samples, end - round(_END * rate), _SECONDS * rate)
    return excerpt(np.sqrt(2) * fft.rfft(stretch, norm="ortho"), 0, len(_FREQUENCY)).astype(np.complex64)


def _correlate(spectrum: np.ndarray, ends: slice) -> np.ndarray:
    return np.abs(fft.ifft(spectrum * _bank().conj(), norm="forward", overwrite_x=True)[:, ends])


@cache
def _bank() -> np.ndarray:
    """Spectra (masses, bins) of unit norm that peak at time 0: equal masses without spin, in a typical detector."""
    import lal
    import lalsimulation

    gain = 1 / np.sqrt(1 + (28 / _FREQUENCY) ** 8 + (60 / _FREQUENCY) ** 2 + (_FREQUENCY / 500) ** 2)
    gain *= np.minimum((_TOP - _FREQUENCY) / 50, 1)
    bank = []
    for mass in _MASSES:
        each = mass / 2 * lal.MSUN_SI
        strain = lalsimulation.SimIMRPhenomDGenerateFD(
            0, 20, 1 / _SECONDS, each, each, 0, 0, 12, _TOP, 1e9 * lal.PC_SI, None, lalsimulation.NoNRT_V
        )
        chirp_time = mass / 4**0.6 * lal.MTSUN_SI
        lowest = (5 / 256 / LONGEST) ** (3 / 8) * chirp_time ** (-5 / 8) / np.pi  # Hz, to leading order
        spectrum = strain.data.data[: len(gain)] * gain * np.clip(8 * (_FREQUENCY / lowest - 1), 0, 1)
        peak = np.abs(fft.ifft(spectrum)).argmax() / _TOP
        bank.append(spectrum * np.exp(2j * np.pi * _FREQUENCY * peak) / np.linalg.norm(spectrum))
    return np.array(bank, np.complex64)
