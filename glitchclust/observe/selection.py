"""Reasons to leave a trigger out: its time, what was measured of it, or another trigger on the same glitch."""

import numpy as np

from glitchclust.base import intervals
from glitchclust.config.sections import Config
from glitchclust.inputs.strain.source import Exclusion
from glitchclust.inputs.tables.segments import read_segments
from glitchclust.waveform.measure import Glitches

_SAME_PEAK = 0.002  # seconds between two measurements of one peak


def unselected(config: Config) -> list[Exclusion]:
    """The times that the user left out."""
    exclusions: list[Exclusion] = []
    if config.start is not None:
        exclusions.append((-np.inf, config.start, "before the start time"))
    if config.end is not None:
        exclusions.append((config.end, np.inf, "after the end time"))
    if config.segments:
        exclusions += outside(read_segments(config.segments), "outside the segments")
    return exclusions


def outside(segments: np.ndarray, reason: str) -> list[Exclusion]:
    return [(start, end, reason) for start, end in intervals.subtract([-np.inf, np.inf], segments).tolist()]


def spans(exclusions: list[Exclusion]) -> np.ndarray:
    return np.array([row[:2] for row in exclusions], float).reshape(-1, 2)


def excluded(times: np.ndarray, exclusions: list[Exclusion]) -> np.ndarray:
    """For each time, the reason of the first exclusion that holds it; "" if none does."""
    order = np.argsort(times)
    reasons = np.full(len(times), "", object)
    bounds = np.searchsorted(times[order], spans(exclusions))
    for (low, high), (_, _, reason) in zip(bounds[::-1], exclusions[::-1], strict=True):
        reasons[order[low:high]] = reason
    return reasons


def out_of_range(glitches: Glitches, config: Config) -> np.ndarray:
    """For each glitch, the cut that it fails; "" if it passes all."""
    reasons = np.full(len(glitches), "", object)
    for measure, text, low, high in (
        ("snr", "SNR", config.min_snr, config.max_snr),
        ("peak_frequency", "peak frequency", config.min_frequency, config.max_frequency),
    ):
        if low is not None:
            reasons[glitches[measure] < low] = f"{text} below {low:g}"
        if high is not None:
            reasons[glitches[measure] > high] = f"{text} above {high:g}"
    return reasons


def repeats(glitches: Glitches, trigger_times: np.ndarray) -> dict[int, str]:
    """The reason for each glitch that another trigger, nearer to the peak, measured too."""
    real = np.flatnonzero(glitches["log_evidence"] > 0)  # noise has no peak to share
    order = real[np.argsort(glitches["gps_time"][real], kind="stable")]
    peaks = glitches["gps_time"][order]
    reach = glitches["duration"][order] / 2
    apart = np.diff(peaks) > _SAME_PEAK + np.minimum(reach[:-1], reach[1:])
    reasons: dict[int, str] = {}
    for group in np.split(order, np.flatnonzero(apart) + 1):
        if len(group) > 1:
            nearest = group[np.abs(trigger_times[group] - glitches["gps_time"][group]).argmin()]
            reason = f"the same glitch as the trigger at {trigger_times[nearest]:.6f}"
            reasons |= dict.fromkeys(group[group != nearest].tolist(), reason)
    return reasons
