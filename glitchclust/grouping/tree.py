"""The components of each family, and the tree by which all would join, with the depth of each valley crossed."""

from dataclasses import dataclass

import numpy as np

from glitchclust.grouping import constants
from glitchclust.grouping.joining import Neighbourhood
from glitchclust.grouping.standing import MOST_FAMILIES, finer, samples
from glitchclust.grouping.valleys import between
from glitchclust.mixture.points import Points

_GENERATIONS = 3  # a family has at most 2**this components

Step = tuple[int, int, float]


@dataclass(frozen=True)
class Tree:
    """Each step merges the group of `joined` into that of `kept`. Each family is whole before any two join."""

    kept: np.ndarray  # (steps,)
    joined: np.ndarray  # (steps,)
    depth: np.ndarray  # (steps,) as measured, so a step can be shallower than one that it must wait for
    whole: int  # steps after which each family is whole

    def cut(self, leaves: int, steps: int) -> np.ndarray:
        """The group (leaves,) of each leaf after so many steps."""
        groups = np.arange(leaves)
        for kept, joined in zip(self.kept[:steps], self.joined[:steps], strict=True):
            groups[groups == joined] = kept
        return groups

    def steps_within(self, valley: float, level: float = 1.0) -> int:
        """How many steps come before the first that crosses a deeper valley; at the families' own `level`, `whole`."""
        if valley == level:
            return self.whole
        first, last = (self.whole, len(self.depth)) if valley > level else (0, self.whole)
        return first + int(np.sum(np.maximum.accumulate(self.depth[first:last]) <= valley))


def grow_tree(points: Points, families: list[np.ndarray]) -> tuple[np.ndarray, Tree]:
    """Each point's leaf (n,), or -1 if it has none, and the tree. `families` are rows, the largest first."""
    leaves: list[np.ndarray] = []

    def divide(rows: np.ndarray, some: np.ndarray, generation: int) -> list[tuple[float, Step]]:
        """The steps that put this group together, each with the deepest valley up to it."""
        valley = finer(points, some) if generation < _GENERATIONS else None
        halves = valley.sides(points, some) if valley else (some, some[:0])
        if not valley or not min(map(len, halves)) or (generation and valley.depth < constants.DOUBTFUL / 2):
            leaves.append(rows)
            return []
        firsts, steps = [], []
        for half, some_of_it in zip(valley.sides(points, rows), halves, strict=True):
            firsts.append(len(leaves))
            steps += divide(half, some_of_it, generation + 1)
        return [*steps, (max([valley.depth, *(deepest for deepest, _ in steps)]), (firsts[0], firsts[1], valley.depth))]

    roots, inner, evidence = [], [], samples(families)[:MOST_FAMILIES]
    for rows, some in zip(families, evidence, strict=False):
        roots.append(len(leaves))
        inner += divide(rows, some, 0)
    steps = [step for _, step in sorted(inner, key=lambda entry: entry[0])]
    steps += [(roots[a], roots[b], depth) for a, b, depth in _shallowest_first(points, evidence)]
    leaf = np.full(len(points), -1)
    for number, rows in enumerate(leaves):
        leaf[rows] = number
    kept, joined, depth = np.reshape(steps, (-1, 3)).T
    return leaf, Tree(kept.astype(int), joined.astype(int), depth, len(inner))


def _shallowest_first(points: Points, groups: list[np.ndarray]) -> list[Step]:
    near, steps = Neighbourhood(points, groups), []
    depths: dict[tuple[int, int], float] = {}
    changed = list(near.groups)
    while len(near.groups) > 1:
        for pair in {(min(a, b), max(a, b)) for a in changed for b in near.nearest(a).tolist()}:
            depths[pair] = between(points, near.groups[pair[0]], near.groups[pair[1]], constants.CLEAR).depth
        depth, (a, b) = min((depth, pair) for pair, depth in depths.items())
        steps.append((a, b, depth))
        near.join(a, b)
        depths, changed = {pair: depth for pair, depth in depths.items() if a not in pair and b not in pair}, [a]
    return steps
