"""A finished run, as it is saved, loaded and drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.settings import Config

NOISE = "noise"


@dataclass(frozen=True)
class Prototype:
    """A family's typical whitened waveform, of unit norm, with its peak at the middle sample."""

    waveform: np.ndarray  # (samples,)
    spread: np.ndarray  # (samples,) standard deviation of the aligned members


@dataclass(frozen=True)
class Sampling:
    """What the chains did."""

    traces: dict[str, np.ndarray]  # name -> (chains, sweeps), burn-in included
    burn_in: int
    rhat: dict[str, float]
    ess: dict[str, float]
    agreement: float  # lowest adjusted Rand index between two chains' partitions
    converged: bool
    outcome: str  # the above, in plain words
    family_counts: np.ndarray  # (draws,) number of families in each posterior draw


@dataclass(frozen=True)
class Run:
    config: Config
    channel: str  # empty for snippets
    detector: str  # empty when unknown
    live: np.ndarray  # (segments, 2) GPS times that were analysed; empty for snippets
    # gps_time, cluster, probability, snr, sign, peak_frequency, bandwidth, duration, match, fisher_p,
    # fisher_frequency, log_evidence, trigger_time, component, then the user's columns. Sorted by time.
    assignments: pd.DataFrame
    skipped: pd.DataFrame  # gps_time, reason
    # name, size, share, new, snr, peak_frequency, bandwidth, duration, positive_share, exemplar_times.
    # Largest first; `noise` last and only if it has members; absent catalogue families have size 0.
    clusters: pd.DataFrame
    prototypes: dict[str, Prototype]  # every family but noise
    features: pd.DataFrame  # one row for each row of assignments
    sampling: Sampling | None  # None when nothing was sampled

    def waveforms(self, rows: np.ndarray) -> np.ndarray:
        """Denoised waveforms (rows, samples) in units of the whitened noise; the middle sample is at gps_time."""
        raise NotImplementedError

    def aligned_waveforms(self, rows: np.ndarray) -> np.ndarray:
        """The same at unit norm, shifted and sign-corrected to lie on their family's prototype."""
        raise NotImplementedError

    def typicality(self) -> np.ndarray:
        """Log density (glitches,) of each glitch's features within its family: low for the oddest members."""
        raise NotImplementedError
