"""Samples that are not data: missing ones and flat stretches."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.records import Series

_GATE_TAPER = 1.0  # seconds beside a flat stretch that a gate's taper may have touched
_FLAT_SECONDS = 1 / 32
_FLAT_SAMPLES = 16  # coarsely digitised noise repeats a value a few times by chance


@dataclass(frozen=True)
class Damage:
    """GPS times between which the data cannot be used."""

    start: float
    end: float
    cause: str


def find_damage(series: Series) -> list[Damage]:
    """Missing samples, flat stretches, and all time outside the series."""
    samples, rate = series.samples, series.sample_rate
    missing = series.start + runs(~np.isfinite(samples)) / rate
    flat = series.start + flat_runs(samples, rate) / rate + [-_GATE_TAPER, _GATE_TAPER]
    return [
        *(Damage(start, end, "missing data (a gap or NaN samples)") for start, end in missing),
        *(Damage(start, end, "a flat stretch (gated or zeroed data)") for start, end in flat),
        Damage(-np.inf, series.start, "the start of the data"),
        Damage(series.end, np.inf, "the end of the data"),
    ]


def intact(damage: list[Damage]) -> np.ndarray:
    """The GPS segments (n, 2) between the damage."""
    starts, ends = np.array(sorted((part.start, part.end) for part in damage)).T
    between = np.column_stack([np.maximum.accumulate(ends)[:-1], starts[1:]])
    return between[between[:, 0] < between[:, 1]]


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
    probes = samples[:: max(shortest // 2, 1)]  # any such stretch holds two of them
    if not (probes[1:] == probes[:-1]).any():
        return np.empty((0, 2), int)
    found = runs(samples[1:] == samples[:-1]) + [0, 1]
    return found[found[:, 1] - found[:, 0] >= shortest]


def runs(mask: np.ndarray) -> np.ndarray:
    """First and past-the-last index (n, 2) of each run of True."""
    if not mask.any():
        return np.empty((0, 2), int)
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
