"""Which glitches belong to one train."""

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.signal.links import connected_groups, pairs
from glitchclust.signal.trains import OTHER_PITCH, REPEAT_SECONDS
from glitchclust.waveform.measure import Glitches

_FOLLOWERS = 8  # rows that each is compared with; a train is linked through its members
_HARMONIC = 2.3  # stacked arches may peak an octave apart
_OTHER_DURATION = 4.0


def number_episodes(glitches: Glitches, has_times: bool) -> np.ndarray:
    """(S19): the episode (n,) of each glitch, numbered from 0 in order of time. `glitches` are sorted by time."""
    if not has_times:
        return np.arange(len(glitches))
    real = np.flatnonzero(glitches["log_evidence"] > 0)
    following = np.arange(len(real)) + 1
    early, late = real[np.array(pairs(following, np.minimum(following + _FOLLOWERS, len(real))))]
    time, start, end = glitches["gps_time"], glitches["train_start"], glitches["train_end"]
    pitch, duration = (_ratio(glitches[name][early], glitches[name][late]) for name in ("peak_frequency", "duration"))
    # A stranger in the midst of a train lies within the train's span, but not the other way round.
    mutual = (start[late] <= time[early]) & (time[late] <= end[early])
    # Each task sees only part of a very long train.
    shared = np.minimum(end[early], end[late]) - np.maximum(start[early], start[late]) > WINDOW_SECONDS
    repeat = (time[late] - time[early] <= REPEAT_SECONDS) & (pitch < OTHER_PITCH) & (duration < _OTHER_DURATION)
    linked = ((mutual | shared) & (pitch < _HARMONIC)) | repeat
    return np.unique(connected_groups(len(glitches), early[linked], late[linked]), return_inverse=True)[1]


def _ratio(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.maximum(first, second) / np.maximum(np.minimum(first, second), np.finfo(np.float32).tiny)
