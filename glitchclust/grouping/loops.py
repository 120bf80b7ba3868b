"""A family that closes in a loop shows a valley on every straight axis, so its arcs are put together again (G5)."""

import numpy as np

from glitchclust.grouping import constants
from glitchclust.grouping.joining import Neighbourhood
from glitchclust.mixture.points import Points


def closed(points: Points, groups: list[np.ndarray]) -> list[np.ndarray]:
    """The groups, with those joined that are the arcs of one loop."""
    near = Neighbourhood(points, groups)
    for number in range(len(groups)):
        if number not in near.groups:
            continue
        arcs = [number, *near.nearest(number).tolist()]
        for count in range(1, len(arcs) + 1):
            if is_loop(points.coordinates[np.concatenate([near.groups[arc] for arc in arcs[:count]])]):
                # A loop that is whole without one of these groups would pass with it, too.
                spare = (
                    np.concatenate([near.groups[arc] for arc in arcs[:count] if arc != out]) for out in arcs[:count]
                )
                if count > 1 and not any(is_loop(points.coordinates[rows]) for rows in spare):
                    for arc in arcs[1:count]:
                        near.join(number, arc)
                break
    return list(near.groups.values())


def is_loop(coordinates: np.ndarray) -> bool:
    """Whether, in their principal plane, the points (n, d) go all the way round an empty middle."""
    if len(coordinates) < 4 * constants.SECTORS or coordinates.shape[1] < 2:
        return False
    centred = coordinates - coordinates.mean(axis=0)
    plane = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:] @ [1, 1j]
    inner, outer = np.quantile(np.abs(plane), [0.25, 0.75])
    sectors = np.histogram(np.angle(plane), constants.SECTORS, (-np.pi, np.pi))[0]
    is_even = sectors.min() / sectors.mean() > constants.EMPTIEST and sectors.max() / sectors.mean() < constants.FULLEST
    return inner > max(constants.RADIUS, constants.HOLLOW * outer) and is_even
