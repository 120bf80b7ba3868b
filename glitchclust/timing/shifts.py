"""The exact law of a total count, when each of its parts is moved in time independently of the others."""

import numpy as np

SMALLEST_P = 1e-300


def chance_of_total(laws: np.ndarray, total: int) -> float:
    """The chance that the parts add up to at least `total`. `laws` (parts, counts) has the chances of 0, 1, 2, ..."""
    while len(laws) > max(laws.shape[1], 1):
        laws = _in_pairs(laws)
    law_of_sum = np.ones(1)
    fewest = 0
    for law in laws:
        law_of_sum = np.convolve(law_of_sum, law)
        # Without its negligible ends, the law of the sum grows only as the root of the number of parts.
        kept = np.flatnonzero(law_of_sum > SMALLEST_P * 1e-7)
        law_of_sum = law_of_sum[kept[0] : kept[-1] + 1]
        fewest += kept[0]
    return min(float(law_of_sum[max(total - fewest, 0) :].sum()), 1.0)


def shifted_chance(counts: np.ndarray, total: int) -> float:
    """The same, for parts whose counts (parts, shifts) at equally likely shifts are known."""
    parts = np.repeat(np.arange(len(counts)), counts.shape[1])
    laws = laws_of(parts, counts.ravel(), np.ones(counts.size)) / counts.shape[1]
    return max(chance_of_total(laws, total), SMALLEST_P)


def laws_of(parts: np.ndarray, counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The sum (parts, counts) of the chances (n,) of each part (n,) and count (n,)."""
    shape = parts.max() + 1, counts.max() + 1
    return np.bincount(parts * shape[1] + counts, chances, shape[0] * shape[1]).reshape(shape)


def _in_pairs(laws: np.ndarray) -> np.ndarray:
    """The laws of the sums of neighbouring parts: many short convolutions at once."""
    width = laws.shape[1]
    if len(laws) % 2:
        laws = np.vstack([laws, np.eye(1, width)])
    sums = np.zeros((len(laws) // 2, 2 * width - 1))
    for count in range(width):
        sums[:, count : count + width] += laws[0::2, count, None] * laws[1::2]
    return sums[:, : np.flatnonzero(sums.any(axis=0))[-1] + 1]
