"""The exact law of a total count, when each of its parts is moved in time independently of the others."""

from collections.abc import Iterable

import numpy as np

SMALLEST_P = 1e-300


def chance_of_total(laws: Iterable[np.ndarray], total: int) -> float:
    """The chance that the parts add up to at least `total`. Each law has the chances of 0, 1, 2, ..."""
    law_of_sum = np.ones(1)
    fewest = 0
    for law in laws:
        law_of_sum = np.convolve(law_of_sum, law)
        # Without its negligible ends, the law of the sum grows only as the root of the number of parts.
        kept = np.flatnonzero(law_of_sum > SMALLEST_P * 1e-7)
        law_of_sum = law_of_sum[kept[0] : kept[-1] + 1]
        fewest += kept[0]
    return float(np.clip(law_of_sum[max(total - fewest, 0) :].sum(), SMALLEST_P, 1))


def shifted_chance(counts: np.ndarray, total: int) -> float:
    """The same, for parts whose counts (parts, shifts) at equally likely shifts are known."""
    return chance_of_total((np.bincount(row) / len(row) for row in counts[counts.any(axis=1)]), total)
