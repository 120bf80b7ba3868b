"""Triggers from a time series: its transients if it is noisy, and its steps if it is a counter, a flag or the like."""

from dataclasses import dataclass
from typing import get_args, get_type_hints

import numpy as np
from scipy import special

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.auxiliary.series import Stretch
from glitchclust.runs.witness_searches import SERIES, STEPS
from glitchclust.signal.damage import runs
from glitchclust.signal.strain import search

_SEARCH_SNR = 6.5
_SLOWEST_NOISE = 16  # Hz
_RATES = get_args(get_type_hints(SignalConfig)["sample_rate"])
_RUN = 64  # samples that are judged together
_NOISY_CHANGES = 1 / 3  # of the samples in a run; a series that holds each value for longer is one of steps
_NOISY_TIME = 1 / 8  # of a stretch; for less long, it may be a counter that races
_NEAREST_STEPS = 0.25  # seconds; closer steps are one
_LEAST_PROBABILITY = 1e-12
_CONSTANT = "constant"


@dataclass(frozen=True)
class StretchTriggers:
    kind: str  # SERIES, STEPS or _CONSTANT
    triggers: np.ndarray  # (n, 2) time, and a transient's SNR or a step's size
    known: np.ndarray  # (m, 2) the times that were searched


def triggers_of_stretch(stretch: Stretch) -> StretchTriggers:
    series = stretch.series
    is_finite = np.isfinite(series.samples)
    changes = (series.samples[1:] != series.samples[:-1]) & is_finite[1:] & is_finite[:-1]
    if _is_noisy(changes):
        kind = SERIES
        triggers, known = _transients(series, (stretch.segments[0, 0], stretch.segments[-1, 1]))
    else:
        kind = STEPS if changes.any() else _CONSTANT
        triggers = _steps(series, np.flatnonzero(changes))
        known = series.start + runs(is_finite) / series.sample_rate
    known = intervals.intersect(known, stretch.segments)
    return StretchTriggers(kind, triggers[intervals.contains(known, triggers[:, 0])], known)


def joined(stretches: list[StretchTriggers]) -> StretchTriggers:
    """A whole channel, of the kind that it mostly is. Where a noisy channel has no noise, it is off.

    A step's SNR is its rarity: 20 if one in 20 of the channel's steps is as large.
    """
    stretches = [stretch for stretch in stretches if len(stretch.known)]
    kinds = [stretch.kind for stretch in stretches]
    if set(kinds) == {_CONSTANT}:
        raise GlitchclustError("it is constant")
    kind = STEPS if kinds.count(STEPS) > kinds.count(SERIES) else SERIES
    own = [stretch for stretch in stretches if (stretch.kind == SERIES) == (kind == SERIES)]
    triggers = np.vstack([np.zeros((0, 2)), *(stretch.triggers for stretch in own)])
    if kind == STEPS:
        sizes = triggers[:, 1]
        triggers[:, 1] = len(sizes) / (len(sizes) - np.searchsorted(np.sort(sizes), sizes))
    return StretchTriggers(kind, triggers, np.vstack([np.zeros((0, 2)), *(stretch.known for stretch in own)]))


def _is_noisy(changes: np.ndarray) -> bool:
    """From whether each sample differs from the last."""
    run = int(np.clip(len(changes), 1, _RUN))
    counts = np.count_nonzero(changes[: len(changes) // run * run].reshape(-1, run), axis=1)
    noisy = np.count_nonzero(counts > _NOISY_CHANGES * run)
    return bool(noisy > np.count_nonzero(counts) / 2 and noisy > _NOISY_TIME * len(counts))


def _transients(series: Series, span: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Their times and SNRs (n, 2), and the segments that could be searched."""
    if series.sample_rate < _SLOWEST_NOISE:
        raise GlitchclustError(f"at {series.sample_rate:g} Hz it is too slow for transients: give it to --trends")
    config = SignalConfig(
        sample_rate=next((rate for rate in _RATES if rate >= series.sample_rate), _RATES[-1]),
        low_frequency=float(np.clip(series.sample_rate / 64, 2, SignalConfig().low_frequency)),
        search_snr=_SEARCH_SNR,
    )
    found = search(series, config, span)
    return np.column_stack([found.times, found.snr])[np.argsort(found.times)], found.searched


def _steps(series: Series, changes: np.ndarray) -> np.ndarray:
    """The time and size (n, 2) of the steps that follow these samples. Of close ones, the first largest stays."""
    levels = series.samples[np.column_stack([changes, changes + 1])].astype(float)
    if ((levels >= 0) & (levels <= 1)).all():  # a probability, whose large steps are those towards 0 or 1
        levels = special.logit(levels.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    sizes = np.abs(np.diff(levels))[:, 0]
    times = series.start + (changes + 1) / series.sample_rate
    # Cells bound the work, however fast the series; a step must then beat those of the cells on either side.
    cells = times // _NEAREST_STEPS
    order = np.lexsort((-sizes, cells))
    largest = order[np.diff(cells[order], prepend=-np.inf) > 0]
    times = times[largest]
    sizes = sizes[largest]
    is_close = np.diff(cells[largest]) == 1
    kept = np.ones(len(largest), bool)
    kept[1:] &= ~(is_close & (sizes[:-1] >= sizes[1:]))
    kept[:-1] &= ~(is_close & (sizes[1:] > sizes[:-1]))
    return np.column_stack([times, sizes])[kept]
