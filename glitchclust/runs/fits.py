"""Each family's prototype, and how well each of its members fits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from glitchclust.base.cores import cores
from glitchclust.base.parallel import parallel_map
from glitchclust.grouping.known import learn_families
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points
from glitchclust.observe.observed import Observation
from glitchclust.waveform.prototypes import Prototype, fit_members, prototype

_REPRESENTATIVE = 20  # members from which a run's prototype replaces the catalogue's
_SHARE = 1024  # members that a worker takes at a time
_WORTH_A_WORKER = 1024  # glitches; fewer are fitted in the time that it takes to start one

Typicality = Callable[[Points], np.ndarray]


@dataclass(frozen=True)
class Fits:
    """The arrays are (glitches,). A glitch of no family has no delay, and NaN for the rest."""

    prototypes: dict[str, Prototype]
    overlap: np.ndarray
    delay: np.ndarray
    typicality: np.ndarray


def fit_families(
    observed: Observation,
    points: Points,
    likelihood: Likelihood,
    members: dict[str, np.ndarray],
    inherited: dict[str, Prototype],
    settled: dict[str, Prototype],
) -> Fits:
    """Of families, given as rows. Those that are `settled` keep that prototype."""

    @cache
    def learnt(name: str) -> tuple[Prototype, Typicality]:
        own, older = points.take(members[name]), inherited.get(name)
        typicality = partial(learn_families(own, likelihood, np.zeros(len(own), int)).typicality, members=own)
        if name in settled:
            return settled[name], typicality
        if older and len(own) < _REPRESENTATIVE:
            return older, typicality
        glitches = observed.glitches.take(members[name])
        return prototype(glitches, own.coordinates, older.waveform if older else None), typicality

    def fitted(share: tuple[str, np.ndarray]) -> tuple[Prototype, np.ndarray]:
        (typical, typicality), rows = learnt(share[0]), share[1]
        if not len(rows):
            return typical, np.empty((3, 0))
        found = fit_members(observed.glitches.take(rows), typical.waveform)
        return typical, np.array([found.amplitude, found.delay, typicality(points.take(rows))[:, 0]])

    shares = [(name, some) for name, rows in members.items() for some in np.array_split(rows, len(rows) // _SHARE + 1)]
    workers = min(cores(observed.config.workers), 1 + len(points) // _WORTH_A_WORKER)
    prototypes, columns = {}, np.repeat([[np.nan], [0], [np.nan]], len(points), axis=1)
    for (name, rows), found in zip(shares, parallel_map(fitted, shares, workers), strict=True):
        prototypes[name], columns[:, rows] = found
    return Fits(prototypes, *columns)
