"""Where a waveform's energy lies."""

import numpy as np

from glitchclust.base.jit import kernel


@kernel
def central_range(values: np.ndarray, share: float, at_most: float) -> tuple[int, int]:
    """The slice that leaves out, on each side, less than this share of the energy and less than `at_most`."""
    total = 0.0
    for value in values:
        total += value * value
    allowed = min(at_most, share * total)
    start, dropped = 0, values[0] ** 2
    while dropped < allowed:
        start += 1
        dropped += values[start] ** 2
    stop, dropped = len(values), values[-1] ** 2
    while dropped < allowed:
        stop -= 1
        dropped += values[stop - 1] ** 2
    return start, stop


@kernel
def central_ranges(rows: np.ndarray, share: float, at_most: float) -> np.ndarray:
    """The `central_range` (n, 2) of each row."""
    ranges = np.empty((len(rows), 2), np.int64)
    for row in range(len(rows)):
        ranges[row, 0], ranges[row, 1] = central_range(rows[row], share, at_most)
    return ranges


def peak_positions(analytic: np.ndarray) -> np.ndarray:
    """Where each envelope (n, samples) is highest, between samples."""
    envelope = np.abs(analytic)
    top = envelope[:, 1:-1].argmax(axis=1) + 1
    before, here, after = (envelope[np.arange(len(top)), top + step].astype(float) for step in (-1, 0, 1))
    return top + np.clip((after - before) / np.maximum(4 * here - 2 * before - 2 * after, 1e-30), -0.5, 0.5)
