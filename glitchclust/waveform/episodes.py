"""Which glitches belong to one train."""

import numpy as np

from glitchclust.waveform.measure import Glitches


def number_episodes(glitches: Glitches, has_times: bool) -> np.ndarray:
    """The episode (n,) of each glitch, numbered from 0 in order of time. `glitches` are sorted by time."""
    return np.arange(len(glitches))
