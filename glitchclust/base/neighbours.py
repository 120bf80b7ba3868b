"""Nearest neighbours by brute force, which in dozens of dimensions beats a tree."""

import numpy as np

from glitchclust.base.jit import kernel

_VALUES = 2**17  # distances at a time


def nearest(
    points: np.ndarray, among: np.ndarray, count: int, allowance: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows (n, count) of `among` that are nearest to each of the points (n, d), in order, and their distances.

    In choosing them, each one's `allowance` is taken off its squared distance.
    """
    count = min(count, len(among))
    rows = np.zeros((len(points), count), np.int64)
    if not rows.size:
        return rows, np.zeros(rows.shape)
    centre = np.median(among, axis=0)
    others = (among - centre).astype(np.float32)
    allowance = np.zeros(len(among)) if allowance is None else allowance
    halves = (np.vecdot(others, others) - allowance).astype(np.float32) / 2
    lengths = np.empty(rows.shape)
    step = _VALUES // len(among) + 1
    for first in range(0, len(points), step):
        some = slice(first, first + step)
        chosen = rows[some]
        _find_least(halves, (points[some] - centre).astype(np.float32) @ others.T, np.empty(count, np.float32), chosen)
        offsets = among[chosen] - points[some, None]
        squares = np.vecdot(offsets, offsets)
        order = np.argsort(squares - allowance[chosen], axis=1, kind="stable")
        rows[some] = np.take_along_axis(chosen, order, axis=1)
        lengths[some] = np.sqrt(np.take_along_axis(squares, order, axis=1))
    return rows, lengths


@kernel
def _find_least(halves: np.ndarray, products: np.ndarray, least: np.ndarray, chosen: np.ndarray) -> None:
    """The columns of each row for which `halves - products` is least. Few enter the list, so it beats a partition."""
    last = len(least) - 1
    for row in range(len(products)):
        for place in range(len(least)):
            least[place] = np.inf
            chosen[row, place] = place
        for column in range(len(halves)):
            score = halves[column] - products[row, column]
            if score < least[last]:
                place = last
                while place and least[place - 1] > score:
                    least[place] = least[place - 1]
                    chosen[row, place] = chosen[row, place - 1]
                    place -= 1
                least[place] = score
                chosen[row, place] = column


def nearest_others(
    points: np.ndarray, count: int, allowance: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest`, among the points themselves, with none its own neighbour."""
    rows, lengths = nearest(points, points, count + 1, allowance)
    others = np.argsort(rows == np.arange(len(points))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(rows, others, axis=1), np.take_along_axis(lengths, others, axis=1)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each of some points (n, d) and each of others (m, d)."""
    squares = np.vecdot(first, first)[:, None] + np.vecdot(second, second) - 2 * first @ second.T
    return np.sqrt(np.maximum(squares, 0))
