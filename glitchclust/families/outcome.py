"""What the model hands to a run."""

from dataclasses import dataclass

import numpy as np

from glitchclust.families.catalog import Catalog
from glitchclust.families.naming import Resemblance
from glitchclust.families.space import Space
from glitchclust.grouping.tree import Tree
from glitchclust.mixture.posterior import Convergence


@dataclass(frozen=True)
class Sampling(Convergence):
    """What the chains did, and what they drew."""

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
    is_stray: np.ndarray  # (glitches,) whether it is too unlike its known family to serve as a reference
    adoptions: np.ndarray  # for each of the inherited strays, a glitch of the new family that it joined, or NOT_ADOPTED
    resemblance: Resemblance | None = None  # None until the run is assembled
