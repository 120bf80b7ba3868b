"""The one test: does a valley part two groups of points, and where (G1 to G3)? Groups are arrays of rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from glitchclust.grouping import constants
from glitchclust.grouping.counting import deepest_valley
from glitchclust.mixture.points import Points, mean_row

_PRINCIPAL_AXES = 3
_REFINEMENTS = 2


@dataclass(frozen=True)
class Valley:
    z: float
    needed: float  # the z that would be significant
    axis: np.ndarray  # (d,)
    border: float  # the bottom, along the axis

    @property
    def depth(self) -> float:
        """1 at the test's level."""
        return self.z / self.needed

    def sides(self, points: Points, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        beyond = points.at(rows) @ self.axis > self.border
        return rows[~beyond], rows[beyond]

    def at_second_look(self) -> "Valley":
        return replace(self, needed=self.needed + constants.Z_SECOND_LOOK)


def between(points: Points, first: np.ndarray, second: np.ndarray, enough: float = math.inf) -> Valley:
    """The valley between two groups. Faint points can fill one in, so short of `enough` the precise half is tried."""
    valley = _across(points, first, second)
    if valley.depth <= enough and min(len(first), len(second)) >= constants.FEWEST:
        precise = _precise_half(points, np.concatenate([first, second]))
        halves = first[precise[: len(first)]], second[precise[len(first) :]]
        if min(map(len, halves)) >= constants.FEWEST:
            return max(valley, _across(points, *halves).at_second_look(), key=_depth)
    return valley


def within(points: Points, rows: np.ndarray) -> Valley | None:
    """The deepest valley that a search finds inside one group; None if it has too few members."""
    found = [*_search(points, rows), *map(Valley.at_second_look, _search(points, rows[_precise_half(points, rows)]))]
    return max(map(Valley.at_second_look, found), key=_depth, default=None)


def along_axes(points: Points, rows: np.ndarray) -> tuple[Valley, np.ndarray]:
    """The best valley along any feature or principal axis, and which of the rows lie in the group's far half."""
    noise, coordinates = np.sqrt(points.noise(rows)), points.at(rows)
    centre = mean_row(coordinates)
    scaled = (coordinates - centre) / noise
    axes = np.vstack([np.eye(len(centre)), np.linalg.eigh(scaled.T @ scaled)[1].T[-_PRINCIPAL_AXES:]])
    lines = axes @ scaled.T
    z, line, place = deepest_valley(np.sort(lines), -np.inf, np.inf, constants.RESOLUTION, constants.CROWDING)
    axis = axes[line] / noise
    return Valley(z, constants.Z_FEW, axis, place + centre @ axis), lines[-1] > 0


def fisher_axis(first: np.ndarray, second: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(G1), in units of the `noise` variances (d,), and the step between the means, of coordinates (n, d)."""
    means = mean_row(first), mean_row(second)
    residuals, step = np.concatenate([first - means[0], second - means[1]]), means[1] - means[0]
    axis = np.linalg.solve(residuals.T @ residuals + np.diag(constants.RIDGE * noise), step)
    return axis / math.sqrt(noise @ axis**2 or 1), step


def _across(points: Points, first: np.ndarray, second: np.ndarray) -> Valley:
    rows, sides = np.concatenate([first, second]), (points.at(first), points.at(second))
    noise = points.noise(rows)
    axis, step = fisher_axis(*sides, noise)
    along = [np.sort(side @ axis) for side in sides]
    low, high = (float(line[len(line) // 2] + line[(len(line) - 1) // 2]) / 2 for line in along)
    line = np.sort(np.concatenate(along))[None]
    z, _, place = deepest_valley(line, low, high, constants.RESOLUTION, constants.CROWDING)
    distance = math.sqrt(step @ step / min((1 / points.weights[side]).sum() / len(side) for side in (first, second)))
    return Valley(z, needed_z(min(len(first), len(second)), distance), axis, place if z else (low + high) / 2)


def needed_z(fewer: int, distance: float) -> float:
    """(G3), for a smaller group of so many members."""
    if_few = constants.Z_FEW - constants.Z_PER_LOG_DISTANCE * math.log(distance / constants.USUAL_DISTANCE or 1e-9)
    return max((constants.FEW * min(if_few, constants.Z_MANY) + fewer * constants.Z_MANY) / (constants.FEW + fewer), 1)


def _search(points: Points, rows: np.ndarray) -> list[Valley]:
    """From the best single axis and from the two halves, let the test's own border improve its axis."""
    if len(rows) < 2 * constants.FEWEST:
        return []
    straight, far = along_axes(points, rows)
    # Among many like groups in a row, Fisher's axis blurs what one feature shows clearly.
    found = [replace(straight, needed=constants.Z_MANY)] if straight.z else []
    for sides in straight.sides(points, rows), (rows[~far], rows[far]):
        for _ in range(_REFINEMENTS):
            if min(map(len, sides)):
                found.append(_across(points, *sides))
                sides = found[-1].sides(points, rows)
    return found


def _precise_half(points: Points, rows: np.ndarray) -> np.ndarray:
    weights = points.weights[rows]
    return weights > np.partition(weights, (len(rows) - 1) // 2)[(len(rows) - 1) // 2]


def _depth(valley: Valley) -> float:
    return valley.depth
