"""The inverse FFT, without its 1/n, of eight rows at once. Lengths are products of twos and threes."""

import math
from functools import cache

import numpy as np

from glitchclust.base.jit import inner
from glitchclust.signal.lanes import load, store

_SINE = math.sqrt(3) / 2 * 1j


@cache
def slots(length: int) -> np.ndarray:
    """Where each of the `length` inputs must be put before `transform`."""
    if length <= 3:
        return np.arange(length)
    radix = 4 if length % 4 == 0 else 2 if length % 2 == 0 else 3
    return (slots(length // radix)[:, None] + np.arange(radix) * (length // radix)).ravel()


def roots_for(longest: int) -> np.ndarray:
    """Roots of unity that serve every length up to this one that has at most one three."""
    return roots_of_unity(3 << (longest - 1).bit_length())


def roots_of_unity(count: int) -> np.ndarray:
    """They serve every length that divides `count`."""
    return np.exp(2j * np.pi * np.arange(count) / count).astype(np.complex64)


@inner
def transform(values: np.ndarray, start: int, stop: int, length: int, roots: np.ndarray) -> None:
    """Transform each `length` values from `start` to `stop`, in place, by decimation in time."""
    done = 1
    while length // done % 3 == 0:
        step = len(roots) // (3 * done)
        for first in range(start, stop, 3 * done):
            for at in range(first, first + done):
                turn = np.uint64((at - first) * step)
                a, b = load(values, at), load(values, at + done) * roots[turn]
                c = load(values, at + 2 * done) * roots[turn + turn]
                middle, side = a - (b + c) * 0.5, (b - c) * _SINE
                store(values, at, a + b + c)
                store(values, at + done, middle + side)
                store(values, at + 2 * done, middle - side)
        done *= 3
    if length // done % 3 == 2:  # an odd power of two
        step = len(roots) // (2 * done)
        for first in range(start, stop, 2 * done):
            for at in range(first, first + done):
                a, b = load(values, at), load(values, at + done) * roots[(at - first) * step]
                store(values, at, a + b)
                store(values, at + done, a - b)
        done *= 2
    while done < length:
        step = len(roots) // (4 * done)
        for first in range(start, stop, 4 * done):
            for at in range(first, first + done):
                turn = np.uint64((at - first) * step)
                a, b = load(values, at), load(values, at + done) * roots[turn]
                c = load(values, at + 2 * done) * roots[turn + turn]
                d = load(values, at + 3 * done) * roots[turn + turn + turn]
                store(values, at, (a + c) + (b + d))
                store(values, at + done, (a - c) + (b - d) * 1j)
                store(values, at + 2 * done, (a + c) - (b + d))
                store(values, at + 3 * done, (a - c) - (b - d) * 1j)
        done *= 4
