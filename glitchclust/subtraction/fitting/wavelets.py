"""Whitened data as a sum of sine-Gaussian wavelets, found one by one, the loudest first (matching pursuit)."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from glitchclust.base import fft
from glitchclust.base.jit import kernel
from glitchclust.signal.periodogram import power_of

# A wavelet is sqrt(2) Re(amplitude g(t - time) exp(2 pi i frequency (t - time))), with g a Gaussian of unit norm and
# standard deviation `width`. All is in samples, and |amplitude| is the SNR.
WAVELET = np.dtype([("time", float), ("frequency", float), ("width", float), ("amplitude", complex)])

REACH = 4  # widths on each side, beyond which a wavelet is zero

_LEAST_CYCLES = 2 / (2 * np.pi)  # in a width: with fewer, a wavelet overlaps its mirror image at negative frequency
_PENALTY = 14.0
_MOST_PAIRS = 2**16  # at a time
_NEGLIGIBLE = 0.01  # SNR
_BLOCK = 64  # candidates whose best is remembered


def energy(wavelets: np.ndarray) -> np.ndarray:
    """Squared SNR."""
    return np.abs(wavelets["amplitude"]) ** 2


def penalties(wavelets: np.ndarray, rate: int) -> np.ndarray:
    """The energy that each must explain. Above 30 Hz there are more wavelets, so noise reaches further."""
    return _PENALTY + 2 * np.log(np.maximum(wavelets["frequency"] * rate / 30, 1))


def transform(samples: np.ndarray, width: int) -> np.ndarray:
    """The amplitudes (times, frequencies), but for their signs, of a fine grid of wavelets, each fitted alone."""
    length = 2 * REACH * width
    padded = np.zeros(len(samples) + length, np.float32)
    padded[length // 2 : -length // 2] = samples
    frames = as_strided(padded, (-(-len(samples) // width), length), (width * padded.itemsize, padded.itemsize))
    return fft.rfft(frames * _taper(width))


def loud_wavelets(samples: np.ndarray, widths: Iterable[int], least: float, top: float = 0.5) -> np.ndarray:
    """Those wavelets of `transform` that have an energy above `least`, and a frequency below `top`."""
    edge = math.ceil(2 * REACH * _LEAST_CYCLES)
    samples = samples.astype(np.float32)
    parts = []
    for width in widths:
        length = 2 * REACH * width
        spectra = transform(samples, width)
        places = np.flatnonzero(power_of(spectra) > least)
        frame, column = np.divmod(places, spectra.shape[1])
        is_kept = (column >= edge) & (column < min(math.ceil(top * length), length // 2 + 1 - edge))
        parts.append((frame[is_kept], column[is_kept], np.full(is_kept.sum(), width), spectra.ravel()[places[is_kept]]))
    frame, column, width_of, amplitude = map(np.concatenate, zip(*parts, strict=True))
    found = np.empty(len(frame), WAVELET)
    found["time"] = frame * width_of
    found["frequency"] = column / (2 * REACH * width_of)
    found["width"] = width_of
    found["amplitude"] = np.where(column % 2, -amplitude, amplitude)
    return found


def pursue(candidates: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Take out the candidate that most exceeds its `least` energy, refit the others to what is left, and so on."""
    order = np.lexsort([candidates["time"], candidates["width"]])
    candidates = candidates[order]
    time, frequency, width, left = (candidates[name].copy() for name in ("time", "frequency", "width", "amplitude"))
    starts = np.append(np.unique(width, return_index=True)[1], len(width))
    taken = _pursue(time, frequency, width, left, least[order], starts)
    candidates["amplitude"] = taken
    return candidates[taken != 0]


def waveform(wavelets: np.ndarray, length: int, start: int = 0) -> np.ndarray:
    """The sum (length,) of the wavelets, from the sample `start` on."""
    total = np.zeros(length)
    _add(wavelets, start, total)
    return total


