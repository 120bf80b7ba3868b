"""A finished run, as it is saved, loaded and drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.catalog import Catalog
from glitchclust.families.outcome import Clustering
from glitchclust.forecast import Forecast, forecast
from glitchclust.observe.observed import Observed
from glitchclust.runs.witnesses import Witnesses
from glitchclust.waveform.likelihood import Fit, aligned
from glitchclust.waveform.prototypes import Prototype

if TYPE_CHECKING:
    from gwpy.timeseries import TimeSeries


@dataclass(frozen=True, repr=False)
class Run(Observed, Clustering):
    """A run. The columns of its tables are listed in docs/outputs.md."""

    assignments: pd.DataFrame  # one row for each glitch
    clusters: pd.DataFrame  # largest first; absent catalogue families have size 0; `noise` last, if it has members
    features: pd.DataFrame  # one row for each glitch
    prototypes: dict[str, Prototype]  # of every cluster but noise
    delay: np.ndarray  # (glitches,) samples by which each glitch's peak lags its prototype's
    typicality: np.ndarray  # (glitches,) log density of its features within its family; low for the oddest
    witnesses: Witnesses | None = None  # None until auxiliary channels are searched

    def __repr__(self) -> str:
        return f"<Run: {len(self.assignments)} glitches in {len(self.family_sizes)} families>"

    @property
    def family_sizes(self) -> np.ndarray:
        """Of the families that have members in this run."""
        sizes = self.clusters["size"].to_numpy()
        return sizes[(sizes > 0) & self.clusters["name"].isin(self.prototypes).to_numpy()]

    def catalog(self) -> Catalog:
        """What this run hands to the next."""
        return self.inherited.updated(self.glitches, self.cluster, self.prototypes)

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
        from glitchclust.runs.timeseries import centred_timeseries

        if name not in self.prototypes:
            raise GlitchclustError(f"there is no family {name!r}, so no prototype of it")
        return centred_timeseries(self.prototypes[name].waveform, self.glitches.sample_rate, name)

    def forecast(self, glitches: int) -> Forecast:
        """The families not yet seen that so many more triggers should bring."""
        return forecast(self.family_sizes, len(self.members(NOISE)), glitches, self.config.seed)
