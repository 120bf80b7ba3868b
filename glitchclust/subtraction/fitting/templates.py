"""The chirps of mergers in a typical detector, as whitened spectra of a stretch of SECONDS."""

from functools import cache

import numpy as np
from scipy import fft

SECONDS = 4
TOP = 512  # Hz; also the rate of correlations
FREQUENCY = np.maximum(np.arange(TOP * SECONDS), 1) / SECONDS
MASSES = 1 / np.linspace(1 / 10, 1 / 300, 150)  # total, in solar masses; light ones differ the most
SPINS = np.array([0, -0.15, 0.15, -0.3, 0.3, -0.55, 0.55])

_LONGEST = 2.5  # seconds
_SHARES = np.array([0.6, 0.4])  # of the mass


@cache
def template(row: int, column: int) -> np.ndarray:
    """For this place in MASSES and in SPINS. It has unit norm, and peaks at time 0."""
    import lal
    import lalsimulation

    pair, spin = MASSES[row] * _SHARES * lal.MSUN_SI, SPINS[column]
    strain = lalsimulation.SimIMRPhenomDGenerateFD(
        0, 20, 1 / SECONDS, *pair, spin, spin, 12, TOP, 1e9 * lal.PC_SI, None, lalsimulation.NoNRT_V
    )
    chirp_time = MASSES[row] * _SHARES.prod() ** 0.6 * lal.MTSUN_SI
    lowest = (5 / 256 / _LONGEST) ** (3 / 8) * chirp_time ** (-5 / 8) / np.pi  # Hz, to leading order
    band = np.clip(8 * (FREQUENCY / lowest - 1), 0, 1) * np.minimum((TOP - FREQUENCY) / 50, 1)
    noise = np.sqrt(1 + (33 / FREQUENCY) ** 8 + (60 / FREQUENCY) ** 2 + (FREQUENCY / 500) ** 2)
    spectrum = strain.data.data[: len(FREQUENCY)] * band / noise
    peak = np.abs(fft.ifft(spectrum)).argmax() / TOP
    return (spectrum * np.exp(2j * np.pi * FREQUENCY * peak) / np.linalg.norm(spectrum)).astype(np.complex64)


def bends(spectrum: np.ndarray) -> np.ndarray:
    """Curves (4, bins) by which another time, mass, spin or detector changes a template. The first is flat.

    They are orthonormal when weighted with the template's energy.
    """
    curves = (np.maximum(FREQUENCY, 15) / 100) ** np.array([[0], [1], [-5 / 3], [-2 / 3]])
    return (np.linalg.inv(np.linalg.cholesky(curves * np.abs(spectrum) ** 2 @ curves.T)) @ curves).astype(np.float32)
