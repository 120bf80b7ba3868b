"""The graph of nearest neighbours, and the depth of the valley that it shows between two groups of points (G1, G2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.base.jit import kernel
from glitchclust.base.neighbours import nearest_others
from glitchclust.mixture.points import Points

NEIGHBOURS = 15
DEEPEST = 10.0  # the depth of a valley that no link crosses

_CHANCE = 1.8  # standard deviations by which the links over a border must be fewer than those over a group's middle
_GAP = 1.15  # between two groups, against the spacing of their points, at a depth of 1
_CLOSEST = 6  # members of the smaller group whose links measure that gap
_WIDEST_GAP = 6.5  # in usual spacings; it stands for members with no link across
_LONE = 1.6  # by which the log depth of a lone point falls, since the tail of any family lies far out
_TELLING = 21  # members whose count of links weighs as much as that gap
_CLASSES = 1.75, 1.0  # the weight of the standard classes in the log depth, for a few points and for many
_USUAL_DIFFERENCE = 0.38  # between two groups' classes, that says nothing either way
_FAINTNESS = 0.7  # the power of the noise by which the depth falls, since noise makes clumps of its own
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
    chances: np.ndarray  # (n, classes + 1), and
    noise: np.ndarray  # (n,), as in `Points`
    neighbours: np.ndarray  # (n, at most NEIGHBOURS) rows, the nearest first
    distances: np.ndarray  # likewise

    def __len__(self) -> int:
        return len(self.coordinates)

    @cached_property
    def _nearest_distances(self) -> np.ndarray:
        return self.distances.min(axis=1, initial=np.inf)

    def mean(self, rows: np.ndarray) -> np.ndarray:
        return _mean_row(self.coordinates, rows)

    def depth(self, first: np.ndarray, second: np.ndarray) -> float:
        """(G2): of the valley between two groups of rows. Few links cross it, and those that do are long.

        The count of a few points' links tells little, so for those it is rather the length that counts.
        """
        smaller, larger = sorted((first, second), key=len)
        trust = max(len(smaller) - 2, 0) / (len(smaller) + _TELLING)
        depth = (self.sparseness(smaller, larger) ** trust if trust else 1) * self._gap(smaller, larger) ** (1 - trust)
        noise = np.sqrt(self.noise[smaller].mean() * self.noise[larger].mean())
        of_classes = np.interp(trust, (0, 1), _CLASSES) * (self._class_difference(smaller, larger) - _USUAL_DIFFERENCE)
        depth *= np.exp(of_classes - _LONE / len(smaller)) / noise**_FAINTNESS
        return float(min(depth, DEEPEST))

    def _gap(self, smaller: np.ndarray, larger: np.ndarray) -> float:
        """The shortest links across, against the spacing within the larger group and the usual one."""
        usual = _USUAL_SPACING * np.sqrt(self.coordinates.shape[1])
        inside = np.zeros(len(self), bool)
        inside[larger] = True
        reaches = np.where(inside[self.neighbours[smaller]], self.distances[smaller], np.inf).min(axis=1)
        shortest = np.sort(reaches)[: min(max(len(smaller) // 2, 1), _CLOSEST)].clip(max=_WIDEST_GAP * usual)
        own = np.sort(self._nearest_distances[larger])[len(larger) // 2]
        spacing = (own * (len(larger) - 1) + usual) / len(larger)
        return float(shortest.mean() / np.sqrt(usual * spacing) / _GAP)

    def _class_difference(self, first: np.ndarray, second: np.ndarray) -> float:
        """Hellinger's distance between the groups' mean chances. That both are of no class says nothing."""
        common = np.sqrt(_mean_row(self.chances, first) * _mean_row(self.chances, second))
        return max(1 - common[:-1].sum() - (1 - _USUAL_DIFFERENCE**2) * common[-1], 0) ** 0.5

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


def graph_of(points: Points) -> Graph:
    """Distances are in units of the points' own spread. The features that are seen at a glance count once more."""
    coordinates, seen, variances = points.coordinates, points.seen, 1 / points.weights
    # In many dimensions the points of a diffuse group lie nearer to a compact one than to each other.
    neighbours, distances = nearest_others(coordinates, NEIGHBOURS, _ALLOWANCE * coordinates.shape[1] * variances)
    distances = np.hypot(distances, _SEEN * np.linalg.norm(seen[neighbours] - seen[:, None], axis=2))
    distances /= np.sqrt((variances[:, None] + variances[neighbours]) / 2)
    chances = np.ascontiguousarray(points.chances)
    return Graph(np.ascontiguousarray(coordinates), chances, points.noise, neighbours, distances)


def _mean_row(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    total = np.zeros(values.shape[1])
    _add_rows(values, rows, total)
    return total / len(rows)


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
