"""Which points are most worth labelling next."""

import numpy as np

from glitchclust.base.neighbours import distances, nearest
from glitchclust.base.rows import rows_by_label, thin

MOST_ASKED = 100
_CANDIDATES = 700
_CURIOSITY = 0.02  # the doubt that is left in a point of probability 1
_NEIGHBOURHOOD = 25  # a label tells about one point in so many, the nearest


def worth_labelling(
    coordinates: np.ndarray, family: np.ndarray, probability: np.ndarray, labelled: np.ndarray, unnamed: np.ndarray
) -> np.ndarray:
    """Rows, the best first. `family` (n,) is negative for points that are not to be asked about.

    First comes the middle of each family that is `unnamed` (n,), largest first. Then each is the point that brings
    the most doubt near to a label.
    """
    bare = [rows for number, rows in rows_by_label(family).items() if number >= 0 and unnamed[rows[0]]]
    bare = sorted(bare, key=len, reverse=True)[: MOST_ASKED // 2]
    bare = [rows for rows in bare if not labelled[rows].any()]
    asked = [rows[distances(coordinates[rows], np.median(coordinates[rows], axis=0)[None]).argmin()] for rows in bare]
    free = np.setdiff1d(np.flatnonzero((family >= 0) & ~labelled), asked)
    candidates, known = thin(free, _CANDIDATES), np.r_[np.flatnonzero(labelled), asked].astype(int)
    if not len(candidates):
        return np.array(asked, int)
    doubt = (1 - probability[candidates] + _CURIOSITY).astype(np.float32)
    distance = distances(coordinates[candidates], coordinates[candidates])
    reach = np.sort(distance, axis=0)[-(-(len(candidates) - 1) // _NEIGHBOURHOOD)] + 1e-9
    nearness = np.exp(-distance / reach).astype(np.float32)
    covered = np.exp(
        -nearest(coordinates[candidates], coordinates[known], 1)[1].min(axis=1, initial=np.inf) / reach
    ).astype(np.float32)
    uncovered = np.maximum(nearness.T - covered[:, None], 0, order="C")
    for _ in range(MOST_ASKED - len(asked)):
        gains = doubt @ uncovered
        if not gains[best := gains.argmax()]:
            break
        asked.append(candidates[best])
        nearer = np.flatnonzero(uncovered[:, best])
        uncovered[nearer] = np.maximum(uncovered[nearer] - uncovered[nearer, best, None], 0)
    return np.array(asked, int)
