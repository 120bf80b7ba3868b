"""A part is what one run found as one family. A merged family has several, and each keeps its identity."""

import hashlib
import re
from collections.abc import Iterable
from itertools import count

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError

NO_PART = 0
UNTRACED = 0  # stands for the runs of a series that recorded no identity

COLUMNS = {
    "id": np.int64,
    "family": str,  # the name that it goes by
    "former": str,  # the latest names that it went by before, a line each
    "number": np.int64,  # of its family: small, and the same through any renaming
    "founder": np.int64,  # the identity of the run that found it
    "edition": np.int64,  # how often edits have moved its borders
    "size": np.int64,  # members over the series of runs
    "first_seen": float,  # GPS times; NaN if no run had any
    "last_seen": float,
    "absences": np.int64,  # runs since its last member
}
MOVED = 0.1  # a part that gains or loses more of its members is no longer comparable with its past
_FORMER_NAMES = 5
_LONGEST_NAME = 64
_ONE_OFF = 2  # members at the most


def parts_table(**columns: object) -> pd.DataFrame:
    """Parts with these columns, and otherwise with no past."""
    blank = dict.fromkeys(COLUMNS, 0) | {"former": "", "first_seen": np.nan, "last_seen": np.nan}
    return pd.DataFrame(blank | {"id": [], "family": []} | columns).astype(COLUMNS)


def identity_of(*arrays: np.ndarray) -> int:
    """A positive number that the same contents always give, so that a repeated run has the same identities."""
    contents = hashlib.sha256()
    for array in arrays:
        contents.update(np.ascontiguousarray(array).tobytes() + b"|")
    return int.from_bytes(contents.digest()[:8]) >> 1 | 1


def free_numbers(taken: Iterable[int], wanted: int) -> list[int]:
    used = set(taken)
    free = (number for number in count() if number not in used)
    return [next(free) for _ in range(wanted)]


def with_former(former: str, name: str) -> str:
    """A part's `former` names, once it no longer goes by this one."""
    return "\n".join([*(older for older in former.splitlines() if older != name), name][-_FORMER_NAMES:])


def former_names(family: pd.Series, former: pd.Series) -> pd.Series:
    """By family, the other names in its parts' `former`, as text to read. Those with none are left out."""
    names: dict[str, dict[str, None]] = {}
    for name, lines in zip(family[former != ""], former[former != ""], strict=True):
        names.setdefault(name, {}).update((older, None) for older in lines.splitlines() if older != name)
    return pd.Series({name: ", ".join(older) for name, older in names.items()}, dtype=str)


def redated(parts: pd.DataFrame, before: np.ndarray, after: np.ndarray, times: np.ndarray) -> pd.DataFrame:
    """Once references with these times have moved from the rows `before` of `parts` to the rows `after`.

    A part keeps a date only if that glitch is still evidently its own. Otherwise its references date it.
    """
    dates = parts[["first_seen", "last_seen"]].to_numpy(float, copy=True)
    real = (times >= dates[before, 0]) & (times <= dates[before, 1])  # not a placeholder
    moved = before != after
    for row in np.union1d(before[moved], after[moved]):
        lost = times[moved & (before == row)]
        divided = len(lost) >= MOVED * np.sum(before == row)
        kept = dates[row][~np.isin(dates[row], lost) & (not divided)]
        own = pd.Series(np.r_[kept, times[real & (after == row)]])
        dates[row] = own.min(), own.max()
    return parts.assign(first_seen=dates[:, 0], last_seen=dates[:, 1])


def check_name(name: str) -> None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise GlitchclustError(
            f"{name[:100]!r} cannot be a name: use 1 to {_LONGEST_NAME} printable characters,"
            " with no space at either end"
        )


def is_named(name: str) -> bool:
    """Whether a person chose this name."""
    return not re.fullmatch(r"F[0-9]+", name)


def is_one_off(name: str, size: int) -> bool:
    return size <= _ONE_OFF and not is_named(name)
