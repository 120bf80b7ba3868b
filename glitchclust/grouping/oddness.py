"""How far points lie from a family's members, against how far those lie from each other (G9)."""

import numpy as np

from glitchclust.base.neighbours import nearest
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.draws import Offshoot, chance_of_parting
from glitchclust.grouping.labels import NEW, NO_SIGNAL

_RANK = 4  # the neighbour whose distance counts, so that a few intruders cannot vouch for another
_MOST_MEMBERS = 300
_ODD = 3.0  # at which a point is as likely not to belong
_STRAY = 2.0
_VOTERS = 10  # nearest neighbours, and at most half a family


def oddness(points: np.ndarray, members: np.ndarray, among: bool = False) -> np.ndarray:
    """Of points (n, d), which may be `among` the members (m, d). It is about 1 for a member, and for all if m < 3."""
    members = thin(members, _MOST_MEMBERS)
    if len(members) < 3:
        return np.ones(len(points))
    rank = min(_RANK, len(members) // 2)
    usual = np.median(nearest(members, members, rank + 1)[1][:, -1])
    return nearest(points, members, rank + among)[1][:, -1] / max(usual, 1e-9)


def chance_of_belonging(
    points: np.ndarray, family: np.ndarray, references: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """The factor (n,) on the probability of a point that is unlike every member. `known` labels the references."""
    chance = np.ones(len(points))
    for label, rows in rows_by_label(family).items():
        if label != NO_SIGNAL:
            members = np.r_[points[rows], references[known == label]]
            chance[rows] = 1 - chance_of_parting(oddness(points[rows], members, among=True), _ODD)
    return chance


def local_support(neighbours: np.ndarray, family: np.ndarray) -> np.ndarray:
    """The most (n,) that each point's probability may be, given the families (n,) of its neighbours (n, any).

    Components have sharper borders than families do. Where the neighbours disagree, they are right about half the time.
    """
    own = np.unique(family, return_inverse=True)[1]
    counted = np.arange(neighbours.shape[1]) < np.minimum(np.bincount(own)[own] // 2, _VOTERS)[:, None]
    foreign = np.sum(counted & (family[neighbours] != family[:, None]), axis=1) / np.maximum(counted.sum(axis=1), 1)
    return np.where(family == NO_SIGNAL, 1, 1 - foreign / 2)


def strays(points: np.ndarray, family: np.ndarray, references: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which points (n,) are unlike their known family's references. Where most are, the family has drifted instead."""
    is_stray = np.zeros(len(points), bool)
    for label, rows in rows_by_label(family).items():
        odd = oddness(points[rows], references[known == label])
        is_stray[rows] = odd > _STRAY * max(np.median(odd), 1)
    return is_stray


def drifted(points: np.ndarray, family: np.ndarray, references: np.ndarray, known: np.ndarray) -> list[Offshoot]:
    """A new family right beside a known one that is absent is likely that one, moved by a change in the detector."""
    offshoots = []
    for label, rows in rows_by_label(family).items():
        if label >= NEW and len(references):
            beside = int(np.quantile(known[nearest(points[rows], references, 1)[0]], 0.5, method="nearest"))
            members = references[known == beside]
            if np.sum(family == beside) < len(rows) / 3 and len(members) >= 3:
                chance = 1 - chance_of_parting(np.median(oddness(points[rows], members)), _ODD)
                offshoots.append(Offshoot(rows, float(chance), beside))
    return offshoots
