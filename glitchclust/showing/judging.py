"""How well glitches fit the families of a run, by their shapes alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.clustering import references_of
from glitchclust.grouping.discover import shares
from glitchclust.runs.run import Run
from glitchclust.waveform.measure import Glitches


@dataclass(frozen=True)
class Fitness:
    family: str
    odder: int  # how many of the members that it was compared with are less typical
    compared: int


class Judge:
    def __init__(self, run: Run) -> None:
        self._run, self._catalog = run, run.catalog()
        self._references = references_of(run.space, self._catalog)
        self._known = self._references.learnt(run.space.likelihood)

    def probabilities(self, glitches: Glitches) -> pd.DataFrame:
        """A row for each glitch, and a column for `unknown`, `noise` and each family, as `classify` finds them."""
        space, noise_count = self._run.space, len(self._run.members(NOISE))
        table = shares(space.embed(glitches), space.likelihood, self._known, self._catalog.sizes, noise_count)
        return pd.DataFrame(table, columns=[UNKNOWN, NOISE, *self._catalog.names])

    def fitness(self, glitch: Glitches, cluster: str) -> Fitness | None:
        """Within its cluster if that is a family, and else within the nearest; None if there are no families."""
        if not (names := self._catalog.names):
            return None
        point = self._run.space.embed(glitch)
        family = names.index(cluster) if cluster in names else int(self._known.log_density(point).argmax())
        members = self._references.points.take(np.flatnonzero(self._references.family == family))
        own, others = (self._known.typicality(each, members) for each in (point, members))
        return Fitness(names[family], int(np.sum(others[:, family] < own[0, family] - 1e-9)), len(members))
