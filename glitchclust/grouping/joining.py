"""Join neighbouring groups of points, across the shallowest valley first (G3)."""

from typing import NamedTuple

import numpy as np

from glitchclust.grouping.graph import DEEPEST, Graph, Group

FREE = 0  # the owner of a group that belongs to no known family

_SLIGHT = 0.1
# Each run of a series gives chance another try at a known family's fringe, so a few there need a deeper valley.
_WARY = 7.0
_WARY_MEMBERS = 20


class Step(NamedTuple):
    """The group `joined` becomes part of the group `kept`."""

    kept: int
    joined: int
    depth: float


def join(graph: Graph, members: list[np.ndarray], level: float, owners: np.ndarray | None = None) -> list[Step]:
    """The steps that cross no valley deeper than `level`. Groups of two `owners` never join; an owned one is kept."""
    groups = list(map(graph.group, members))
    owners = np.full(len(groups), FREE) if owners is None else owners
    links = _links(graph, members)
    depths = np.where(np.tri(len(groups), k=-1, dtype=bool), DEEPEST, np.inf)
    present = np.ones(len(groups), bool)

    def measure(first: int, second: int) -> None:
        place = max(first, second), min(first, second)
        if owners[first] != FREE and owners[second] != FREE:
            depths[place] = np.inf
        elif links[first, second]:
            depths[place] = graph.depth(groups[first], groups[second])
            if owners[first] != owners[second]:
                depths[place] /= 1 + _WARY / (_WARY_MEMBERS + len(groups[first if owners[first] == FREE else second]))

    depths[np.ix_(owners != FREE, owners != FREE)] = np.inf
    for first, second in np.argwhere(np.tril(links, -1)).tolist():
        measure(first, second)
    steps = []
    while depths.size and depths.min() <= min(level, DEEPEST):
        joined, kept = _shallowest(groups, depths)
        depth = float(depths[joined, kept])
        if owners[joined] != FREE:
            joined, kept = kept, joined
        steps.append(Step(kept, joined, depth))
        # A few more members change only the valleys that they border on.
        is_slight = len(groups[joined]) < _SLIGHT * len(groups[kept])
        changed = links[joined] + (0 if is_slight else links[kept]) > 0
        groups[kept] = graph.group(np.concatenate([groups[kept].rows, groups[joined].rows]))
        links[kept] += links[joined]
        links[:, kept] = links[kept]
        present[joined] = False
        depths[joined] = depths[:, joined] = np.inf
        for other in np.flatnonzero(present & changed).tolist():
            if other != kept:
                measure(kept, other)
    return steps


def roots(count: int, steps: list[Step]) -> np.ndarray:
    """The group (count,) that each has become part of after these steps."""
    groups = np.arange(count)
    for step in steps:
        groups[groups == step.joined] = step.kept
    return groups


def _links(graph: Graph, groups: list[np.ndarray]) -> np.ndarray:
    """The number (groups, groups) of links between each two."""
    size = len(groups) + 1
    label = np.full(len(graph), len(groups))
    for number, rows in enumerate(groups):
        label[rows] = number
    counts = np.bincount((label[:, None] * size + label[graph.neighbours]).ravel(), minlength=size**2).reshape(
        size, size
    )
    return (counts + counts.T)[:-1, :-1]


def _shallowest(groups: list[Group], depths: np.ndarray) -> tuple[int, int]:
    """Of the pairs that no link joins, the one whose means are nearest."""
    pairs = np.argwhere(depths == depths.min())
    if len(pairs) > 1:
        means = np.array([group.mean for group in groups])
        pairs = pairs[[np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1).argmin()]]
    return int(pairs[0, 0]), int(pairs[0, 1])
