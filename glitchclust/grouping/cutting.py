"""Cut groups of points: finely, to propose pieces, or only where the test says so (G4)."""

import numpy as np

from glitchclust.base.rows import thin
from glitchclust.grouping import constants
from glitchclust.grouping.valleys import along_axes, within
from glitchclust.mixture.points import Points

_LLOYD_STEPS = 8


def pieces(points: Points, groups: list[np.ndarray]) -> list[np.ndarray]:
    """Pieces small enough to hold one family each. A component pays for a covariance matrix, so it may span several."""
    done, waiting = [], list(groups)
    while waiting:
        rows, halves = waiting.pop(), None
        if len(rows) >= constants.FEWEST:
            valley, far = along_axes(points, rows)
            if valley.z >= constants.Z_CUT:
                halves = valley.sides(points, rows)
            elif len(rows) > constants.PIECE:
                far = k_means(points.scaled(rows), far.astype(int)) > 0
                halves = rows[~far], rows[far]
        if halves and min(map(len, halves)):
            waiting += halves
        else:
            done.append(rows)
    return done


def divided(points: Points, groups: list[np.ndarray], level: float) -> list[np.ndarray]:
    """The groups, cut again and again at valleys deeper than `level`."""
    done, waiting = [], list(groups)
    while waiting:
        valley = within(points, rows := waiting.pop())
        if valley and valley.depth > level and min(map(len, halves := valley.sides(points, rows))):
            waiting += halves
        else:
            done.append(rows)
    return done


def k_means(coordinates: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Compact cells (n,), numbered from 0, by Lloyd's steps from these labels."""
    for _ in range(_LLOYD_STEPS):
        members = (labels == np.unique(labels)[:, None]).astype(float)
        centres = members @ coordinates / members.sum(axis=1, keepdims=True)
        before, labels = labels, nearest_centre(coordinates, centres)
        if (before == labels).all():
            break
    return np.unique(labels, return_inverse=True)[1]


def cells(coordinates: np.ndarray, count: int) -> np.ndarray:
    """Labels (n,) from 0 of at most `count` compact cells. The same points give the same cells."""
    return k_means(coordinates, nearest_centre(coordinates, thin(coordinates, count)))


def nearest_centre(coordinates: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(axis=1) - 2 * coordinates @ centres.T).argmin(axis=1)
