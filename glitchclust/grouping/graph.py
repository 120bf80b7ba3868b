"""The graph of nearest neighbours, and the depth of the valley that it shows between two groups of points (G1, G2)."""

import math
from dataclasses import dataclass, replace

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
_LONE = 2.0  # by which the log depth of a lone point falls, since the tail of any family lies far out
_TELLING = 21  # members whose count of links weighs as much as that gap
_CLASSES = 2.2  # the weight of the standard classes in the log depth
_USUAL_DIFFERENCE = 0.14  # between two groups' classes, that says nothing either way
_OTHER_SHAPE = 1.5  # the distance between two groups' mean shapes, from which they are no stretches of one family
_OTHER_CLASS = 0.3  # likewise the difference of their classes
_BREAK = 12.0  # and the widest step between their members along a seen feature, in mean steps
_LEAST_DISTINCT = 0.3
_FAINTNESS = 0.7  # the power of the noise by which the depth falls, since noise makes clumps of its own
_FEWEST_LINKS = 6  # of each point; large groups use more, up to NEIGHBOURS, so that chance leaves no weak spot
_ALLOWANCE = 0.25  # of a point's own variance, that is not held against it as a neighbour
_SEEN = 0.5  # the weight of the features that are seen at a glance, in the length of a link
_FEW = 10  # members, up to which a group has too little shape to follow
_SMOOTHINGS = 15
_BORDER = 0.15  # of the smaller group, on each side of the border, within which the valley is sought
_USUAL_SPACING = 0.8  # between neighbours, for each root of the dimension, until a group shows its own


