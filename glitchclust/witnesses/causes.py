"""Witnesses that see different members of one family, which suggests two causes with one shape."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from glitchclust.runs.witness_searches import Coincidence
from glitchclust.timing.causes import clearest_difference, see_different
from glitchclust.timing.coincidence import Trial

_MOST_CAUSES = 6
_LEVEL = 0.01


class Sight(NamedTuple):
    """A coincidence, and the members behind it."""

    coincidence: Coincidence
    trial: Trial
    covered: np.ndarray  # (members,) whether the channel has data at each
    seen: np.ndarray  # (members,)


def find_causes(witnesses: list[Sight], features: pd.DataFrame, bursts: np.ndarray) -> list[dict[str, object]]:
    """A row for each pair of causes. The witnesses come strongest first, and the strongest of a cause stands for it."""
    causes: list[Sight] = []
    for witness in witnesses:
        if len(causes) < _MOST_CAUSES and all(_differ(witness, other) for other in causes):
            causes.append(witness)
    return [_compare(one, other, features, bursts) for one, other in combinations(causes, 2)]


def _differ(one: Sight, other: Sight) -> bool:
    shared = one.covered & other.covered
    chances = one.coincidence.chance_share, other.coincidence.chance_share
    return see_different(one.seen[shared], other.seen[shared], chances)


def _compare(one: Sight, other: Sight, features: pd.DataFrame, bursts: np.ndarray) -> dict[str, object]:
    shared = one.covered & other.covered
    only = shared & one.seen & ~other.seen
    other_only = shared & other.seen & ~one.seen
    # The rows of a burst are alike, so its first stands for it.
    samples = [features[side][~pd.Index(bursts[side]).duplicated()] for side in (only, other_only)]
    feature, p_value = clearest_difference(*samples) or ("", np.nan)
    is_clear = p_value < _LEVEL
    return {
        "family": one.coincidence.family,
        "channel": one.coincidence.channel,
        "other_channel": other.coincidence.channel,
        "only": int(only.sum()),
        "other_only": int(other_only.sum()),
        "both": int((one.seen & other.seen).sum()),
        "feature": feature if is_clear else "",
        "median": features[feature][only].median() if is_clear else np.nan,
        "other_median": features[feature][other_only].median() if is_clear else np.nan,
        "p_value": p_value,
    }
