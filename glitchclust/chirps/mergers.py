"""Templates of mergers, as spectra up to TOP. They guard signals, and are no search or measurement."""

from functools import cache

import numpy as np

from glitchclust.base import fft

TOP = 512  # Hz
WALLS = 36.0, 60.0  # Hz below which the noise rises steeply: as in LIGO, and as in the early runs of Virgo

_HEAVIEST = 350  # solar masses
_SHARES = np.array([0.6, 0.4])  # of the mass
_LONGEST = 5 / 8  # of the stretch that a template is made for
_BEYOND_STANDARD = 2.5  # the most by which a detector is more sensitive than the standard one, at any frequency
_TOP_TAPER = 64  # Hz


@cache
def frequencies(seconds: float) -> np.ndarray:
    """Of the bins of a stretch. The first stands in for zero."""
    return np.maximum(np.arange(round(TOP * seconds)), 1) / seconds


def standard_gain(frequency: np.ndarray, wall: float = WALLS[0]) -> np.ndarray:
    """The whitening filter of a typical advanced detector."""
    frequency = np.maximum(frequency, 1)
    return 1 / np.sqrt(1 + (wall / frequency) ** 10 + (60 / frequency) ** 2 + (frequency / 500) ** 2)


def taper(frequency: np.ndarray) -> np.ndarray:
    """Falls to zero at TOP, so that a spectrum that is cut there does not ring."""
    return np.sin(np.pi / 2 * np.clip((TOP - frequency) / _TOP_TAPER, 0, 1)) ** 2


def masses(lightest: float, step: float) -> np.ndarray:
    """Total masses, ascending. Neighbours differ about equally if the steps are even in the mass to the power -1/2."""
    return np.arange(_HEAVIEST**-0.5, lightest**-0.5, step)[::-1] ** -2


@cache
def merger(mass: float, spin: float, seconds: int) -> np.ndarray:
    """IMRPhenomD in strain, for a stretch of so many seconds. With the standard gain it has norm 1, and peaks at 0."""
    import lal
    import lalsimulation

    pair = mass * _SHARES * lal.MSUN_SI
    strain = lalsimulation.SimIMRPhenomDGenerateFD(
        0, 20, 1 / seconds, *pair, spin, spin, 12, TOP, 1e9 * lal.PC_SI, None, lalsimulation.NoNRT_V
    )
    frequency = frequencies(seconds)
    chirp_time = mass * _SHARES.prod() ** 0.6 * lal.MTSUN_SI
    lowest = (5 / 256 / (_LONGEST * seconds)) ** (3 / 8) * chirp_time ** (-5 / 8) / np.pi  # Hz, to leading order
    spectrum = strain.data.data[: len(frequency)] * np.clip(8 * (frequency / lowest - 1), 0, 1)
    whitened = spectrum * standard_gain(frequency) * taper(frequency)
    peak = np.abs(fft.ifft(whitened)).argmax() / TOP
    return (spectrum * np.exp(2j * np.pi * frequency * peak) / np.linalg.norm(whitened)).astype(np.complex64)


def merger_gain(gain: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """A whitening filter as mergers pass it. Strain that was whitened before has no wall left, but its mergers had."""
    usual = np.median(gain[(frequency > 60) & (frequency < 300)])
    return np.minimum(gain, _BEYOND_STANDARD * (usual or np.inf) * standard_gain(frequency))


def whitened_bank(spectra: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Spectra (..., bins) of strain through a whitening filter, with norm 1; zero if it passes nothing of them."""
    whitened = spectra * (gain / max(gain.max(), 1e-300)).astype(np.float32)
    return whitened * (1 / np.sqrt(np.vecdot(whitened, whitened).real + 1e-30))[..., None]
