"""Join neighbouring groups that no valley parts, and move the borders of the others to their valleys (G4)."""

import numpy as np

from glitchclust.grouping import constants
from glitchclust.grouping.valleys import between
from glitchclust.mixture.points import Points, mean_row

FREE = 0  # the owner of a group that belongs to no known family


class Neighbourhood:
    """Groups of points and how far apart they are, kept up as they join."""

    def __init__(self, points: Points, groups: list[np.ndarray]) -> None:
        self._points, self.groups = points, dict(enumerate(groups))
        self._centres, self._widths = np.zeros((2, len(groups), points.coordinates.shape[1]))
        self.distances = np.full((len(groups), len(groups)), np.inf)
        self._present = np.zeros(len(groups), bool)
        for number in self.groups:
            self._place(number)

    def join(self, kept: int, joined: int) -> None:
        self.groups[kept] = np.concatenate([self.groups[kept], self.groups.pop(joined)])
        self._present[[kept, joined]] = False
        self.distances[joined] = self.distances[:, joined] = np.inf
        self._place(kept)

    def nearest(self, number: int) -> np.ndarray:
        """The groups (at most NEIGHBOURS,) that this one is tested against."""
        return np.argsort(self.distances[number], kind="stable")[: min(constants.NEIGHBOURS, len(self.groups) - 1)]

    def are_neighbours(self, first: int, second: int) -> bool:
        nearer = (self.distances[[first, second]] < self.distances[first, second]).sum(axis=1)
        return nearer.min() < constants.NEIGHBOURS

    def _place(self, number: int) -> None:
        own = self._points.at(self.groups[number])
        self._centres[number] = centre = mean_row(own)
        self._widths[number] = width = mean_row((own - centre) ** 2) / 2 + self._points.noise(self.groups[number])
        distances = ((self._centres - centre) ** 2 / (self._widths + width)).sum(axis=1)
        self.distances[number] = self.distances[:, number] = np.where(self._present, distances, np.inf)
        self._present[number] = True


def joined(points: Points, groups: list[np.ndarray], owners: list[int], level: float) -> list[tuple[np.ndarray, int]]:
    """The groups that remain, with their owners. The nearest are tried first; those of two owners never join."""
    near, owners, apart = Neighbourhood(points, groups), list(owners), set()
    untried, gained = near.distances.copy(), dict.fromkeys([FREE, *owners], 0)
    while untried.size and np.isfinite(untried.flat[place := int(untried.argmin())]):
        a, b = divmod(place, len(untried))
        untried[a, b] = untried[b, a] = np.inf
        if len({owners[a], owners[b], FREE}) > 2 or not near.are_neighbours(a, b):
            continue
        owner, newcomers = owners[a] or owners[b], sum(len(near.groups[k]) for k in (a, b) if owners[k] == FREE)
        # Beside a known family that is otherwise absent, a group is likely that family, drifted with the detector.
        needed = level * constants.CLEAR if owner and gained[owner] < newcomers else level
        if between(points, near.groups[a], near.groups[b], needed).depth > needed:
            apart.add((a, b))
            continue
        near.join(a, b)
        gained[owner] += newcomers
        owners[a], apart = owner, {pair for pair in apart if a not in pair and b not in pair}
        untried[[a, b]], untried[:, [a, b]] = near.distances[[a, b]], near.distances[:, [a, b]]
    for a, b in sorted(apart, key=lambda pair: (near.distances[pair], pair)):
        valley = between(points, near.groups[a], near.groups[b], level)
        sides = valley.sides(points, np.concatenate([near.groups[a], near.groups[b]]))
        if valley.depth > level and min(map(len, sides)):
            near.groups[a], near.groups[b] = sides
    return [(rows, owners[number]) for number, rows in near.groups.items()]
