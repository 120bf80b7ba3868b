"""The noise spectrum that short snippets share, since a glitch may fill the whole of one."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base import fft
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import snippet_faults
from glitchclust.signal.noise import SEGMENT_SECONDS, TINY, chance_excess, continuum, smoothing_reach, with_lines
from glitchclust.signal.periodogram import hann, periodogram, standardised
from glitchclust.signal.prediction import continued
from glitchclust.signal.whitening import Whitener, design, full_band, segment_length

SHORTEST = 64  # samples in a snippet

_SLOW_GLITCHES = 70.0  # Hz; below this, scattered light can outlast a snippet and pass for noise
_CALM_SIGMAS = 3.0
_BIN_SCATTER = 1.5  # of one bin's power, relative to its mean, allowing for the taper's correlation of neighbours
_SEISMIC = 10.0  # Hz; below this, raw data towers over the rest of its spectrum
# Whitened data has less than this excess of seismic power, by what its file says of it.
_SEISMIC_EXCESS = {True: 1e5, None: 1e2, False: 0.0}


@dataclass(frozen=True)
class Reference:
    """How to whiten the snippets of one set."""

    whitener: Whitener
    raw: bool  # the spectrum is so steep that a snippet must be continued beyond its ends


def reference_spectrum(
    samples: np.ndarray, native_rate: float, whitened: bool | None, config: SignalConfig
) -> Reference:
    """(S8): the reference from some snippets (m, length) of a set. `whitened` is what their file says, if anything."""
    faults = snippet_faults(samples, native_rate)
    rows = np.delete(samples, list(faults), axis=0)
    if len(rows) == 0 or rows.shape[1] < SHORTEST:
        return Reference(design(np.ones(4097), native_rate, np.dtype(float), config), raw=False)
    rows = standardised(rows)[0]
    if _seismic_excess(_end_power(rows, native_rate, 1 / 2), native_rate, config) >= _SEISMIC_EXCESS[whitened]:
        return Reference(design(_raw_noise(rows, native_rate), native_rate, rows.dtype, config), raw=True)
    noise = _whitened_noise(_end_power(rows, native_rate, 1 / 4), native_rate)
    return Reference(design(noise, native_rate, rows.dtype, config), raw=False)


def _end_power(rows: np.ndarray, native_rate: float, share: float) -> np.ndarray:
    """Power (m, bins) at the quieter end of each row, bin by bin, at one level. An end is this share of the row."""
    length = int(min(share * rows.shape[1], SEGMENT_SECONDS * native_rate)) // 2 * 2
    ends = periodogram(np.stack([rows[:, :length], rows[:, -length:]]), hann(length))
    power = ends.min(axis=0).astype(float) + TINY
    return power / np.exp(np.log(power).mean(axis=1, keepdims=True))


def _seismic_excess(power: np.ndarray, native_rate: float, config: SignalConfig) -> float:
    typical = np.median(power, axis=0)
    frequency = np.linspace(0, native_rate / 2, len(typical))
    probes = np.interp(np.geomspace(*full_band(native_rate, config), 65), frequency, typical)
    return float(typical[frequency <= _SEISMIC].mean() / np.quantile(probes, 0.6))


def _raw_noise(rows: np.ndarray, native_rate: float) -> np.ndarray:
    """The noise (bins,) of raw rows (m, length). The seismic wall is levelled first, so that it cannot leak."""
    longer = continued(rows, native_rate)
    length, extra = longer.shape[1], (longer.shape[1] - rows.shape[1]) // 2
    spectra, frequency = fft.rfft(longer), fft.rfftfreq(length, 1 / native_rate)
    typical = np.quantile(np.abs(spectra) ** 2, 0.25, axis=0) + TINY
    # A wall only falls: what rises again may be the glitches.
    wall = continuum(typical, len(rows), frequency[1])
    foot = np.searchsorted(frequency, _SEISMIC)
    wall[foot:] = np.minimum.accumulate(wall[foot:])
    wall = np.maximum(wall, np.median(typical))
    power = _end_power(fft.irfft(spectra / np.sqrt(wall), length)[:, extra:-extra], native_rate, 1 / 3)
    coarse = np.linspace(0, native_rate / 2, power.shape[1])
    slow = slow_bins(coarse, native_rate)
    left = np.where(slow, _typical_noise(_calm(power, slow), coarse[1]), _typical_noise(power, coarse[1]))
    grid = np.linspace(0, native_rate / 2, segment_length(native_rate) // 2 + 1)
    return np.exp(np.interp(grid, frequency, np.log(wall)) + np.interp(grid, coarse, np.log(left)))


def slow_bins(frequency: np.ndarray, native_rate: float) -> np.ndarray:
    """Where a glitch may be as steady as noise."""
    return frequency < min(_SLOW_GLITCHES, native_rate / 4)


def _whitened_noise(power: np.ndarray, native_rate: float) -> np.ndarray:
    """The continuum comes from the quieter rows, which lack glitches; lines from the louder, as detectors differ."""
    frequency = np.linspace(0, native_rate / 2, power.shape[1])
    ordered = np.sort(power, axis=0)
    quiet, count = _exponential_mean(ordered, 0.25)
    floor = continuum(quiet, count, frequency[1])
    slow = slow_bins(frequency, native_rate)
    loud = _exponential_mean(ordered, 0.9)
    plateau = np.median(np.interp(np.geomspace(frequency[~slow][0], frequency[-1], 65), frequency, floor))
    margin = chance_excess(count * (smoothing_reach(len(floor), count, frequency[1]) + 0.5))
    coloured = (floor * margin**2 < plateau) | (floor > margin * plateau)
    noise = with_lines(np.where(coloured, floor, plateau), *loud)
    return np.where(slow, np.minimum(noise, plateau), noise)


def _calm(power: np.ndarray, slow: np.ndarray) -> np.ndarray:
    """The rows whose power in the `slow` bins is within chance of that of the calmest."""
    unrest = np.log((power[:, slow] / np.quantile(power[:, slow], 0.25, axis=0)).mean(axis=1))
    return power[unrest <= np.quantile(unrest, 1 / 8) + _CALM_SIGMAS * _BIN_SCATTER / np.sqrt(slow.sum())]


def _typical_noise(power: np.ndarray, resolution: float) -> np.ndarray:
    mean, count = _exponential_mean(np.sort(power, axis=0), 0.5)
    return with_lines(continuum(mean, count, resolution), mean, count)


def _exponential_mean(ordered: np.ndarray, quantile: float) -> tuple[np.ndarray, float]:
    """The mean (bins,) of sorted exponentials (m, bins) from a quantile, and how many of them that is worth."""
    rank = int(quantile * len(ordered))
    spacings = 1 / (len(ordered) - np.arange(rank + 1))
    return ordered[rank] / spacings.sum(), spacings.sum() ** 2 / (spacings**2).sum()
