"""The standard classes that a family's members look like, in a few words."""

import numpy as np
import pandas as pd

NO_CLASS = "nothing known"

_WORTH_NAMING = 0.1  # the least share of a family
_MOST_NAMED = 3
_FEWEST = 2


def class_mix(looks_like: pd.Series) -> str:
    """Of the members' `looks_like`: "Blip", or "Blip 62%, Tomte 31%". Empty if hardly any looks like a known class."""
    shares = looks_like.fillna("").value_counts(normalize=True)
    named = shares.head(max(1, min((shares >= _WORTH_NAMING).sum(), _MOST_NAMED)))
    if len(named) == 1 and (named.iloc[0] > 0.5 or not named.index[0]):
        return str(named.index[0])
    return ", ".join(f"{name or NO_CLASS} {share:.0%}" for name, share in named.items())


def classes_within(looks_like: np.ndarray) -> list[str]:
    """The commonest of a family's `looks_like`, and then the others that are worth a family of their own."""
    # On a tie, no name goes first: a wrong one is worse than none.
    counts = pd.Series(looks_like).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    worthy = counts.index[1:][counts.iloc[1:] >= max(_WORTH_NAMING * len(looks_like), _FEWEST)]
    return [counts.index[0], *worthy]
