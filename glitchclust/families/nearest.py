"""The family that a glitch of none comes closest to."""

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.clustering import references_of
from glitchclust.families.outcome import Clustering
from glitchclust.mixture.points import Points

_BLOCK = 8192


def nearest_families(clustering: Clustering, points: Points) -> np.ndarray:
    """For each `unknown` glitch (n,), the family whose density is highest there; "" for the others."""
    cluster, older = clustering.cluster, clustering.inherited.names
    nearest, strays = np.full(len(cluster), "", object), np.flatnonzero(cluster == UNKNOWN)
    names = pd.Index([*older, *sorted(set(cluster) - {NOISE, UNKNOWN, *older})], dtype=object)
    if len(strays) and len(names):
        space, family = clustering.space, names.get_indexer(pd.Index(cluster, dtype=object))
        known = references_of(space, clustering.inherited).extended(points, family).learnt(space.likelihood)
        for rows in np.array_split(strays, len(strays) // _BLOCK + 1):
            nearest[rows] = names[known.log_density(points.take(rows)).argmax(axis=1)]
    return nearest
