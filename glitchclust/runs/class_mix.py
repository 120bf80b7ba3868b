"""The standard classes that a family's members look like, in a few words."""

import pandas as pd

NO_CLASS = "nothing known"

_WORTH_NAMING = 0.1  # the least share of a family
_MOST_NAMED = 3


def class_mix(looks_like: pd.Series) -> str:
    """Of the members' `looks_like`: "Blip", or "Blip 62%, Tomte 31%". Empty if hardly any looks like a known class."""
    shares = looks_like.fillna("").value_counts(normalize=True)
    named = shares.head(max(1, min((shares >= _WORTH_NAMING).sum(), _MOST_NAMED)))
    if len(named) == 1 and (named.iloc[0] > 0.5 or not named.index[0]):
        return str(named.index[0])
    return ", ".join(f"{name or NO_CLASS} {share:.0%}" for name, share in named.items())