@dataclass(frozen=True)
class Group:
    """Some points of a graph, with what each of their valleys needs to know of them."""

    rows: np.ndarray
    mean: np.ndarray  # (d,)
    root_chances: np.ndarray  # (classes + 1,) of their mean
    shape: np.ndarray  # (any,) the mean of the features of shape
    noise: float
    spacing: float  # between nearest neighbours

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Graph:
    points: Points
    neighbours: np.ndarray  # (n, at most NEIGHBOURS) rows, the nearest first
    distances: np.ndarray  # likewise
    shortest: np.ndarray  # (n,) of each point's links

    def __len__(self) -> int:
        return len(self.points)

    @property
    def _usual_spacing(self) -> float:
        return _USUAL_SPACING * math.sqrt(self.points.coordinates.shape[1])

    def group(self, rows: np.ndarray) -> Group:
        points, count = self.points, len(rows)
        spacing = (np.sort(self.shortest[rows])[count // 2] * (count - 1) + self._usual_spacing) / count
        mean, chances = _mean_row(points.coordinates, rows), _mean_row(points.chances, rows)
        shape = _mean_row(points.shape, rows)
        return Group(rows, mean, np.sqrt(chances), shape, points.noise[rows].sum() / count, spacing)

    def depth(self, first: Group, second: Group) -> float:
        """(G2): of the valley between two groups. Few links cross it, and those that do are long.

        The count of a few points' links tells little, so for those it is rather the length that counts.
        """
        smaller, larger = sorted((first, second), key=len)
        trust = max(len(smaller) - 2, 0) / (len(smaller) + _TELLING)
        depth = (self.sparseness(smaller, larger) ** trust if trust else 1) * self._gap(smaller, larger) ** (1 - trust)
        class_difference = _class_difference(first, second)
        depth *= math.exp(_CLASSES * (class_difference - _USUAL_DIFFERENCE) - _LONE / len(smaller))
        depth *= self._distinctness(first, second, class_difference)
        return float(min(depth / (first.noise * second.noise) ** (_FAINTNESS / 2), DEEPEST))

    def _distinctness(self, first: Group, second: Group, class_difference: float) -> float:
        """(G11): less than 1 for two stretches of one broad family: of one shape and class, with no break between.

        A narrow tone's map changes wholly with its pitch, so a few such leave long links by chance alone.
        """
        by_class = (class_difference / _OTHER_CLASS) ** 2
        least = max(math.dist(first.shape, second.shape) / _OTHER_SHAPE, by_class, _LEAST_DISTINCT)
        if least >= 1 or not first.shape.size:
            return 1.0
        ordered = np.sort(self.points.seen[np.concatenate([first.rows, second.rows])], axis=0)
        middle = ordered[len(ordered) // 10 : len(ordered) - len(ordered) // 10]  # any tail has wide steps
        widest = np.max(np.diff(middle, axis=0).max(axis=0) / (middle[-1] - middle[0] + 1e-9)) * len(middle)
        return min(max(least, widest / _BREAK), 1)

    def _gap(self, smaller: Group, larger: Group) -> float:
        """The shortest links across, against the spacing within the larger group and the usual one."""
        inside = np.zeros(len(self), bool)
        inside[larger.rows] = True
        reaches = np.full(len(smaller), _WIDEST_GAP * self._usual_spacing)
        _shorten(self.neighbours, self.distances, smaller.rows, inside, reaches)
        count = min(max(len(smaller) // 2, 1), _CLOSEST)
        return float(np.sort(reaches)[:count].sum() / count / math.sqrt(self._usual_spacing * larger.spacing) / _GAP)

    def sparseness(self, first: Group, second: Group, chance: float = _CHANCE) -> float:
        """The depth by the count of links alone, less what `chance` could explain."""
        rows = np.concatenate([first.rows, second.rows])
        fewer = min(len(first), len(second))
        along = np.zeros(len(rows))
        _project(self.points.coordinates, rows, second.mean - first.mean, along)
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
        middles = (
            crossings[border + 1 - before + before // 4 : border + 1 - before // 4],
            crossings[border + after // 4 : border + after - after // 4],
        )
        rim = min(middle.sum() / len(middle) for middle in middles)
        # The links of one point cross together, so their count varies far more than a Poisson count does.
        return float(min(rim / (valley + 1 + chance * math.sqrt(links * rim)), DEEPEST))


def graph_of(points: Points) -> Graph:
    """Distances are in units of the points' own spread. The features that are seen at a glance count once more."""
    coordinates, seen, variances = points.coordinates, points.seen, 1 / points.weights
    # In many dimensions the points of a diffuse group lie nearer to a compact one than to each other.
    neighbours, distances = nearest_others(coordinates, NEIGHBOURS, _ALLOWANCE * coordinates.shape[1] * variances)
    distances = np.hypot(distances, _SEEN * np.linalg.norm(seen[neighbours] - seen[:, None], axis=2))
    distances /= np.sqrt((variances[:, None] + variances[neighbours]) / 2)
    # In one layout, so that each kernel is compiled once.
    coordinates, chances, shape = map(np.ascontiguousarray, (coordinates, points.chances, points.shape))
    shortest = distances.min(axis=1) if distances.size else np.ones(len(points))
    return Graph(
        replace(points, coordinates=coordinates, chances=chances, shape=shape), neighbours, distances, shortest
    )


def _class_difference(first: Group, second: Group) -> float:
    """The square of Hellinger's distance between the groups' mean chances. That both are of no class says nothing.

    Two families often share a class, so agreement must count for less than disagreement does.
    """
    of_none = first.root_chances[-1] * second.root_chances[-1]
    return float(1 - first.root_chances @ second.root_chances + _USUAL_DIFFERENCE * of_none)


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
def _project(coordinates: np.ndarray, rows: np.ndarray, direction: np.ndarray, along: np.ndarray) -> None:
    for place in range(len(rows)):
        row, total = coordinates[rows[place]], 0.0
        for axis in range(len(direction)):
            total += row[axis] * direction[axis]
        along[place] = total


@kernel
def _shorten(
    neighbours: np.ndarray, distances: np.ndarray, rows: np.ndarray, inside: np.ndarray, reaches: np.ndarray
) -> None:
    """Lower the `reaches` of these rows to their shortest links with points that are `inside`."""
    for place in range(len(rows)):
        for column in range(neighbours.shape[1]):
            distance = distances[rows[place], column]
            if inside[neighbours[rows[place], column]] and distance < reaches[place]:
                reaches[place] = distance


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
