"""Things in order of time, linked to their neighbours."""

import numpy as np


def pairs(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with j from `first[i]` up to `stop[i]`."""
    counts = np.maximum(stop - first, 0)
    owners = np.repeat(np.arange(len(first)), counts)
    return owners, np.arange(len(owners)) + (first - np.cumsum(counts) + counts)[owners]


def connected_groups(count: int, early: np.ndarray, late: np.ndarray) -> np.ndarray:
    """For each of `count` things, the first of all that the links from `early` to `late` connect it with."""
    head = np.arange(count)
    while (head[early] != head[late]).any():
        np.minimum.at(head, np.maximum(head[early], head[late]), np.minimum(head[early], head[late]))
        while (head != head[head]).any():
            head = head[head]
    return head
