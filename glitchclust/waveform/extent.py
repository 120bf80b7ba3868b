"""Where a waveform's energy lies."""

import numpy as np

from glitchclust.base.jit import inner, kernel

_DROPPED_ENERGY = 0.05  # at each end, in units of the noise variance
_DROPPED_SHARE = 1e-3
_STRIDE = 128  # values that are passed over at a time


def central_range(values: np.ndarray, share: float, at_most: float) -> np.ndarray:
    return central_ranges(values[None], share, at_most)[0]


def filled_ranges(rows: np.ndarray) -> np.ndarray:
    """The slices (n, 2) that hold all that matters of rows in units of the whitened noise."""
    return central_ranges(rows, _DROPPED_SHARE, _DROPPED_ENERGY)


def central_ranges(rows: np.ndarray, share: float, at_most: float) -> np.ndarray:
    """The slices (n, 2) that leave out, at each end of a row, less than this share of its energy and than `at_most`."""
    ranges = np.empty((len(rows), 2), np.int64)
    _find_ranges(rows, share, at_most, ranges)
    return ranges


@kernel
def _find_ranges(rows: np.ndarray, share: float, at_most: float, ranges: np.ndarray) -> None:
    for row in range(len(rows)):
        values = rows[row]
        allowed = share * _energy(values, 0, len(values))
        allowed = allowed if allowed < at_most else at_most
        ranges[row, 0], ranges[row, 1] = _reach(values, 0, 1, allowed), _reach(values, len(values), -1, allowed)


@inner
def _reach(values: np.ndarray, edge: int, way: int, allowed: float) -> int:
    """How far an edge can move this way, and pass less than the `allowed` energy."""
    step = _STRIDE
    while step:
        first = edge if way > 0 else edge - step
        part = _energy(values, first, first + step) if 0 <= first <= len(values) - step else np.inf
        if part < allowed:
            edge, allowed = edge + way * step, allowed - part
        else:
            step //= 2
    return edge


@inner
def _energy(values: np.ndarray, start: int, stop: int) -> float:
    total = 0.0
    for index in range(np.uint64(start), np.uint64(stop)):
        total += values[index] * values[index]
    return total


def peak_positions(analytic: np.ndarray) -> np.ndarray:
    """Where each envelope (n, samples) is highest, between samples."""
    envelope = np.abs(analytic)
    top = envelope[:, 1:-1].argmax(axis=1) + 1
    before, here, after = (envelope[np.arange(len(top)), top + step].astype(float) for step in (-1, 0, 1))
    return top + np.clip((after - before) / np.maximum(4 * here - 2 * before - 2 * after, 1e-30), -0.5, 0.5)
