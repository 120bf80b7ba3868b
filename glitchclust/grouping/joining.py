"""The decision rule that turns one draw's components into families: cut, join, and settle borders (F3 to F6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.grouping.borders import settle_borders
from glitchclust.grouping.gaps import cut_at_gaps
from glitchclust.grouping.known import Known
from glitchclust.grouping.points import Dimmed, Points
from glitchclust.grouping.valleys import FREE, clouds_of, concatenate_clouds, group_clouds
from glitchclust.mixture.likelihoods import Likelihood

_FEWEST_COPIES = 3
_LANDING = 0.3  # share of a family's fainter copies that must land in a satellite
_LOUD_RATIO = 0.25  # a satellite's share of loud members is at most this part of its family's


@dataclass(frozen=True)
class Joiner:
    """Labels are the sampler's: components or new families count from 0, noise is -1, and known family j is -2 - j."""

    data: Points
    likelihood: Likelihood
    known: Known
    valley: float
    dimmed: Dimmed | None

    def components(self, labels: np.ndarray) -> np.ndarray:
        """The sampler's components (n,), cut at gaps."""
        return self._cut_and_join(labels)[0]

    def families(self, labels: np.ndarray) -> np.ndarray:
        labels, groups = self._cut_and_join(labels)
        cells, owners = len(self.known.owners), np.r_[self.known.owners, np.full(len(groups), FREE)]
        of_component = np.where(groups < cells, -2 - owners[groups], groups - cells)
        families = _mapped(labels, of_component)
        if self.dimmed and len(of_component):
            fitted, copies = self.likelihood.fit(self.data.points, self.data.weights, labels), self.dimmed.copies
            landings = (fitted.log_density(copies.points, copies.weights) + np.log(fitted.size)).argmax(axis=1)
            _absorb_satellites(families, of_component[landings], self.dimmed)
        return settle_borders(self.data, self.likelihood, families)

    def _cut_and_join(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The components (n,) and the group (K,) of each."""
        labels = cut_at_gaps(self.data.points, self._order, labels)
        groups = self._groups(labels, np.arange(labels.max(initial=-1) + 1))
        # A component that straddles a valley hides it, so whole groups are searched for gaps too, and joined again.
        parts, seated = cut_at_gaps(self.data.points, self._order, _mapped(labels, groups)), labels >= 0
        pairs, labels[seated] = np.unique(parts[seated] * len(labels) + labels[seated], return_inverse=True)
        return labels, self._groups(labels, pairs // len(labels))

    def _groups(self, labels: np.ndarray, bundles: np.ndarray) -> np.ndarray:
        """The group (K,) of each component. The lowest numbers are the cells of the known families."""
        known, clouds = self.known, clouds_of(self.likelihood, self.data.points, self.data.weights, labels)
        cells, owners = len(known.owners), np.r_[known.owners, np.full(len(bundles), FREE)]
        # Where precision varies, as between loud and faint glitches, so do the shapes within one family.
        by_shape = bool(np.ptp(self.data.weights) == 0)
        together = concatenate_clouds(known.clouds, clouds)
        return group_clouds(together, owners, np.r_[-cells:0, bundles], self.valley, by_shape)[cells:]

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.data.points.T.copy(), axis=1, kind="stable")


def _mapped(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each label from 0 replaced by its value; the atoms' negative labels stay."""
    mapped = labels.copy()
    mapped[labels >= 0] = values[labels[labels >= 0]]
    return mapped


def _absorb_satellites(families: np.ndarray, landings: np.ndarray, dimmed: Dimmed) -> None:
    """A group with next to no loud members, where another's loud members land when dimmed, is its faint end (F5)."""
    origins = families[dimmed.sources]
    for satellite in np.unique(landings[(landings != origins) & (landings >= 0)]):
        strays = origins[(landings == satellite) & (origins != satellite)]
        if len(strays) < _FEWEST_COPIES:
            continue
        names, counts = np.unique(strays, return_counts=True)
        parent, landed = names[counts.argmax()], counts.max()
        members, siblings = families == satellite, families == parent
        faint = dimmed.loud[members].mean() <= _LOUD_RATIO * dimmed.loud[siblings].mean()
        if faint and landed >= max(_FEWEST_COPIES, _LANDING * np.sum(origins == parent)):
            families[members] = origins[origins == satellite] = parent
