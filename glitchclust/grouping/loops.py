"""A family that closes in a loop shows a valley on every straight axis, so its arcs are put together again (G5)."""

import numpy as np

from glitchclust.grouping import constants
from glitchclust.grouping.joining import Neighbourhood
from glitchclust.grouping.valleys import between
from glitchclust.mixture.points import Points


def closed(points: Points, groups: list[np.ndarray]) -> list[np.ndarray]:
    """The groups, with those joined that are the arcs of one loop."""
    near = Neighbourhood(points, groups)
    for number in range(len(groups)):
        if number in near.groups:
            arcs = [number, *near.nearest(number).tolist()]
            unions = (np.concatenate([near.groups[arc] for arc in arcs[: last + 1]]) for last in range(len(arcs)))
            evenness = [ring_evenness(points, rows) for rows in unions]
            # Only an arc that fills the emptiest sector makes a ring more even; a stranger makes it less so.
            for arc in arcs[1 : 1 + int(np.argmax(evenness))]:
                near.join(number, arc)
    return list(near.groups.values())


def ring_evenness(points: Points, rows: np.ndarray) -> float:
    """The emptiest sector over the mean one, if the points run unbroken round an empty middle; otherwise 0."""
    if len(rows) < constants.SECTORS * constants.FEWEST / 2 or points.coordinates.shape[1] < 2:
        return 0.0
    centred = points.coordinates[rows] - points.coordinates[rows].mean(axis=0)
    plane = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:] @ [1, 1j]
    inner, outer = np.sort(np.abs(plane))[[len(plane) // 4, 3 * len(plane) // 4]]
    sector = np.floor(np.angle(plane) / (2 * np.pi) * constants.SECTORS).astype(int) % constants.SECTORS
    evenness = np.bincount(sector, minlength=constants.SECTORS).min() / (len(rows) / constants.SECTORS)
    if inner < max(constants.RADIUS, constants.HOLLOW * outer) or evenness < constants.EVEN:
        return 0.0
    # Separate families can lie in a ring too. Over so short an arc a loop is straight, and the test tells them apart.
    for first in range(constants.SECTORS):
        arc = (sector - first) % constants.SECTORS // 2
        if between(points, rows[arc == 0], rows[arc == 1]).depth > constants.CLEAR:
            return 0.0
    return float(evenness)
