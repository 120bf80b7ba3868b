"""A finished run, as it is saved, loaded and drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glitchclust.errors import GlitchclustError
from glitchclust.families.catalog import Catalog
from glitchclust.families.space import Space
from glitchclust.families.valleys import Tree
from glitchclust.forecast import Forecast, forecast
from glitchclust.records import NOISE, UNKNOWN
from glitchclust.settings import Config
from glitchclust.waveform.likelihood import Fit, aligned
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.prototypes import Prototype

if TYPE_CHECKING:
    from gwpy.timeseries import TimeSeries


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
    rows: np.ndarray  # (sampled,) the rows of `assignments` that the sampler seated
    components: np.ndarray  # (chains, draws, sampled) -1 is noise, and lower numbers are catalogue families
    families: np.ndarray  # (chains, draws, sampled) the same, after joining


@dataclass(frozen=True, repr=False)
class Observed:
    """What was measured, before any model."""

    config: Config
    channel: str  # empty for snippets
    detector: str  # empty when unknown
    live: np.ndarray  # (segments, 2) GPS times that were analysed; empty for snippets
    has_times: bool  # False for snippets that came without times, which then have placeholders
    glitches: Glitches  # sorted by time
    triggers: pd.DataFrame  # for each glitch: trigger_time, then the user's columns
    skipped: pd.DataFrame  # gps_time, reason


@dataclass(frozen=True, repr=False)
class Partition:
    """What the model made of each glitch."""

    cluster: np.ndarray  # (glitches,) names
    probability: np.ndarray  # (glitches,)
    component: np.ndarray  # (glitches,) leaf of the tree; -1 for noise
    tree: Tree
    space: Space
    inherited: Catalog  # the families that were known before this run
    sampling: Sampling | None  # None when nothing was sampled


@dataclass(frozen=True, repr=False)
class Run(Observed, Partition):
    """A run. The columns of its tables are listed in docs/outputs.md."""

    assignments: pd.DataFrame  # one row for each glitch
    clusters: pd.DataFrame  # largest first; absent catalogue families have size 0; `noise` last, if it has members
    features: pd.DataFrame  # one row for each glitch
    prototypes: dict[str, Prototype]  # of every cluster but noise
    delay: np.ndarray  # (glitches,) samples by which each glitch's peak lags its prototype's
    typicality: np.ndarray  # (glitches,) log density of its features within its family; low for the oddest

    def __repr__(self) -> str:
        return f"<Run: {len(self.assignments)} glitches in {len(self.family_sizes)} families>"

    @property
    def family_sizes(self) -> np.ndarray:
        """Of the families that have members in this run."""
        sizes = self.clusters["size"].to_numpy()
        return sizes[(sizes > 0) & self.clusters["name"].isin(self.prototypes).to_numpy()]

    def members(self, name: str) -> np.ndarray:
        """The rows of `assignments` in one cluster."""
        if name not in self.prototypes and name not in (NOISE, UNKNOWN):
            raise GlitchclustError(f"there is no family {name!r}; the run has {', '.join(list(self.prototypes)[:30])}")
        return np.flatnonzero(self.cluster == name)

    def waveforms(self, rows: np.ndarray) -> np.ndarray:
        """Denoised waveforms (rows, samples) in units of the whitened noise; the middle sample is at gps_time."""
        return self.glitches.centred(np.asarray(rows, int))

    def aligned_waveforms(self, rows: np.ndarray) -> np.ndarray:
        """The same at unit norm, shifted and sign-corrected to lie on their family's prototype."""
        waveforms = self.waveforms(rows)
        waveforms /= np.linalg.norm(waveforms, axis=1, keepdims=True)
        return aligned(waveforms, Fit(self.assignments["sign"].to_numpy()[rows], self.delay[rows]))

    def prototype(self, name: str) -> "TimeSeries":
        """A family's whitened prototype, of unit norm, with its peak at time 0."""
        from glitchclust.io.timeseries import centred_timeseries

        if name not in self.prototypes:
            raise GlitchclustError(f"there is no family {name!r}, so no prototype of it")
        return centred_timeseries(self.prototypes[name].waveform, self.glitches.sample_rate, name)

    def forecast(self, glitches: int) -> Forecast:
        """The families not yet seen that so many more triggers should bring."""
        return forecast(self.family_sizes, len(self.members(NOISE)), glitches, self.config.seed)
