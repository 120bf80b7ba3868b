"""The noise between glitches that are so frequent, or so lasting, that no periodogram is free of them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glitchclust.signal.periodogram import hann, power_of


class Plane(NamedTuple):
    """Rows of short tiles, cut from the segments' spectra. Wider rows have more tiles, and need fewer segments."""

    width: int  # bins of a row; rows overlap by half
    stride: int  # every so many segments are used
    bins: int  # that are covered


PLANES = Plane(16, 1, 257), Plane(64, 4, 1025), Plane(256, 16, 2**14 + 1)

_FIRST_ROW = 2  # lower ones would blur the seismic wall
_START = 0.1  # quantile from which the level climbs to that of the quiet spells
_CLIP = 3.0
_CLIPPED_MEAN = 1 - _CLIP / np.expm1(_CLIP)
_FAINT = 0.1  # the power below which about this share of the tiles of steady noise lie
_SIGMAS = 5.0
_DEEP = 0.5  # a shallower quiet spell is left to the noise
_ROUNDS = 3


def noise_between_glitches(
    noise: np.ndarray, floor: np.ndarray, probes: list[np.ndarray], lowest_bin: float
) -> np.ndarray:
    """(S17): `noise` (bins,), lowered wherever tiles whitened by it have quiet spells that steady noise lacks.

    `floor` is its continuum. `probes` are the complex spectra (segments, bins) for each of PLANES.
    """
    noise = noise.copy()
    for plane, spectra in zip(PLANES, probes, strict=True):
        bins, step = spectra.shape[1], plane.width // 2
        first = max(_FIRST_ROW, int(np.ceil(lowest_bin / step)))
        if not len(spectra) or bins < (first + 1) * step:
            continue
        spectra, part = spectra[:, (first - 1) * step :], slice((first - 1) * step, bins)
        # To the narrowest rows, the top of an arch looks like a line; a true line is steady, and they keep it.
        narrowest = plane is PLANES[0]
        if narrowest:
            power = _tile_power(spectra, floor[part], plane.width) / _row_means(noise[part] / floor[part], plane.width)
        else:
            power = _tile_power(spectra, noise[part], plane.width)
        busy = _have_quiet_spells(power)
        if busy.any():
            lines = np.maximum(noise - floor, 0)[part] * (not narrowest)
            noise[part] = np.minimum(noise[part], _refitted(spectra, noise[part] - lines, lines, busy, plane.width))
    return noise


def _have_quiet_spells(power: np.ndarray) -> np.ndarray:
    """Whether each row of tiles (segments, rows, times) is faint more often than steady noise can be."""
    share = (power < _FAINT).sum(axis=0, dtype=np.uint16).sum(axis=1) / power[:, 0].size
    busy = share > _FAINT + _SIGMAS * np.sqrt(_FAINT / power[:, 0].size)
    return busy & (_quiet_levels(power) < _DEEP) if busy.any() else busy  # counting is quick, and mostly enough


def _refitted(spectra: np.ndarray, floor: np.ndarray, lines: np.ndarray, busy: np.ndarray, width: int) -> np.ndarray:
    """The noise (bins,), with a smooth continuum that fits the quiet spells in and beside the `busy` rows."""
    bins, centres = np.arange(len(floor)), width // 2 * np.arange(1, len(busy) + 1)
    weight = np.interp(bins, centres, np.convolve(busy, np.ones(5))[2:-2] > 0)
    log_floor, taper = np.log(floor), hann(width)[1:] / (width / 2)
    for _ in range(_ROUNDS):
        padded = np.pad(log_floor, width // 2 - 1, mode="reflect", reflect_type="odd")
        log_floor += weight * (np.convolve(padded, taper, "valid") - log_floor)
        levels = _quiet_levels(_tile_power(spectra, np.exp(log_floor) + lines, width))
        log_floor += weight * np.interp(bins, centres, np.log(levels))
    return np.exp(log_floor) + lines


def _tile_power(spectra: np.ndarray, noise: np.ndarray, width: int) -> np.ndarray:
    """The power (segments, rows, times) in units of `noise`."""
    step = width // 2
    bins, (taper, waves) = len(noise) // step * step, _basis(width)
    # As pairs of floats, the products need no conversion.
    gains = np.repeat(1 / np.sqrt(noise[:bins].astype(np.float32)), 2).reshape(-1, 2 * step)
    halves = spectra[:, :bins].view(np.float32).reshape(len(spectra), -1, 2 * step)
    # At even times a row's upper half has the waves of its lower half, so the two are added first.
    folded = halves[:, :-1] * (gains[:-1] * taper[0])
    folded += halves[:, 1:] * (gains[1:] * taper[1])
    return power_of(folded.view(np.complex64).reshape(-1, step) @ waves).reshape(*folded.shape[:2], -1)


def _row_means(values: np.ndarray, width: int) -> np.ndarray:
    """The mean (rows, 1) of `values` (bins,) as each row weighs them."""
    weights = hann(width) ** 2
    return np.correlate(values, weights / weights.sum())[:: width // 2, None].astype(np.float32)


def _quiet_levels(power: np.ndarray) -> np.ndarray:
    """The mean power (rows,) of the tiles (segments, rows, times) that hold no glitch."""
    power = np.sort(power.swapaxes(0, 1).reshape(power.shape[1], -1), axis=1)
    totals, each = np.cumsum(power, axis=1), np.arange(len(power))
    level = power[:, int(_START * power.shape[1])] * np.float32(2)
    for _ in range(10):
        kept = np.count_nonzero(power <= _CLIP * level[:, None], axis=1)
        level = totals[each, kept - 1] / (kept * _CLIPPED_MEAN).astype(np.float32)
    return np.maximum(level, 1e-12)


@lru_cache
def _basis(width: int) -> tuple[np.ndarray, np.ndarray]:
    """A row's taper (2, width) for each half as pairs, and the waves (width / 2, times) of a segment's middle half."""
    taper, times = hann(width), np.arange(width // 4, 3 * width // 4, 2)
    # The division also undoes the segment's own taper.
    waves = np.exp(2j * np.pi * np.outer(np.arange(width // 2), times) / width) / (np.sqrt(width) * taper[times])
    return np.repeat(taper, 2).reshape(2, width).astype(np.float32), waves.astype(np.complex64)
