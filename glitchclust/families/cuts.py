"""The families that each cut of a run's tree gives. What a person has named is never merged, nor a merge undone."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.supervision import renamed
from glitchclust.grouping.tree import Tree


class Cuts:
    """It works on cells: the glitches that share both a leaf of the tree and a family."""

    def __init__(self, tree: Tree, component: np.ndarray, cluster: np.ndarray, named: Collection[str]) -> None:
        self._tree = tree
        self._cluster = cluster
        self._in_tree = (component >= 0) & ~np.isin(cluster, [NOISE, UNKNOWN])
        self._leaves = 1 + np.r_[-1, component, tree.kept, tree.joined].max()  # those of dropped families are empty
        members = pd.DataFrame({"leaf": component, "name": cluster})[self._in_tree].groupby(["leaf", "name"])
        self._cell = members.ngroup().to_numpy()
        self._cells = members.size().reset_index(name="size")
        self._named = self._cells["name"].isin(named).to_numpy()

    def count(self, steps: int) -> int:
        """Of the families after so many steps of the tree."""
        return len(np.unique(self._groups(steps)))

    def names(self, steps: int, fresh: Iterator[str]) -> tuple[np.ndarray, dict[str, str]]:
        """Each glitch's cluster (n,), and the name that each family takes which is merged into another."""
        cells = self._cells.assign(group=self._groups(steps))
        shared = cells.groupby(["group", "name"])["size"].sum().sort_values(ascending=False, kind="stable")
        heirs: dict[int, str] = {}
        for group, name in shared.index:
            if group not in heirs and name not in heirs.values():
                heirs[group] = name
        sizes = cells.groupby("group")["size"].sum().sort_values(ascending=False, kind="stable")
        heirs |= {group: next(fresh) for group in sizes.index if group not in heirs}
        absorbed = {name: heirs[group] for group, name in shared.index[::-1] if name not in heirs.values()}
        cluster = renamed(self._cluster, absorbed)
        cluster[self._in_tree] = cells["group"].map(heirs).to_numpy(object)[self._cell]
        return cluster, absorbed

    def _groups(self, steps: int) -> np.ndarray:
        """A number (cells,) for each family. Those of named families, and of their pieces, are negative."""
        groups = self._tree.cut(self._leaves, steps)[self._cells["leaf"]]
        if self._named.any():
            groups[self._named] = -1 - self._named_groups(min(steps, self._tree.whole))
        return groups

    def _named_groups(self, steps: int) -> np.ndarray:
        """A named family may hold several that the run found. Of each of those, the largest piece stays in it."""
        cells = self._cells[self._named]
        cells = cells.assign(
            origin=self._tree.cut(self._leaves, self._tree.whole)[cells["leaf"]],
            piece=self._tree.cut(self._leaves, steps)[cells["leaf"]],
        )
        cells["piece_size"] = cells.groupby(["name", "piece"])["size"].transform("sum")
        largest = cells.sort_values("piece_size", kind="stable").groupby(["name", "origin"])["piece"].transform("last")
        cells["piece"] = cells["piece"].mask(cells["piece"] == largest.reindex(cells.index), -1)
        return cells.groupby(["name", "piece"]).ngroup().to_numpy()
