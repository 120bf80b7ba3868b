"""A family that closes in a loop shows a valley on every straight axis, so its arcs are put together again (G5)."""

import numpy as np

from glitchclust.grouping import constants
from glitchclust.grouping.joining import Neighbourhood
from glitchclust.mixture.points import Points


def closed(points: Points, groups: list[np.ndarray]) -> list[np.ndarray]:
    """The groups, with those joined that are the arcs of one loop."""
    near = Neighbourhood(points, groups)
    for number in range(len(groups)):
        if number in near.groups:
            arcs = [number, *near.nearest(number).tolist()]
            unions = (np.concatenate([near.groups[arc] for arc in arcs[: last + 1]]) for last in range(len(arcs)))
            evenness = [ring_evenness(points.coordinates[rows]) for rows in unions]
            # Only an arc that fills the emptiest sector makes a ring more even; a stranger makes it less so.
            for arc in arcs[1 : 1 + int(np.argmax(evenness))] if max(evenness) > constants.EVEN else ():
                near.join(number, arc)
    return list(near.groups.values())


def ring_evenness(coordinates: np.ndarray) -> float:
    """If points (n, d) lie round an empty middle in their principal plane: the emptiest sector over the mean one."""
    if len(coordinates) < constants.SECTORS * constants.FEWEST / 2 or coordinates.shape[1] < 2:
        return 0.0
    centred = coordinates - coordinates.mean(axis=0)
    plane = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:] @ [1, 1j]
    inner, outer = np.sort(np.abs(plane))[[len(plane) // 4, 3 * len(plane) // 4]]
    if inner < max(constants.RADIUS, constants.HOLLOW * outer):
        return 0.0
    sectors = np.histogram(np.angle(plane), constants.SECTORS, (-np.pi, np.pi))[0]
    return float(sectors.min() / sectors.mean())
