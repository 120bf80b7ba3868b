"""Sets of time as (n, 2) arrays of half-open segments [start, end)."""

import numpy as np
from numpy.typing import ArrayLike


def coalesce(segments: ArrayLike, gap: float = 0.0) -> np.ndarray:
    """The same times as sorted, disjoint, non-empty segments; gaps of up to `gap` are closed."""
    rows = np.asarray(segments, dtype=float).reshape(-1, 2)
    rows = rows[rows[:, 1] > rows[:, 0]]
    if not len(rows):
        return rows
    rows = rows[np.argsort(rows[:, 0])]
    starts, reach = rows[:, 0], np.maximum.accumulate(rows[:, 1])
    parted = starts[1:] > reach[:-1] + gap
    return np.column_stack([starts[np.r_[True, parted]], reach[np.r_[parted, True]]])


def intersect(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The times in both."""
    return _complement(np.vstack([_complement(first), _complement(second)]))


def subtract(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The times in `first` and not in `second`."""
    return intersect(first, _complement(second))


def contains(segments: ArrayLike, times: ArrayLike) -> np.ndarray:
    """Whether each time lies in a segment."""
    return np.searchsorted(coalesce(segments).ravel(), np.asarray(times), side="right") % 2 == 1


def _complement(segments: ArrayLike) -> np.ndarray:
    return coalesce(np.r_[-np.inf, coalesce(segments).ravel(), np.inf])
