"""A new source within a known family: a clump of its members that the earlier references lack (G10).

A few glitches a day show no deep valley, and would be buried in the family. But their lateness adds up over the runs.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from glitchclust.base.neighbours import distances
from glitchclust.base.rows import thin
from glitchclust.grouping.draws import chance_of_parting
from glitchclust.grouping.graph import graph_of
from glitchclust.mixture.points import Points

_FEWEST_TODAY = 3
_FEWEST_EARLIER = 20
_SEEDS = 60
_CORE = 6  # neighbours of a seed, whose mean is the middle of its clump
_LARGEST = 60
_ONSETS = 12  # that are tried
_LATE = 0.9  # the least share of a clump that follows its onset
_MINORITY = 0.4  # the most that it may take of the family since then
_SURPRISE = 12.0  # the log likelihood ratio that chance seldom reaches, over all the clumps and onsets
_SHALLOWER = 0.6  # than the usual valley, for so surprising a clump
_LEAST_SURPRISE = 6.0
_DEEPER = 0.2  # the log of the further depth that makes up for each unit less
_DRIFT = 1.5  # standard errors by which the other late members may have moved towards the clump


def late_clumps(members: Points, today: int, valley: float) -> Iterator[tuple[np.ndarray, float]]:
    """The rows of each, and the probability that it is a family. The most surprising comes first.

    The `members` of one family are the latest first: so many of this run, and then earlier ones.
    """
    count = len(members)
    if today < _FEWEST_TODAY or count - today < _FEWEST_EARLIER:
        return
    clumps = _clumps(members, thin(np.arange(today), _SEEDS))
    onsets = np.unique(np.geomspace(today, count - _FEWEST_EARLIER, _ONSETS).round().astype(int))[:, None, None]
    surprise = _surprise(np.cumsum(clumps < onsets, axis=2), onsets, count)
    surprise[:, np.cumsum(clumps < today, axis=1) < _FEWEST_TODAY] = 0
    by_seed = surprise.max(axis=(0, 2))
    tried = np.zeros(count, bool)
    for seed in np.argsort(-by_seed)[: np.sum(by_seed > _LEAST_SURPRISE)]:
        onset, last = np.unravel_index(surprise[:, seed].argmax(), surprise[:, seed].shape)
        rows = clumps[seed, : last + 1]
        if tried[rows].mean() < 0.5:
            tried[rows] = True
            level = valley * _SHALLOWER * np.exp(_DEEPER * max(_SURPRISE - by_seed[seed], 0))
            rows = _on_their_side(members.coordinates, rows)
            yield rows, _chance_of_source(members, rows, onsets[onset].item(), level, valley)


def _clumps(members: Points, seeds: np.ndarray) -> np.ndarray:
    """Rows (seeds, size), by how far each lies out towards the seed. Their times play no part in this."""
    coordinates = members.coordinates
    cores = np.argsort(distances(coordinates[seeds], coordinates), axis=1)[:, :_CORE]
    weights = members.weights[cores]
    outwards = np.einsum("sc,scd->sd", weights / weights.sum(axis=1, keepdims=True), coordinates[cores])
    return np.argsort((coordinates.mean(axis=0) - outwards) @ coordinates.T, axis=1)[:, :_LARGEST]


def _on_their_side(coordinates: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Without those from beyond the valley, which a clump takes in if they happen to be late."""
    middles = np.array([coordinates[rows].mean(axis=0), np.delete(coordinates, rows, axis=0).mean(axis=0)])
    return rows[distances(coordinates[rows], middles).argmin(axis=1) == 0]


def _surprise(late: np.ndarray, all_late: np.ndarray, count: int) -> np.ndarray:
    """(G10), for clumps that grow along the last axis and have so many `late` members."""

    def log_likelihood(some: np.ndarray, size: np.ndarray | int) -> np.ndarray:
        return xlogy(some, some) + xlogy(size - some, size - some) - xlogy(size, size)

    sizes = 1 + np.arange(late.shape[-1])
    ratio = (
        log_likelihood(late, sizes) + log_likelihood(all_late - late, count - sizes) - log_likelihood(all_late, count)
    )
    return np.where((late >= _LATE * sizes) & (late <= _MINORITY * all_late), ratio, 0)


def _chance_of_source(members: Points, rows: np.ndarray, onset: int, level: float, valley: float) -> float:
    """A family that drifts has a late edge too, and its other members have moved as well. So that needs a valley."""
    others = np.setdiff1d(np.arange(len(members)), rows)
    graph = graph_of(members)
    clump, rest = graph.group(rows), graph.group(others)
    along = members.coordinates[others] @ (clump.mean - rest.mean)
    late, early = along[others < onset], along[others >= onset]
    is_drifting = late.mean() - early.mean() > _DRIFT * along.std() * np.sqrt(1 / len(late) + 1 / len(early))
    return float(chance_of_parting(graph.depth(clump, rest), max(level, valley) if is_drifting else level))
