"""Which families are shown in full, and the colour of each."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.runs.run import Run

# Okabe and Ito's six and two of Tol's; each later one is far from those before it in all three dichromacies.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#332288", "#882255", "#664400", "#9988ff"),
    *("#bbaa66", "#224422", "#bb6644", "#bb0044", "#99cc99", "#554477", "#aacc55", "#ee77dd", "#3355bb", "#559922"),
)
HANDFUL = 5
_OTHERS = "#777777"
_NOT_FAMILIES = {NOISE: "#cccccc", UNKNOWN: "#000000"}
_ALWAYS = 6  # families are shown in full even if they are no more than a handful


@dataclass(frozen=True)
class Group:
    """Glitches that share a colour."""

    name: str
    colour: str
    rows: np.ndarray


def new_families(run: Run) -> list[str]:
    """Largest first. With no catalogue every family is new, which is no news."""
    return run.clusters["name"][run.clusters["new"]].tolist() if run.inherited.names else []


def featured(run: Run) -> dict[str, str]:
    """The families that are shown in full, largest first, and their colours."""
    sizes = dict(zip(run.clusters["name"], run.clusters["size"], strict=True))
    present, new = [name for name, size in sizes.items() if size and name in run.prototypes], set(new_families(run))
    worthy = [name for rank, name in enumerate(present) if sizes[name] > HANDFUL or rank < _ALWAYS]
    chosen = sorted(worthy, key=lambda name: name not in new)[: len(PALETTE)]
    return dict(zip([name for name in worthy if name in chosen], PALETTE, strict=False))


def colours(run: Run) -> dict[str, str]:
    """Of every cluster."""
    return dict.fromkeys(run.clusters["name"], _OTHERS) | _NOT_FAMILIES | featured(run)


def groups(run: Run) -> list[Group]:
    """All glitches, by colour. False triggers come first and small groups late, so that these are drawn on top."""
    names = {NOISE: _NOT_FAMILIES[NOISE], **featured(run), UNKNOWN: _NOT_FAMILIES[UNKNOWN]}
    colour = run.assignments["cluster"].map(colours(run))
    rows = colour.groupby(colour).indices
    return [Group(name, own, rows[own]) for name, own in [*names.items(), ("other families", _OTHERS)] if own in rows]
