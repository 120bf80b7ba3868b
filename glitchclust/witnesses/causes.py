"""Witnesses that see different members of one family, which suggests two causes with one shape."""

from itertools import combinations

import numpy as np
import pandas as pd

from glitchclust.runs.witnesses import CAUSE_COLUMNS
from glitchclust.timing.causes import clearest_difference, see_different
from glitchclust.witnesses.sightings import Candidate

_MOST_CAUSES = 6
_LEVEL = 0.01


def find_causes(witnesses: dict[str, Candidate], features: pd.DataFrame, bursts: np.ndarray) -> pd.DataFrame:
    """A row for each pair of causes. The witnesses come strongest first, and the strongest of a cause stands for it."""
    causes: dict[str, Candidate] = {}
    for name, witness in witnesses.items():
        if len(causes) < _MOST_CAUSES and all(_differ(witness, other) for other in causes.values()):
            causes[name] = witness
    rows = [
        (one, other, *_compare(causes[one], causes[other], features, bursts)) for one, other in combinations(causes, 2)
    ]
    return pd.DataFrame(rows, columns=CAUSE_COLUMNS)


def _differ(one: Candidate, other: Candidate) -> bool:
    shared = one.covered & other.covered
    return see_different(one.seen[shared], other.seen[shared], (one.sighting.chance_share, other.sighting.chance_share))


def _compare(one: Candidate, other: Candidate, features: pd.DataFrame, bursts: np.ndarray) -> tuple[object, ...]:
    shared = one.covered & other.covered
    sides = [shared & one.seen & ~other.seen, shared & other.seen & ~one.seen]
    counts = (*(int(side.sum()) for side in sides), int((one.seen & other.seen).sum()))
    # The rows of a burst are alike, so its first stands for it.
    first, second = (features[side][~pd.Index(bursts[side]).duplicated()] for side in sides)
    feature, p_value = clearest_difference(first, second) or ("", np.nan)
    if p_value < _LEVEL:
        return *counts, feature, *(features[feature][side].median() for side in sides), p_value
    return *counts, "", np.nan, np.nan, p_value
