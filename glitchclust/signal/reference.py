"""The noise spectrum that short snippets share, since a glitch may fill the whole of one."""

from dataclasses import dataclass

import numpy as np

from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import snippet_faults
from glitchclust.signal.noise import SEGMENT_SECONDS, TINY, chance_excess, continuum, smoothing_reach, with_lines
from glitchclust.signal.periodogram import hann, periodogram, standardised
from glitchclust.signal.whitening import Whitener, design, full_band

SHORTEST = 64  # samples in a snippet

_SLOW_GLITCHES = 70.0  # Hz; below this, scattered light can outlast a snippet and pass for noise
_SEISMIC = 10.0  # Hz; below this, raw data towers over the rest of its spectrum
# Whitened data has less than this excess of seismic power, by what its file says of it.
_SEISMIC_EXCESS = {True: 1e5, None: 1e2, False: 0.0}


@dataclass(frozen=True)
class Reference:
    """How to whiten the snippets of one set."""

    whitener: Whitener
    raw: bool  # the spectrum is so steep that a snippet's ends must be tapered


def reference_spectrum(
    samples: np.ndarray, native_rate: float, whitened: bool | None, config: SignalConfig
) -> Reference:
    """(S8): the reference from some snippets (m, length) of a set. `whitened` is what their file says, if anything."""
    faults = snippet_faults(samples, native_rate)
    rows = np.delete(samples, list(faults), axis=0)
    if len(rows) == 0 or rows.shape[1] < SHORTEST:
        return Reference(design(np.ones(4097), native_rate, np.dtype(float), config), raw=False)
    rows = standardised(rows)[0]
    longest = SEGMENT_SECONDS * native_rate
    power = _end_power(rows, int(min(rows.shape[1] / 2, longest)))
    raw = _seismic_excess(power, native_rate, config) >= _SEISMIC_EXCESS[whitened]
    if not raw:  # leakage is no concern, so keep further from the glitch
        power = _end_power(rows, int(min(rows.shape[1] / 4, longest)))
    return Reference(design(_shared_noise(power, native_rate, raw), native_rate, rows.dtype, config), raw)


def _end_power(rows: np.ndarray, length: int) -> np.ndarray:
    """Power (m, bins) at the quieter end of each row, bin by bin, with the rows brought to one level."""
    length -= length % 2
    ends = periodogram(np.stack([rows[:, :length], rows[:, -length:]]), hann(length))
    power = ends.min(axis=0).astype(float) + TINY
    return power / np.exp(np.log(power).mean(axis=1, keepdims=True))


def _seismic_excess(power: np.ndarray, native_rate: float, config: SignalConfig) -> float:
    typical = np.median(power, axis=0)
    frequency = np.linspace(0, native_rate / 2, len(typical))
    probes = np.interp(np.geomspace(*full_band(native_rate, config), 65), frequency, typical)
    return float(typical[frequency <= _SEISMIC].mean() / np.quantile(probes, 0.6))


def _shared_noise(power: np.ndarray, native_rate: float, raw: bool) -> np.ndarray:
    """The continuum comes from the quieter rows, which lack glitches; lines from the louder, as detectors differ."""
    frequency = np.linspace(0, native_rate / 2, power.shape[1])
    ordered = np.sort(power, axis=0)
    quiet, count = _exponential_mean(ordered, 0.25)
    floor = continuum(quiet, count, frequency[1])
    slow = frequency < min(_SLOW_GLITCHES, native_rate / 4)
    loud = _exponential_mean(ordered, 0.9)
    if raw:
        return np.where(slow, _calm_noise(power, slow, frequency[1]), with_lines(floor, *loud))
    plateau = np.median(np.interp(np.geomspace(frequency[~slow][0], frequency[-1], 65), frequency, floor))
    margin = chance_excess(count * (smoothing_reach(len(floor), count, frequency[1]) + 0.5))
    coloured = (floor * margin**2 < plateau) | (floor > margin * plateau)
    noise = with_lines(np.where(coloured, floor, plateau), *loud)
    return np.where(slow, np.minimum(noise, plateau), noise)


def _calm_noise(power: np.ndarray, slow: np.ndarray, resolution: float) -> np.ndarray:
    """The noise (bins,) in the quarter of the rows that have the least power in the `slow` bins."""
    calm = np.argsort(np.log(power[:, slow]).mean(axis=1))[: len(power) // 4 + 1]
    mean, count = _exponential_mean(np.sort(power[calm], axis=0), 0.5)
    return with_lines(continuum(mean, count, resolution), mean, count)


def _exponential_mean(ordered: np.ndarray, quantile: float) -> tuple[np.ndarray, float]:
    """The mean (bins,) of sorted exponentials (m, bins) from a quantile, and how many of them that is worth."""
    rank = int(quantile * len(ordered))
    spacings = 1 / (len(ordered) - np.arange(rank + 1))
    return ordered[rank] / spacings.sum(), spacings.sum() ** 2 / (spacings**2).sum()
