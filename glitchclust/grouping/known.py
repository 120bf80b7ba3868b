"""Families that are known before sampling starts: atoms of the base measure (F7)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from glitchclust.grouping.points import Points, thin
from glitchclust.grouping.valleys import Clouds, clouds_of
from glitchclust.mixture.likelihoods import Components, Likelihood

REFERENCES = 400  # members that are enough to define a family's density
_CELL = 80  # members for each Gaussian of a family's density
_LLOYD_STEPS = 8
_OUTSKIRTS = 2.5  # how many times as wide as a cell the region is in which a related family would lie


@dataclass(frozen=True)
class Known:
    """Each family's density is a small mixture, whose components are called cells here."""

    owners: np.ndarray  # (cells,) the family of each, in order
    cells: Components
    clouds: Clouds

    @property
    def families(self) -> int:
        return int(self.owners.max(initial=-1)) + 1

    def log_density(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Log density (n, families) of points (n, d) with weights (n,)."""
        shares = self.cells.size / np.bincount(self.owners, self.cells.size)[self.owners]
        by_cell = self.cells.log_density(points, weights) + np.log(shares)
        by_family = [logsumexp(by_cell[:, self.owners == family], axis=1) for family in range(self.families)]
        return np.array(by_family).reshape(self.families, len(points)).T

    def log_outskirts(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Log density (n,) of a new family that is related to a known one."""
        widened = replace(self.cells, scale=self.cells.scale * _OUTSKIRTS**2).log_density(points, weights)
        return np.logaddexp.reduce(widened - np.log(np.bincount(self.owners)[self.owners] * self.families), axis=1)


def learn_families(likelihood: Likelihood, members: Points, families: np.ndarray) -> Known:
    """The densities of the families 0..max(families), each from a sample of its members."""
    rows, cells, owners = np.zeros(0, int), np.zeros(0, int), np.zeros(0, int)
    for family in range(families.max(initial=-1) + 1):
        own_rows = thin(np.flatnonzero(families == family), REFERENCES)
        own_cells = k_means(members.points[own_rows], -(-len(own_rows) // _CELL))
        rows, cells = np.r_[rows, own_rows], np.r_[cells, len(owners) + own_cells]
        owners = np.r_[owners, np.full(own_cells.max() + 1, family)]
    points, weights = members.points[rows], members.weights[rows]
    return Known(owners, likelihood.fit(points, weights, cells), clouds_of(likelihood, points, weights, cells))


def k_means(points: np.ndarray, count: int) -> np.ndarray:
    """Labels (n,) from 0 of at most `count` compact cells. The same points give the same cells."""
    centres = points[np.linspace(0, len(points) - 1, count).astype(int)]
    for _ in range(_LLOYD_STEPS):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        labels = np.unique(nearest, return_inverse=True)[1]
        members = labels == np.arange(labels.max() + 1)[:, None]
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return labels
