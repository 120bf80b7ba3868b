"""Samples that are not data: missing ones and flat stretches."""

import numpy as np

_FLAT_SECONDS = 1 / 32
_FLAT_SAMPLES = 16  # coarsely digitised noise repeats a value a few times by chance


def snippet_faults(samples: np.ndarray, native_rate: float) -> dict[int, str]:
    """The reason for each row of `samples` (n, length) that cannot be whitened."""
    faults = {}
    for index, row in enumerate(samples):
        if not np.isfinite(row).all():
            faults[index] = "missing samples (NaN) in the snippet"
        elif len(flat_runs(row, native_rate)):
            faults[index] = "a flat stretch (gated or padded) in the snippet"
    return faults


def flat_runs(samples: np.ndarray, native_rate: float) -> np.ndarray:
    """First and past-the-last index (n, 2) of each stretch that holds one value."""
    shortest = min(max(_FLAT_SAMPLES, int(_FLAT_SECONDS * native_rate)), len(samples))
    repeats = samples[1:] == samples[:-1]
    if np.count_nonzero(repeats) < shortest - 1:
        return np.empty((0, 2), int)
    found = runs(repeats) + [0, 1]
    return found[found[:, 1] - found[:, 0] >= shortest]


def runs(mask: np.ndarray) -> np.ndarray:
    """First and past-the-last index (n, 2) of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
