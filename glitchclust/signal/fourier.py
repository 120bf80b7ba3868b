"""scipy's FFTs along the last axis, but in lanes where they can be: that takes about half the time.

A row of 8 m numbers is laid out as m values of 8 lanes. They are transformed, turned, and transformed again.
"""

from functools import lru_cache
from typing import Literal

import numpy as np
import scipy.fft

from glitchclust.base.jit import inner, kernel
from glitchclust.signal.lane_fft import roots_of_unity, slots, transform
from glitchclust.signal.lanes import LANES, flipped, lanes_named, load, load_run, mirrored, store, store_run, turn

Norm = Literal["backward", "ortho", "forward"]

_FORWARD_POWER = {"backward": 0, "ortho": 0.5, "forward": 1}  # of the length, by which a forward transform divides
_SQUARE = tuple(slots(LANES).tolist())


def fft(rows: np.ndarray, norm: Norm = "backward") -> np.ndarray:
    length = rows.shape[-1]
    if not _suits(rows, length):
        return scipy.fft.fft(rows, norm=norm)
    return _transformed(_laid_out(rows, length, np.complex64), length, -1, False, length ** -_FORWARD_POWER[norm])


def ifft(rows: np.ndarray, length: int | None = None, norm: Norm = "backward", overwrite: bool = False) -> np.ndarray:
    length = length or rows.shape[-1]
    if not _suits(rows, length):
        return scipy.fft.ifft(rows, length, norm=norm, overwrite_x=overwrite)
    if not (overwrite and rows.shape[-1] == length and rows.dtype == np.complex64 and rows.flags.carray):
        rows = _laid_out(rows, length, np.complex64)
    return _transformed(rows, length, 1, False, length ** (_FORWARD_POWER[norm] - 1))


def rfft(
    rows: np.ndarray, length: int | None = None, norm: Norm = "backward", taper: np.ndarray | None = None
) -> np.ndarray:
    """The rows are first multiplied by the `taper`, if there is one."""
    length = length or rows.shape[-1]
    if not _suits(rows, length / 2):
        return scipy.fft.rfft(rows if taper is None else rows * taper, length, norm=norm)
    pairs = _laid_out(rows[..., :length], length + 2, np.float32, taper).view(np.complex64)
    return _transformed(pairs, length // 2, -1, True, length ** -_FORWARD_POWER[norm] / 2)


def irfft(spectra: np.ndarray, length: int | None = None, norm: Norm = "backward") -> np.ndarray:
    length = length or 2 * (spectra.shape[-1] - 1)
    if not _suits(spectra, length / 2):
        return scipy.fft.irfft(spectra, length, norm=norm)
    half = length // 2
    pairs = _laid_out(spectra, half, np.complex64)
    pairs.imag[..., 0] = spectra.real[..., half] if spectra.shape[-1] > half else 0
    return _transformed(pairs, half, 1, True, length ** (_FORWARD_POWER[norm] - 1)).view(np.float32)


def _suits(rows: np.ndarray, length: float) -> bool:
    """Lanes are of single precision, and have radices of two and three."""
    return rows.dtype.char in "fF" and length % LANES**2 == 0 and 6**32 % int(length) == 0


def _laid_out(rows: np.ndarray, length: int, dtype: type, taper: np.ndarray | None = None) -> np.ndarray:
    """A copy, cut or filled with zeros."""
    copy: np.ndarray = np.empty((*rows.shape[:-1], length), dtype)
    kept = min(rows.shape[-1], length)
    if taper is None:
        copy[..., :kept] = rows[..., :kept]
    else:
        np.multiply(rows[..., :kept], taper[:kept], out=copy[..., :kept])
    copy[..., kept:] = 0
    return copy


def _transformed(rows: np.ndarray, length: int, sign: int, real: bool, scale: float) -> np.ndarray:
    work = lanes_named("fourier", length // LANES)
    _transform_rows(rows.reshape(-1, rows.shape[-1]), *_tables(length), work, np.float32(sign), real, np.float32(scale))
    return rows


@lru_cache(32)
def _tables(length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The slots and roots of the first transform, the factors between the two, and those that untangle real data."""
    count = length // LANES
    steps = np.arange(count)
    within = np.exp(1j * np.pi * np.arange(LANES) / length)
    between = np.cumprod(np.where(np.arange(LANES), np.exp(2j * np.pi * steps / length)[:, None], 1), axis=1)
    tangles = 1j * np.outer(np.exp(1j * np.pi * steps[: count // 2 + 1] / count), within)
    return slots(count), roots_of_unity(count), between.astype("c8").ravel(), tangles.astype("c8").ravel()


@kernel
def _transform_rows(
    rows: np.ndarray,
    places: np.ndarray,
    roots: np.ndarray,
    between: np.ndarray,
    tangles: np.ndarray,
    work: np.ndarray,
    sign: np.float32,
    real: bool,
    scale: np.float32,
) -> None:
    """In place. A real row is taken as pairs. Before its inverse transform, the Nyquist term is the first's partner."""
    count = len(places)
    for number in range(len(rows)):
        row = rows[number]
        if real and sign > 0:
            _untangle(row, LANES * count, tangles, sign)
        for at in range(count):
            store(work, places[at], flipped(load_run(row, LANES * at), sign))
        transform(work, 0, count, count, roots)
        for first in range(0, count, LANES):
            for at in range(first, first + LANES):
                store(work, at, load(work, at) * load_run(between, LANES * at))
            turn(work, first, _SQUARE)
        transform(work, 0, count, LANES, roots)
        for at in range(LANES):
            for first in range(0, count, LANES):
                store_run(row, first + at * count, flipped(load(work, first + at), sign) * scale)
        if real and sign < 0:
            _untangle(row, LANES * count, tangles, sign)
            row[0], row[LANES * count] = 2 * row[0].real, 2 * row[0].imag


@inner
def _untangle(row: np.ndarray, length: int, tangles: np.ndarray, sign: np.float32) -> None:
    """Between the spectrum of real numbers and that of their pairs, either way."""
    row[0] = complex(row[0].real + row[0].imag, row[0].real - row[0].imag)
    for low in range(1, length // 2, LANES):
        high = length - low - (LANES - 1)
        a, b = load_run(row, low), mirrored(load_run(row, high))
        odd = (a - b) * flipped(load_run(tangles, low), sign)
        store_run(row, low, a + b + odd)
        store_run(row, high, mirrored(a + b - odd))
