"""Sets of time as (n, 2) arrays of half-open segments [start, end)."""

import numpy as np
from numpy.typing import ArrayLike


def coalesce(segments: ArrayLike, gap: float = 0.0) -> np.ndarray:
    """The same times as sorted, disjoint, non-empty segments; gaps of up to `gap` are closed."""
    rows = np.asarray(segments, dtype=float).reshape(-1, 2)
    rows = rows[rows[:, 1] > rows[:, 0]]
    if len(rows) < 2:
        return rows
    rows = rows[rows[:, 0].argsort()]
    starts = rows[:, 0]
    reach = np.maximum.accumulate(rows[:, 1])
    parted = starts[1:] > reach[:-1] + gap
    return np.column_stack([starts[np.concatenate([[True], parted])], reach[np.concatenate([parted, [True]])]])


def intersect(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The times in both."""
    return subtract(first, _complement(second))


def subtract(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The times in `first` and not in `second`."""
    return _complement(np.concatenate([_complement(first), np.asarray(second, dtype=float).reshape(-1, 2)]))


def contains(segments: ArrayLike, times: ArrayLike) -> np.ndarray:
    """Whether each time lies in a segment."""
    return np.searchsorted(coalesce(segments).ravel(), np.asarray(times), side="right") % 2 == 1


def _complement(segments: ArrayLike) -> np.ndarray:
    gaps = np.concatenate([[-np.inf], coalesce(segments).ravel(), [np.inf]]).reshape(-1, 2)
    return gaps[gaps[:, 1] > gaps[:, 0]]
