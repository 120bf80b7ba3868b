"""What observing hands to the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glitchclust.config.sections import Config
from glitchclust.signal.spectra import NoiseSpectra
from glitchclust.waveform.episodes import number_episodes
from glitchclust.waveform.measure import Glitches


@dataclass(frozen=True, repr=False)
class Observation:
    """What was measured, before any model."""

    config: Config
    channel: str  # empty for snippets
    detector: str  # empty when unknown
    live: np.ndarray  # (segments, 2) GPS times that were analysed; empty for snippets
    has_times: bool  # False for snippets that came without times, which then have placeholders
    glitches: Glitches  # sorted by time
    triggers: pd.DataFrame  # for each glitch: trigger_time, then the user's columns
    skipped: pd.DataFrame  # gps_time, reason
    spectra: NoiseSpectra

    @cached_property
    def episode(self) -> np.ndarray:
        """(glitches,) from 0; the rows of one train share a number. Snippets need not be of one detector."""
        return number_episodes(self.glitches, has_times=len(self.live) > 0)
