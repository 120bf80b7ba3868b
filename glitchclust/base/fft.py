"""FFTs along the last axis, by ducc0, which takes two thirds of the time of `scipy.fft`. The arguments are scipy's."""

from collections.abc import Callable

import numpy as np
from ducc0 import fft as ducc
from numpy.fft import fftfreq as fftfreq
from numpy.fft import rfftfreq as rfftfreq

_LAST = (-1,)
_ROOTS = {"backward": 0, "ortho": 1, "forward": 2}  # of the length, by which a forward transform is divided


def next_fast_len(least: int, real: bool = False) -> int:
    return ducc.good_size(least, real)


def fft(values: np.ndarray, n: int | None = None, norm: str = "backward", overwrite_x: bool = False) -> np.ndarray:
    """With `overwrite_x`, complex values of the right length are transformed in place."""
    return _complex_transform(values, n, True, _ROOTS[norm], overwrite_x)


def ifft(values: np.ndarray, n: int | None = None, norm: str = "backward", overwrite_x: bool = False) -> np.ndarray:
    return _complex_transform(values, n, False, 2 - _ROOTS[norm], overwrite_x)


def rfft(values: np.ndarray, n: int | None = None, norm: str = "backward") -> np.ndarray:
    return _each_row(ducc.r2c, _resized(values, n, np.float32), _LAST, True, _ROOTS[norm])


def irfft(values: np.ndarray, n: int | None = None, norm: str = "backward") -> np.ndarray:
    n = n or 2 * (values.shape[-1] - 1)
    return _each_row(ducc.c2r, _resized(values, n // 2 + 1, np.complex64), _LAST, n, False, 2 - _ROOTS[norm])


def dct(values: np.ndarray, norm: str) -> np.ndarray:
    return _each_row(ducc.dct, _resized(values, None, np.float32), 2, _LAST, _ROOTS[norm])


def idct(values: np.ndarray, n: int | None = None, *, norm: str) -> np.ndarray:
    return _each_row(ducc.dct, _resized(values, n, np.float32), 3, _LAST, 2 - _ROOTS[norm])


def _complex_transform(values: np.ndarray, n: int | None, forward: bool, roots: int, overwrite: bool) -> np.ndarray:
    resized = _resized(values, n, np.complex64)
    is_spare = resized.size and (overwrite or not np.may_share_memory(resized, values))
    return _each_row(ducc.c2c, resized, _LAST, forward, roots, resized if is_spare else None)


def _each_row(transform: Callable[..., np.ndarray], rows: np.ndarray, *arguments: object) -> np.ndarray:
    """ducc0 refuses an array with no rows."""
    if rows.size:
        return transform(rows, *arguments)
    one = transform(np.zeros(rows.shape[-1], rows.dtype), *arguments)
    return np.empty((*rows.shape[:-1], len(one)), one.dtype)


def _resized(values: np.ndarray, length: int | None, least: type) -> np.ndarray:
    """Cut or filled with zeros to a length, and of at least this type."""
    kind = np.result_type(values, least)
    if length is None or length <= values.shape[-1]:
        return values[..., :length].astype(kind, copy=False)
    longer = np.zeros((*values.shape[:-1], length), kind)
    longer[..., : values.shape[-1]] = values
    return longer
