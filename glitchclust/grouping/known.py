"""The density of each of some families, learnt from members. Known families are atoms of the base measure (G6)."""

from dataclasses import dataclass, replace

import numpy as np

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.cutting import cells
from glitchclust.mixture.likelihoods import Components
from glitchclust.mixture.points import Points

REFERENCES = 400  # members that are enough to define a family's density
_CELL = 80  # members for each Gaussian of a family's density
_PRIOR_MEMBERS = 4.0  # imagined in each cell, scattered by noise alone
_TAILS = 40.0  # degrees of freedom: fewer would take in new families, and more would lose the strays of known ones
_OUTSKIRTS = 2.5  # how many times as wide as a cell the region is in which a related family would lie


@dataclass(frozen=True)
class Known:
    """Each family's density is a small mixture, whose components are called cells here."""

    members: Points
    rows: list[np.ndarray]  # the members of each cell
    owners: np.ndarray  # (cells,) the family of each, from 0, in order
    shares: np.ndarray  # (cells,) within the family
    cells: Components

    @property
    def families(self) -> int:
        return int(self.owners.max(initial=-1)) + 1

    def log_density(self, points: Points) -> np.ndarray:
        """(n, families)."""
        return self._by_family(self.cells, points)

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


def learn_families(members: Points, family: np.ndarray, part: np.ndarray | None = None) -> Known:
    """The families 0..max(family), from members (n,) of each; negative labels are ignored.

    A family's `part`s (n,) are learnt apart and count equally, so that a rare one is not lost in a common one.
    """
    part = np.zeros(len(family), int) if part is None else part
    rows, owners, shares = [], [], []
    for owner, own in rows_by_label(family).items():
        parts = rows_by_label(part[own]).values() if owner >= 0 else ()
        for one in parts:
            some = thin(own[one], REFERENCES)
            for cell in rows_by_label(cells(members.scaled(some), -(-len(some) // _CELL))).values():
                rows.append(some[cell])
                owners.append(owner)
                shares.append(len(cell) / len(some) / len(parts))
    return Known(members, rows, np.array(owners, int), np.array(shares), _fitted(members, rows))


def _fitted(members: Points, rows: list[np.ndarray]) -> Components:
    count, d = len(rows), members.coordinates.shape[1]
    means, scales, strengths = np.zeros((count, d)), np.zeros((count, d, d)), np.zeros((count, 1))
    for cell, own in enumerate(rows):
        coordinates, weights = members.coordinates[own], members.weights[own]
        strengths[cell] = weights.sum()
        means[cell] = weights @ coordinates / strengths[cell]
        residuals, noise = coordinates - means[cell], weights @ members.variances[own] / len(own)
        scatter = (residuals.T * weights) @ residuals + _PRIOR_MEMBERS * np.diag(noise)
        scales[cell] = scatter / (len(own) - 1 + _PRIOR_MEMBERS)
    return Components(np.array([len(own) for own in rows]), means, scales, 1 / strengths, np.full(count, _TAILS))
