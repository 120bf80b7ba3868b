"""What is in doubt about each family, from the draws, and its subfamilies."""

import numpy as np
import pandas as pd

from glitchclust.families.outcome import Clustering
from glitchclust.families.parts import is_named
from glitchclust.families.standing import Doubt
from glitchclust.grouping.cutting import FEWEST
from glitchclust.grouping.draws import doubts, level_at, quantiles
from glitchclust.grouping.known import cells
from glitchclust.mixture.points import Points

_CUTS = 11


def doubts_of(clustering: Clustering, names: list[str], valley: float) -> dict[str, Doubt]:
    """Of the families that have members. Where nothing was sampled, cuts of the tree stand in for the draws."""
    family = pd.Index(names, dtype=object).get_indexer(pd.Index(clustering.cluster, dtype=object))
    if clustering.sampling:
        rows = clustering.sampling.rows
        draws = np.concatenate(clustering.sampling.families)
    else:
        rows = np.flatnonzero(clustering.component >= 0)
        tree = clustering.tree
        leaves = 1 + np.r_[-1, clustering.component, tree.kept, tree.joined].max()
        steps = [tree.steps_within(level, valley) for level in level_at(quantiles(_CUTS), valley).tolist()]
        draws = np.array([tree.cut(leaves, count)[clustering.component[rows]] for count in steps])
    several, partners = doubts(draws, family[rows], len(names))
    found = {}
    for name, is_several, partner in zip(names, several.tolist(), partners.tolist(), strict=True):
        # Two families that a person has named are two, whatever lies between them.
        is_apart = partner < 0 or (is_named(name) and is_named(names[partner]))
        found[name] = Doubt(is_several, "" if is_apart else names[partner])
    return found


def subfamilies(clustering: Clustering, points: Points, members: dict[str, np.ndarray]) -> np.ndarray:
    """Each glitch's (n,): the half of its family by the tree, or else one of two compact halves."""
    subfamily = np.full(len(points), "", object)
    for name, rows in members.items():
        smaller = clustering.tree.halves(clustering.component[rows])
        if not smaller.any() and len(rows) >= FEWEST:
            halves = cells(points.coordinates[rows], 2)
            smaller = halves != np.bincount(halves).argmax()
        subfamily[rows] = np.where(smaller, f"{name}.b", f"{name}.a") if smaller.any() else name
    return subfamily
