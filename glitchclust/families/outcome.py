"""What the model hands to a run."""

from dataclasses import dataclass

import numpy as np

from glitchclust.families.catalog import Catalog
from glitchclust.families.space import Space
from glitchclust.grouping.valleys import Tree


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
class Clustering:
    """What the model made of each glitch."""

    cluster: np.ndarray  # (glitches,) names
    probability: np.ndarray  # (glitches,)
    component: np.ndarray  # (glitches,) leaf of the tree; -1 for noise
    tree: Tree
    space: Space
    inherited: Catalog  # the families that were known before this run
    sampling: Sampling | None  # None when nothing was sampled
