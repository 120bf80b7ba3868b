"""The standard class that each glitch looks like."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.config.sections import Config
from glitchclust.families.space import SEEN_BY_EYE, plain_features
from glitchclust.families.standard_members import standard_members
from glitchclust.grouping.classes import class_chances, lone_chances
from glitchclust.observe.observed import Observation
from glitchclust.signal.spectra import NoiseSpectra
from glitchclust.simulate.standard import STANDARD
from glitchclust.waveform.measure import Glitches

_FEWEST_MEMBERS = 8  # that a class must show within the band, to be looked for


@dataclass(frozen=True)
class Resemblance:
    looks_like: np.ndarray  # (glitches,) a standard class; "" where none fits, and for noise
    probability: np.ndarray  # (glitches,) of that class, or of there being none; NaN for noise


@dataclass(frozen=True)
class StandardClasses:
    """As one detector sees them."""

    names: np.ndarray  # (classes,)
    members: np.ndarray  # (m, features) simulated
    label: np.ndarray  # (m,) the class of each

    def chances(self, *sets: Glitches) -> list[np.ndarray]:
        """For each set, (n, classes + 1). The last is that of no class. All the sets together adjust the classes."""
        features = plain_features(np.concatenate([glitches.descriptors for glitches in sets]), as_seen=True)
        chances = lone_chances(features, self.members, self.label, SEEN_BY_EYE)
        return np.split(chances, np.cumsum([len(glitches) for glitches in sets[:-1]], dtype=int))


def standard_classes(spectra: NoiseSpectra, config: Config) -> StandardClasses:
    """Those that show in the band, through these spectra."""
    members = standard_members(spectra, (config.signal.low_frequency, config.signal.sample_rate / 2), config.workers)
    seen = np.bincount(members.label)[members.label] >= _FEWEST_MEMBERS
    classes, label = np.unique(members.label[seen], return_inverse=True)
    features = plain_features(members.descriptors[seen], as_seen=True)
    return StandardClasses(np.array(list(STANDARD), object)[classes], features, label)


def resemblance(observed: Observation, cluster: np.ndarray, spectra: NoiseSpectra) -> Resemblance:
    """A family's members inform each other, so `cluster` (glitches,) matters. Classes are seen through `spectra`."""
    looks_like = np.full(len(cluster), "", object)
    probability = np.full(len(cluster), np.nan)
    rows = np.flatnonzero(cluster != NOISE)
    if not len(rows):
        return Resemblance(looks_like, probability)
    classes = standard_classes(spectra, observed.config)
    # Each unknown glitch stands alone.
    family = np.where(cluster[rows] == UNKNOWN, -1 - rows, pd.factorize(cluster[rows])[0])
    chances = class_chances(
        plain_features(observed.glitches.descriptors[rows], as_seen=True),
        np.unique(family, return_inverse=True)[1],
        classes.members,
        classes.label,
        SEEN_BY_EYE,
    )
    looks_like[rows] = np.r_[classes.names, [""]][chances.argmax(axis=1)]
    probability[rows] = chances.max(axis=1)
    return Resemblance(looks_like, probability)
