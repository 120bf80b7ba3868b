"""Which families are shown in full, and the colour of each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.parts import is_named
from glitchclust.runs.run import Run

# Okabe and Ito's six and two of Tol's; each later one is far from those before it in all three dichromacies.
_DISTINCT = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#332288", "#882255", "#664400", "#9988ff"),
    *("#bbaa66", "#224422", "#bb6644", "#bb0044", "#99cc99", "#554477", "#aacc55", "#ee77dd", "#3355bb", "#559922"),
)
_PALE = tuple("#" + bytes(100 + 3 * part // 5 for part in bytes.fromhex(colour[1:])).hex() for colour in _DISTINCT)
PALETTE = _DISTINCT + _PALE
MOST_FEATURED = len(_DISTINCT)  # named families may go beyond this, while colours last
HANDFUL = 5
OTHERS = "#777777"
_NOT_FAMILIES = {NOISE: "#cccccc", UNKNOWN: "#000000"}
_ALWAYS = 6  # families are shown in full even if they are no more than a handful


@dataclass(frozen=True)
class Group:
    """Glitches that share a colour."""

    name: str
    colour: str
    rows: np.ndarray
    looks_like: str = ""  # a standard class

    @property
    def title(self) -> str:
        is_told = self.looks_like.casefold() in ("", self.name.casefold())
        return self.name if is_told else f"{self.name} ({self.looks_like})"


def has_classes(run: Run) -> bool:
    """Whether the run compared its glitches with the standard classes. Older runs did not."""
    return "looks_like" in run.clusters


def new_families(run: Run) -> list[str]:
    """Largest first. With no catalogue every family is new, which is no news."""
    return run.clusters["name"][run.clusters["new"]].tolist() if run.inherited.names else []


def featured(run: Run) -> dict[str, str]:
    """The families that are shown in full, largest first, and their colours."""
    sizes = dict(zip(run.clusters["name"].tolist(), run.clusters["size"].tolist(), strict=True))
    present = [name for name, size in sizes.items() if size and name in run.prototypes]
    in_news = set(run.news["family"])
    new = set(new_families(run))
    repeating = {name for name, kind in _column(run, "kind").items() if kind == "repeating"}
    notable = in_news | repeating
    worthy = [name for rank, name in enumerate(present) if sizes[name] > HANDFUL or rank < _ALWAYS or name in notable]
    first = sorted(worthy, key=lambda name: (name not in in_news, name not in new, name not in repeating))
    first = first[:MOST_FEATURED]
    chosen = list(dict.fromkeys([*first, *filter(is_named, present)]))[: len(PALETTE)]
    parts = run.lineage.parts
    colour = _lasting_colours(chosen, dict(zip(parts["family"].tolist(), parts["number"].tolist(), strict=True)))
    return {name: colour[name] for name in present if name in colour}


def colours(run: Run) -> dict[str, str]:
    """Of every cluster."""
    return dict.fromkeys(run.clusters["name"].tolist(), OTHERS) | _NOT_FAMILIES | featured(run)


def groups(run: Run) -> list[Group]:
    """All glitches, by colour. False triggers come first and small groups late, so that these are drawn on top."""
    own = {NOISE: _NOT_FAMILIES[NOISE], **featured(run), UNKNOWN: _NOT_FAMILIES[UNKNOWN]}
    place = pd.Index(list(own), object).get_indexer(pd.Index(run.cluster, object))
    looks_like = _column(run, "looks_like")
    every = [
        Group(name, colour, np.flatnonzero(place == at), looks_like.get(name, ""))
        for at, (name, colour) in enumerate(own.items())
    ]
    return [group for group in [*every, Group("other families", OTHERS, np.flatnonzero(place < 0))] if len(group.rows)]


def legend(shown: list[Group]) -> dict[str, str]:
    return {group.colour: group.title for group in shown}


def _column(run: Run, name: str) -> dict[str, str]:
    """Of `clusters`, by family; empty if the run lacks it."""
    return dict(zip(run.clusters["name"], run.clusters[name].fillna(""), strict=True)) if name in run.clusters else {}


def _lasting_colours(names: list[str], number: dict[str, int]) -> dict[str, str]:
    """Each family's number picks its colour. Where two pick the same, the younger takes one that is left."""
    owners: dict[str, str] = {}
    for name in sorted(names, key=number.__getitem__):
        owners.setdefault(PALETTE[number[name] % len(PALETTE)], name)
    spare = (colour for colour in PALETTE if colour not in owners)
    own = {name: colour for colour, name in owners.items()}
    return {name: own.get(name) or next(spare) for name in names}
