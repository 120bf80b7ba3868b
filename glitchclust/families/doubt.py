"""Each family's standing in words, and its subfamilies."""

import numpy as np

from glitchclust.families.parts import is_named
from glitchclust.grouping import constants
from glitchclust.grouping.standing import standings
from glitchclust.mixture.points import Points

CLEAR = "stands clear"


def describe_doubt(points: Points, members: dict[str, np.ndarray], level: float) -> tuple[dict[str, str], np.ndarray]:
    """For families, the largest first: a phrase for each that has members, and each glitch's subfamily (n,)."""
    names = [name for name, rows in members.items() if len(rows)]
    phrases, subfamily = {}, np.full(len(points), "", object)
    for name, standing in zip(names, standings(points, [members[name] for name in names]), strict=True):
        doubts = ["may be several"] * (
            standing.inner > constants.DOUBTFUL * level or standing.breadth > constants.BROAD
        )
        if standing.neighbour is not None and standing.outer < constants.CLEAR * level:
            neighbour = names[standing.neighbour]
            # Two families that a person has named are two, whatever lies between them.
            doubts += [] if is_named(name) and is_named(neighbour) else [f"may belong with {neighbour}"]
        phrases[name] = "; ".join(doubts) or CLEAR
        for letter, rows in zip("ab", standing.halves, strict=True):
            subfamily[rows] = f"{name}.{letter}" if len(standing.halves[1]) else name
    return phrases, subfamily
