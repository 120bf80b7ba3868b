"""Which points are most worth labelling next."""

import numpy as np

from glitchclust.base.rows import rows_by_label, thin

MOST_ASKED = 100
_CANDIDATES = 700
_BLOCK = 4096
_CURIOSITY = 0.02  # the doubt that is left in a point of probability 1
_NEIGHBOURHOOD = 25  # a label tells about one point in so many, the nearest


def worth_labelling(
    view: np.ndarray, family: np.ndarray, probability: np.ndarray, labelled: np.ndarray, unnamed: np.ndarray
) -> np.ndarray:
    """Rows, the best first. `family` (n,) is negative for points that are not to be asked about.

    First comes the middle of each family that is `unnamed` (n,), largest first. Then each is the point that brings
    the most doubt near to a label.
    """
    bare = [rows for number, rows in rows_by_label(family).items() if number >= 0 and unnamed[rows[0]]]
    bare = sorted(bare, key=len, reverse=True)[: MOST_ASKED // 2]
    bare = [rows for rows in bare if not labelled[rows].any()]
    asked = [rows[_distances(view[rows], np.median(view[rows], axis=0)[None]).argmin()] for rows in bare]
    free = np.setdiff1d(np.flatnonzero((family >= 0) & ~labelled), asked)
    candidates, known = thin(free, _CANDIDATES), np.r_[np.flatnonzero(labelled), asked].astype(int)
    if not len(candidates):
        return np.array(asked, int)
    doubt = (1 - probability[candidates] + _CURIOSITY).astype(np.float32)
    distance = _distances(view[candidates], view[candidates])
    reach = np.sort(distance, axis=0)[-(-(len(candidates) - 1) // _NEIGHBOURHOOD)] + 1e-9
    nearness = np.exp(-distance / reach).astype(np.float32)
    covered = np.exp(-_least_distances(view[candidates], view[known]) / reach).astype(np.float32)
    for _ in range(MOST_ASKED - len(asked)):
        gains = np.maximum(nearness - covered, 0) @ doubt
        if not gains[best := gains.argmax()]:
            break
        asked.append(candidates[best])
        covered = np.maximum(covered, nearness[best])
    return np.array(asked, int)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T, 0))


def _least_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    blocks = np.array_split(second, len(second) // _BLOCK + 1)
    return np.min([_distances(first, block).min(axis=1, initial=np.inf) for block in blocks], axis=0)
