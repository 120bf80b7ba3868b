"""The graph of nearest neighbours, and the depth of the valley that it shows between two groups of points (G1, G2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.base.jit import kernel
from glitchclust.base.neighbours import nearest_others

NEIGHBOURS = 15
DEEPEST = 10.0  # the depth of a valley that no link crosses

_CHANCE = 1.8  # standard deviations by which the links over a border must be fewer than those over a group's middle
_GAP = 3.5  # the distance to a group, against that between its neighbours, at a depth of 1
_DISTANCE = 6.6  # between the means of two groups, against the spread of their points, at a depth of 1
_CHANCE_MEMBERS = 2  # whose mean lies half of its squared distance away by chance
_TELLING = 25  # members whose links count as much as that distance
_FEWEST_LINKS = 6  # of each point; large groups use more, up to NEIGHBOURS, so that chance leaves no weak spot
_ALLOWANCE = 0.25  # of a point's own variance, that is not held against it as a neighbour
_SEEN = 0.5  # the weight of the features that are seen at a glance, in the length of a link
_FEW = 10  # members, up to which a group has too little shape to follow
_SMOOTHINGS = 15
_BORDER = 0.15  # of the smaller group, on each side of the border, within which the valley is sought
_USUAL_SPACING = 0.8  # between neighbours, for each root of the dimension, until a group shows its own


@dataclass(frozen=True)
class Graph:
    coordinates: np.ndarray  # (n, d)
    variances: np.ndarray  # (n,) along each axis, of the points around each
    neighbours: np.ndarray  # (n, at most NEIGHBOURS) rows, the nearest first
    distances: np.ndarray  # likewise

    def __len__(self) -> int:
        return len(self.coordinates)

    @cached_property
    def _nearest_distances(self) -> np.ndarray:
        return self.distances.min(axis=1, initial=np.inf)

    def mean(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(self.coordinates.shape[1])
        _add_rows(self.coordinates, rows, total)
        return total / len(rows)

    def spacing(self, rows: np.ndarray) -> float:
        """The typical distance between neighbours in a group."""
        usual = _USUAL_SPACING * np.sqrt(self.coordinates.shape[1])
        own = np.sort(self._nearest_distances[rows])[len(rows) // 2] if len(rows) > 1 else 0.0
        return float((own * (len(rows) - 1) + usual) / len(rows))

    def depth(self, first: np.ndarray, second: np.ndarray) -> float:
        """Of the valley between two groups of rows: few links cross it, or those that do are long.

        The links of a few points tell little, so for those it is rather the distance between the means that counts.
        """
        smaller, larger = sorted((first, second), key=len)
        inside = np.zeros(len(self), bool)
        inside[larger] = True
        reaches = np.where(inside[self.neighbours[smaller]], self.distances[smaller], np.inf).min(axis=1)
        gap = np.sort(reaches)[min(len(smaller) // 2, _FEW // 2)] / self.spacing(larger) / _GAP
        if gap >= DEEPEST or len(smaller) <= 2:
            return float(min(gap, DEEPEST))
        spread = (self.variances[smaller].mean() * self.variances[larger].mean()) ** 0.25
        distance = np.linalg.norm(self.mean(smaller) - self.mean(larger)) / spread
        distance *= np.sqrt(len(smaller) / (len(smaller) + _CHANCE_MEMBERS))
        trust = len(smaller) / (len(smaller) + _TELLING)
        depth = self.sparseness(smaller, larger) ** trust * (distance / _DISTANCE) ** (1 - trust)
        return float(min(max(gap, depth), DEEPEST))

    def sparseness(self, first: np.ndarray, second: np.ndarray, chance: float = _CHANCE) -> float:
        """The depth by the count of links alone, less what `chance` could explain."""
        rows = np.concatenate([first, second])
        fewer = min(len(first), len(second))
        along = (self.coordinates @ (self.mean(second) - self.mean(first)))[rows]
        if fewer <= _FEW:
            along[len(first) :] += np.ptp(along) + 1
        links = min(max(min(fewer - 1, _FEWEST_LINKS + fewer // 20), 2), self.neighbours.shape[1])
        ends = np.empty((len(rows) * links, 2), np.uint32)
        ends = ends[: _list_links(self.neighbours, rows, links, np.full(len(self), -1), ends)]
        _smooth(along, ends, _SMOOTHINGS * (fewer > _FEW), np.zeros((2, len(rows))))
        crossings = np.zeros(len(rows), np.int64)
        _count_crossings(np.argsort(along), ends, np.empty(len(rows), np.int64), crossings)
        border = len(first) - 1
        reach = int(_BORDER * fewer)
        valley = crossings[border - reach : border + reach + 1].min()
        before, after = (min(len(side), 4 * fewer) for side in (first, second))
        rim = min(
            crossings[border + 1 - before + before // 4 : border + 1 - before // 4].mean(),
            crossings[border + after // 4 : border + after - after // 4].mean(),
        )
        # The links of one point cross together, so their count varies far more than a Poisson count does.
        return float(min(rim / (valley + 1 + chance * np.sqrt(links * rim)), DEEPEST))


def graph_of(coordinates: np.ndarray, weights: np.ndarray, seen: np.ndarray | None = None) -> Graph:
    """Of points (n, d) with these precisions (n,), in units of which the distances are given.

    Features (n, any) that are `seen` at a glance count once more in the lengths of the links.
    """
    # In many dimensions the points of a diffuse group lie nearer to a compact one than to each other.
    neighbours, distances = nearest_others(coordinates, NEIGHBOURS, _ALLOWANCE * coordinates.shape[1] / weights)
    if seen is not None:
        distances = np.hypot(distances, _SEEN * np.linalg.norm(seen[neighbours] - seen[:, None], axis=2))
    variances = 1 / weights
    distances /= np.sqrt((variances[:, None] + variances[neighbours]) / 2)
    return Graph(np.ascontiguousarray(coordinates), variances, neighbours, distances)


@kernel
def _add_rows(coordinates: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    for place in range(len(rows)):
        row = coordinates[rows[place]]
        for axis in range(len(total)):
            total[axis] += row[axis]


@kernel
def _list_links(neighbours: np.ndarray, rows: np.ndarray, links: int, places: np.ndarray, ends: np.ndarray) -> int:
    """Give in `ends` the places among `rows` of those of their first so many links that stay among them."""
    for place in range(len(rows)):
        places[rows[place]] = place
    count = 0
    for place in range(len(rows)):
        for column in range(links):
            other = places[neighbours[rows[place], column]]
            ends[count, 0] = place
            ends[count, 1] = other
            count += other >= 0
    return count


@kernel
def _smooth(values: np.ndarray, ends: np.ndarray, steps: int, scratch: np.ndarray) -> None:
    """Draw each value towards those of its neighbours, so that their order follows the bends of the data."""
    pulls = scratch[0]
    degrees = scratch[1]
    for link in range(len(ends)):
        degrees[ends[link, 0]] += 1
        degrees[ends[link, 1]] += 1
    for _ in range(steps):
        for link in range(len(ends)):
            pull = values[ends[link, 1]] - values[ends[link, 0]]
            pulls[ends[link, 0]] += pull
            pulls[ends[link, 1]] -= pull
        for point in range(len(values)):
            values[point] += 0.8 * pulls[point] / (degrees[point] + 1e-9)
            pulls[point] = 0.0


@kernel
def _count_crossings(order: np.ndarray, ends: np.ndarray, ranks: np.ndarray, crossings: np.ndarray) -> None:
    """The links that pass from the points up to each rank in `order` to those after it."""
    for rank in range(len(order)):
        ranks[order[rank]] = rank
    for link in range(len(ends)):
        way = 1 if ranks[ends[link, 0]] < ranks[ends[link, 1]] else -1
        crossings[ranks[ends[link, 0]]] += way
        crossings[ranks[ends[link, 1]]] -= way
    for rank in range(1, len(order)):
        crossings[rank] += crossings[rank - 1]
