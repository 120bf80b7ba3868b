"""The decision rule that turns one draw's components into families: cut at gaps, then join (F2 to F5)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.families.gaps import cut_at_gaps
from glitchclust.families.known import Known
from glitchclust.families.points import Dimmed, Points
from glitchclust.families.valleys import FREE, clouds_of, group_clouds, join_clouds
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
        return cut_at_gaps(self.data.points, self._order, labels)

    def families(self, labels: np.ndarray) -> np.ndarray:
        labels, known = self.components(labels), self.known
        clouds = clouds_of(self.likelihood, self.data.points, self.data.weights, labels)
        cells, owners = len(known.owners), np.r_[known.owners, np.full(len(clouds.size), FREE)]
        groups = group_clouds(join_clouds(known.clouds, clouds), owners, self.valley)[cells:]
        of_component = np.where(groups < cells, -2 - owners[groups], groups - cells)
        families = labels.copy()
        families[labels >= 0] = of_component[labels[labels >= 0]]
        if self.dimmed and len(of_component):
            fitted, copies = self.likelihood.fit(self.data.points, self.data.weights, labels), self.dimmed.copies
            landings = (fitted.log_density(copies.points, copies.weights) + np.log(fitted.size)).argmax(axis=1)
            _absorb_satellites(families, of_component[landings], self.dimmed)
        return families

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.data.points.T.copy(), axis=1, kind="stable")


def _absorb_satellites(families: np.ndarray, landings: np.ndarray, dimmed: Dimmed) -> None:
    """A group with next to no loud members, where another's loud members land when dimmed, is that one's faint end."""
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
