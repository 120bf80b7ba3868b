"""How sure each family is: the deepest valley within it, and the shallowest beside it (G8)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from glitchclust.base.rows import thin
from glitchclust.grouping import constants
from glitchclust.grouping.cutting import cells
from glitchclust.grouping.joining import Neighbourhood
from glitchclust.grouping.loops import ring_evenness
from glitchclust.grouping.valleys import Valley, between, within
from glitchclust.mixture.points import Points

MOST_FAMILIES = 200  # the largest are compared with each other; the rest, all tiny, stay as they are
_EVIDENCE = 3000  # members of all families that are looked at, as by the sampler; more would show every ripple
_ENOUGH = 200  # of any one family


@dataclass(frozen=True)
class Standing:
    halves: tuple[np.ndarray, np.ndarray]  # the best finer division of its rows, the larger first; that may be all
    inner: float  # the depth of the valley between them
    breadth: float  # its standard deviation along its longest axis, in units of its members' noise
    neighbour: int | None  # the family of some size beside it with the shallowest valley between
    outer: float  # the depth of that

    def certainty(self, level: float, is_lesser: bool) -> tuple[float, float]:
        """For each half, the probability that it is neither wrongly in this family nor wrongly out of another."""
        apart = expit((self.outer - level) / constants.SOFTNESS) if is_lesser else 1.0
        return apart, apart * expit(max(level - self.inner, 0) / constants.SOFTNESS)


def standings(points: Points, families: list[np.ndarray]) -> list[Standing]:
    """Of families, given as rows, the largest first."""
    evidence = samples(families)
    near, found = Neighbourhood(points, evidence[:MOST_FAMILIES]), []
    depths: dict[tuple[int, int], float] = {}
    for number, (rows, some) in enumerate(zip(families, evidence, strict=True)):
        others = near.nearest(number).tolist() if number in near.groups else []
        pairs = {other: (min(number, other), max(number, other)) for other in others}
        pairs = {other: pair for other, pair in pairs.items() if len(families[other]) >= constants.MINOR * len(rows)}
        for a, b in set(pairs.values()) - depths.keys():
            depths[a, b] = between(points, evidence[a], evidence[b], constants.CLEAR).depth
        outer, neighbour = min(((depths[pair], other) for other, pair in pairs.items()), default=(np.inf, None))
        valley = finer(points, some)
        first, second = sorted(valley.sides(points, rows), key=len, reverse=True) if valley else (rows, rows[:0])
        is_real = len(second) and not ring_evenness(points, some)
        inner, breadth = (valley.depth, _breadth(points, some)) if valley and is_real else (0.0, 0.0)
        found.append(Standing((first, second), inner, breadth, neighbour, outer))
    return found


def samples(families: list[np.ndarray]) -> list[np.ndarray]:
    """The members of each family on which its valleys are judged."""
    share = _EVIDENCE / max(sum(map(len, families)), 1)
    return [thin(rows, max(_ENOUGH, round(share * len(rows)))) for rows in families]


def finer(points: Points, rows: np.ndarray) -> Valley | None:
    """The best division of a group: at its valley or, if that only trims a faint fringe, into compact halves."""
    valley = within(points, rows)
    if valley is None or valley.depth > constants.DOUBTFUL:
        return valley
    if min(map(len, valley.sides(points, rows))) >= constants.MINOR * len(rows):
        return valley
    far = cells(points.scaled(rows), 2) > 0
    return between(points, rows[~far], rows[far]).at_second_look() if far.any() else None


def _breadth(points: Points, rows: np.ndarray) -> float:
    weights = points.weights[rows]
    covariance = np.atleast_2d(np.cov(points.coordinates[rows].T, aweights=weights))
    return float(np.sqrt(np.linalg.eigvalsh(covariance)[-1] * weights.mean()))
