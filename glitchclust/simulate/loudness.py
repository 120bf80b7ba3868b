"""Loudness as a trigger generator reports it: the SNR of the best single sine-Gaussian tile."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.random import Generator

from glitchclust.signal.periodogram import power_of
from glitchclust.signal.qtransform import TileBank, hann_bank
from glitchclust.simulate.shapes import SAMPLES

MIN_SNR, MAX_SNR = 7.5, 1000.0
SNR_INDEX = 1.3  # the share of glitches above an SNR falls as this power of it


def snr_range(low: float, high: float) -> Callable[[Generator], float]:
    """Draws from the power law between two SNRs."""
    return lambda rng: low * rng.uniform((low / high) ** SNR_INDEX, 1) ** (-1 / SNR_INDEX)


draw_snr = snr_range(MIN_SNR, MAX_SNR)


def loudest_tile_snr(spectrum: np.ndarray) -> float:
    """The best tile's SNR, to about 10%, from the real FFT of a waveform in units of white noise."""
    return float(np.sqrt(2 * power_of(_bank().analyse(spectrum[None])).max() / SAMPLES))


@cache
def _bank() -> TileBank:
    """A plane for each doubling of the bandwidth."""
    planes = [(np.arange(reach, SAMPLES // 2 - reach, reach / 2), reach) for reach in 3 * 2 ** np.arange(10)]
    centres = np.concatenate([centres for centres, _ in planes])
    reach = np.concatenate([np.full(len(centres), reach) for centres, reach in planes])
    return hann_bank(SAMPLES // 2 + 1, centres, reach, 4 * reach)
