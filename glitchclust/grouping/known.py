"""The density of each of some families, learnt from members. Known families are atoms of the base measure (G6)."""

from dataclasses import dataclass, replace

import numpy as np

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.borders import Borders
from glitchclust.mixture.likelihoods import Components, Likelihood
from glitchclust.mixture.points import Points

REFERENCES = 400  # members that are enough to define a family's density

_CELL = 140  # members for each component of a family's density
_LLOYD_STEPS = 8
_OUTSKIRTS = 2.0  # how many times as wide as a cell the region is in which a related family would lie


@dataclass(frozen=True)
class Known:
    """Each family's density is a small mixture of the model's own components, which are called cells here."""

    owners: np.ndarray  # (cells,) the family of each, from 0, in order
    shares: np.ndarray  # (cells,) within the family
    cells: Components
    borders: Borders | None = None

    @property
    def families(self) -> int:
        return int(self.owners.max(initial=-1)) + 1

    def log_density(self, points: Points) -> np.ndarray:
        """(n, families)."""
        log_density = self._by_family(self.cells, points)
        return self.borders.redrawn(log_density, points) if self.borders else log_density

    def typicality(self, points: Points, members: Points) -> np.ndarray:
        """As `log_density`, but a precise point is held to no stricter standard than the median of these members."""
        return self.log_density(replace(points, weights=np.minimum(points.weights, np.median(members.weights))))

    def log_outskirts(self, points: Points) -> np.ndarray:
        """Log density (n,) of a new family that is related to a known one."""
        widened = self._by_family(replace(self.cells, scale=self.cells.scale * _OUTSKIRTS**2), points)
        return np.logaddexp.reduce(widened, axis=1) - np.log(max(self.families, 1))

    def _by_family(self, cells: Components, points: Points) -> np.ndarray:
        by_cell = cells.log_density(points.coordinates, points.weights) + np.log(self.shares)
        if not by_cell.size:
            return np.zeros((len(points), self.families))
        firsts = np.searchsorted(self.owners, np.arange(self.families))
        top = np.maximum.reduceat(by_cell, firsts, axis=1)
        return top + np.log(np.add.reduceat(np.exp(by_cell - top[:, self.owners]), firsts, axis=1))


def learn_families(
    members: Points, likelihood: Likelihood, family: np.ndarray, part: np.ndarray | None = None
) -> Known:
    """The families 0..max(family), from members (n,) of each; negative labels are ignored.

    A family's `part`s (n,) are learnt apart and count equally, so that a rare one is not lost in a common one.
    """
    part = np.zeros(len(family), int) if part is None else part
    cell = np.full(len(family), -1)
    owners: list[int] = []
    shares: list[float] = []
    for owner, own in rows_by_label(family).items():
        parts = rows_by_label(part[own]).values() if owner >= 0 else ()
        for one in parts:
            some = thin(own[one], REFERENCES)
            labels = cells(members.coordinates[some], -(-len(some) // _CELL))
            cell[some] = len(owners) + labels
            shares += (np.bincount(labels) / len(some) / len(parts)).tolist()
            owners += [owner] * (labels.max() + 1)
    used = cell >= 0
    fitted = likelihood.fit(members.coordinates[used], members.weights[used], cell[used])
    return Known(np.array(owners, int), np.array(shares), fitted)


def cells(coordinates: np.ndarray, count: int) -> np.ndarray:
    """Labels (n,) from 0 of at most `count` compact cells, by Lloyd's steps. The same points give the same cells."""
    centres = thin(coordinates, count)
    for _ in range(_LLOYD_STEPS if count > 1 else 1):
        labels = np.unique(
            (np.vecdot(centres, centres) - 2 * coordinates @ centres.T).argmin(axis=1), return_inverse=True
        )[1]
        members = labels == np.arange(labels.max() + 1)[:, None]
        centres = members @ coordinates / members.sum(axis=1, keepdims=True)
    return labels