def project(wavelets: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The amplitude (n,) that each wavelet would have, fitted alone to the samples."""
    amplitudes = np.zeros(len(wavelets), complex)
    for row, (time, frequency, width, _) in enumerate(wavelets.tolist()):
        where = np.arange(max(int(time - REACH * width), 0), min(int(time + REACH * width), len(samples)))
        shape = _envelope(where - time, width) * np.exp(-2j * np.pi * frequency * (where - time))
        amplitudes[row] = math.sqrt(2) * shape @ samples[where]
    return amplitudes


def spectra(wavelets: np.ndarray, length: int, bins: int) -> np.ndarray:
    """The first bins (n, bins) of each one's transform over `length` samples, with unit norm."""
    frequency, width = (wavelets[name][:, None].astype(np.float32) for name in ("frequency", "width"))
    grid = np.arange(bins, dtype=np.float32) / length
    size = np.exp(-np.minimum(2 * (np.pi * width * (grid - frequency)) ** 2, 20)) * np.sqrt(
        2 * math.sqrt(math.pi) * width / length
    )
    phase = (-2 * np.pi * (np.arange(bins) * wavelets["time"][:, None] / length % 1)).astype(np.float32)
    return size * (np.cos(phase) + 1j * np.sin(phase))


def extent(wavelets: np.ndarray, widths: float = REACH) -> tuple[int, int]:
    """The range of samples within so many widths of some wavelet."""
    reach = widths * wavelets["width"]
    return int((wavelets["time"] - reach).min()), int((wavelets["time"] + reach).max()) + 1


def together(groups: Iterable[np.ndarray]) -> np.ndarray:
    """The wavelets of any number of groups."""
    return np.concatenate([np.zeros(0, WAVELET), *groups], dtype=WAVELET)


def later(wavelets: np.ndarray, samples: float) -> np.ndarray:
    moved = wavelets.copy()
    moved["time"] += samples
    return moved


def distance(first: np.ndarray, second: np.ndarray, *, in_time: bool = True) -> np.ndarray:
    """Squared distance (first, second): in time and frequency, in units of their own spread; in width, in octaves."""
    return _distances(first, second, float(in_time))


def least_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From each of the first to the nearest of the second."""
    blocks = np.array_split(first, len(first) * len(second) // _MOST_PAIRS + 1)
    return np.concatenate([distance(block, second).min(axis=1, initial=np.inf) for block in blocks])


@cache
def _taper(width: int) -> np.ndarray:
    return (np.sqrt(2) * _envelope(np.arange(-REACH * width, REACH * width), width)).astype(np.float32)


def _envelope(lag: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (lag / width) ** 2) / math.sqrt(width * math.sqrt(math.pi))


@kernel
def _add(wavelets: np.ndarray, start: int, total: np.ndarray) -> None:
    """From sample to sample, a wavelet changes by a factor that itself changes by a constant one."""
    for one in wavelets:
        low = max(int(one.time - REACH * one.width), start)
        high = min(int(one.time + REACH * one.width), start + len(total))
        lag = low - one.time
        bend = -0.5 / one.width**2
        turn = 2j * math.pi * one.frequency
        if low < high:
            value = one.amplitude * np.exp(bend * lag**2 + turn * lag) * math.sqrt(2 / (one.width * math.sqrt(math.pi)))
            step = np.exp(bend * (2 * lag + 1) + turn)
            change = math.exp(2 * bend)
            for sample in range(low - start, high - start):
                total[sample] += value.real
                value *= step
                step *= change


@kernel
def _distances(first: np.ndarray, second: np.ndarray, time_weight: float) -> np.ndarray:
    apart = np.empty((len(first), len(second)))
    octaves = np.empty(len(second))
    for column, other in enumerate(second):
        octaves[column] = math.log2(other.width)
    for row, one in enumerate(first):
        octave = math.log2(one.width)
        for column, other in enumerate(second):
            in_frequency = (2 * math.pi * (one.frequency - other.frequency) * one.width * other.width) ** 2
            in_both = (in_frequency + time_weight * (one.time - other.time) ** 2) / (one.width**2 + other.width**2)
            apart[row, column] = in_both + (octave - octaves[column]) ** 2
    return apart


@kernel
def _pursue(
    time: np.ndarray, frequency: np.ndarray, width: np.ndarray, left: np.ndarray, least: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """The rows from each of `starts` on share a width, and are sorted by time."""
    taken = np.zeros(len(left), np.complex128)
    excess = left.real**2 + left.imag**2 - least
    tops = np.zeros(-(-len(left) // _BLOCK))
    stale = np.ones(len(tops), np.bool_)
    while True:
        best = -1
        most = 0.0
        for block in range(len(tops)):
            if stale[block]:
                tops[block] = excess[block * _BLOCK : (block + 1) * _BLOCK].max()
                stale[block] = False
            if tops[block] > most:
                best = block * _BLOCK
                most = tops[block]
        if best < 0:
            return taken
        while excess[best] < most:
            best += 1
        amplitude = left[best]
        taken[best] += amplitude
        unrelated = 2 * math.log(abs(amplitude) / _NEGLIGIBLE)  # squared distance
        for group in range(len(starts) - 1):
            first = starts[group]
            stop = starts[group + 1]
            mine = width[best] ** 2
            other = width[first] ** 2
            per_spread = 1 / (mine + other)
            reach = math.sqrt(unrelated * (mine + other))
            size = math.sqrt(2 * width[first] * width[best] * per_spread)
            for row in range(first + np.searchsorted(time[first:stop], time[best] - reach), stop):
                lag = time[row] - time[best]
                if lag > reach:
                    break
                for side in (1.0, -1.0):  # the wavelet, and its mirror image
                    own = 2 * math.pi * side * frequency[best]
                    theirs = 2 * math.pi * frequency[row]
                    apart = (lag * lag + (own - theirs) ** 2 * mine * other) * per_spread
                    if apart > unrelated:
                        break
                    turn = lag * (own * mine + theirs * other) * per_spread
                    overlap = size * math.exp(-apart / 2) * complex(math.cos(turn), math.sin(turn))
                    left[row] -= complex(amplitude.real, side * amplitude.imag) * overlap
                    excess[row] = left[row].real ** 2 + left[row].imag ** 2 - least[row]
                    stale[row // _BLOCK] = True
