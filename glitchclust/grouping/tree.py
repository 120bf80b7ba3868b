"""The components of each family, and the tree by which all would join, with the depth of each valley crossed."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.neighbours import nearest
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.cutting import FEWEST
from glitchclust.grouping.graph import graph_of
from glitchclust.grouping.joining import Step, join, roots
from glitchclust.grouping.known import cells
from glitchclust.mixture.points import Points

_MOST_FAMILIES = 200  # the largest; the others have no leaf
_MOST_POINTS = 2000  # that measure the valleys
_SMALLEST_LEAF = 5
_SIZEABLE = 0.1  # of a family, for a half of it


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

    def halves(self, leaf: np.ndarray) -> np.ndarray:
        """Which points (n,) of these leaves lie in the smaller half, at the last join of two sizeable groups."""
        sizes = np.bincount(leaf[leaf >= 0], minlength=1 + np.r_[-1, self.kept, self.joined].max())
        last = None
        for step, (kept, joined) in enumerate(zip(self.kept.tolist(), self.joined.tolist(), strict=True)):
            if min(sizes[kept], sizes[joined]) >= max(_SIZEABLE * len(leaf), 1):
                last = step, kept if sizes[kept] < sizes[joined] else joined
            sizes[kept] += sizes[joined]
        if last is None:
            return np.zeros(len(leaf), bool)
        return np.r_[self.cut(len(sizes), last[0]), -1][leaf] == last[1]


def grow_tree(points: Points, families: list[np.ndarray], component: np.ndarray) -> tuple[np.ndarray, Tree]:
    """Each point's leaf (n,), or -1 if it has none, and the tree. `families` are rows, the largest first.

    The leaves are the halves of each `component` (n,) within each family. It is negative for a point of none.
    """
    coordinates = points.coordinates
    families = families[:_MOST_FAMILIES]
    leaf = np.full(len(coordinates), -1)
    firsts = [0]
    for rows in families:
        leaf[rows] = firsts[-1] + _leaves(coordinates[rows], component[rows])
        firsts.append(leaf[rows].max() + 1)
    share = min(_MOST_POINTS / max(int(np.sum(leaf >= 0)), 1), 1)
    samples = [thin(rows, max(int(share * len(rows)), FEWEST)) for one, rows in rows_by_label(leaf).items() if one >= 0]
    chosen = np.concatenate([np.zeros(0, int), *samples])
    graph = graph_of(points.take(chosen))
    groups = list(rows_by_label(leaf[chosen]).values())
    inner: list[tuple[float, Step]] = []
    tops = []
    for first, stop in zip(firsts, firsts[1:], strict=False):
        own = join(graph, groups[first:stop], np.inf)
        deepest = np.maximum.accumulate([step.depth for step in own]).tolist()
        inner += zip(deepest, (Step(first + kept, first + joined, depth) for kept, joined, depth in own), strict=True)
        tops.append(first + roots(stop - first, own)[0])
    steps = [step for _, step in sorted(inner, key=lambda entry: entry[0])]
    wholes = [np.concatenate(groups[first:stop]) for first, stop in zip(firsts, firsts[1:], strict=False)]
    steps += [Step(tops[kept], tops[joined], depth) for kept, joined, depth in join(graph, wholes, np.inf)]
    kept, joined, depth = np.reshape(steps, (-1, 3)).T
    return leaf, Tree(kept.astype(int), joined.astype(int), depth, len(inner))


def _leaves(coordinates: np.ndarray, component: np.ndarray) -> np.ndarray:
    """Labels (n,) from 0 within one family. Strays, and points of no component, go to the nearest leaf."""
    groups = [rows for label, rows in rows_by_label(component).items() if label >= 0 and len(rows) >= _SMALLEST_LEAF]
    leaves = []
    for rows in groups or [np.arange(len(component))]:
        halves = cells(coordinates[rows], 1 + (len(rows) >= FEWEST))
        leaves += [rows[own] for own in rows_by_label(halves).values()]
    labels = nearest(coordinates, np.array([coordinates[rows].mean(axis=0) for rows in leaves]), 1)[0][:, 0]
    for number, rows in enumerate(leaves):
        labels[rows] = number
    return labels
