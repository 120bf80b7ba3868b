"""Whether two witnesses see different glitches, and whether those glitches differ."""

import numpy as np
import pandas as pd
from scipy import special

_LEVEL = 0.01
_NESTED = 0.8  # share of the weaker witness's glitches that a stronger one of the same cause would see


def see_different(first: np.ndarray, second: np.ndarray, chances: tuple[float, float]) -> bool:
    """Whether each of two channels misses most of what the other truly sees.

    The arrays say which glitches (n,) each sees, and `chances` what share of them each would see by chance.
    """
    both = int((first & second).sum())
    chance = np.minimum(chances, 1 - 1e-9)
    truly = ((np.array([first.sum(), second.sum()]) - chance * len(first)) / (1 - chance)).min()
    return bool(both < truly / 2 and special.bdtr(both, int(truly), _NESTED) < _LEVEL)


def clearest_difference(first: pd.DataFrame, second: pd.DataFrame) -> tuple[str, float] | None:
    """The column in which two samples differ most by the rank-sum test, and its p-value, corrected for the others."""
    both = pd.concat([first, second], ignore_index=True).dropna(axis=1)
    ranks = both.loc[:, both.nunique() > 1].rank() - (len(both) + 1) / 2
    if ranks.empty or first.empty or second.empty:
        return None
    scatter = np.sqrt(ranks.var() * len(first) * len(second) / len(both))
    sigmas = (ranks.iloc[: len(first)].sum() / scatter).abs()
    return str(sigmas.idxmax()), min(2 * float(special.ndtr(-sigmas.max())) * len(sigmas), 1.0)
