"""The standard class that each glitch looks like."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.space import SEEN_BY_EYE, plain_features
from glitchclust.families.standard_members import standard_members
from glitchclust.grouping.classes import class_chances
from glitchclust.observe.observed import Observation
from glitchclust.signal.spectra import NoiseSpectra
from glitchclust.simulate.standard import STANDARD

_FEWEST_MEMBERS = 8  # that a class must show within the band, to be looked for


@dataclass(frozen=True)
class Resemblance:
    looks_like: np.ndarray  # (glitches,) a standard class; "" where none fits, and for noise
    probability: np.ndarray  # (glitches,) of that class, or of there being none; NaN for noise


def resemblance(observed: Observation, cluster: np.ndarray, spectra: NoiseSpectra) -> Resemblance:
    """A family's members inform each other, so `cluster` (glitches,) matters. Classes are seen through `spectra`."""
    looks_like = np.full(len(cluster), "", object)
    probability = np.full(len(cluster), np.nan)
    rows = np.flatnonzero(cluster != NOISE)
    if not len(rows):
        return Resemblance(looks_like, probability)
    signal = observed.config.signal
    members = standard_members(spectra, (signal.low_frequency, signal.sample_rate / 2), observed.config.workers)
    seen = np.bincount(members.label)[members.label] >= _FEWEST_MEMBERS
    classes, label = np.unique(members.label[seen], return_inverse=True)
    # Each unknown glitch stands alone.
    family = np.where(cluster[rows] == UNKNOWN, -1 - rows, pd.factorize(cluster[rows])[0])
    chances = class_chances(
        plain_features(observed.glitches.descriptors[rows], as_seen=True),
        np.unique(family, return_inverse=True)[1],
        plain_features(members.descriptors[seen], as_seen=True),
        label,
        SEEN_BY_EYE,
    )
    looks_like[rows] = np.r_[np.array(list(STANDARD), object)[classes], [""]][chances.argmax(axis=1)]
    probability[rows] = chances.max(axis=1)
    return Resemblance(looks_like, probability)
