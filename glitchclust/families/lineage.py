"""A run's place in its series: which part each glitch is of, through any renaming, merging and cutting."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.parts import MOVED, NO_PART, free_numbers, identity_of, parts_table, with_former

# For some glitches (rows), all of one family, the nearest of that family's parts (ids).
Nearest = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Lineage:
    identity: int  # of the run; edits keep it
    parts: pd.DataFrame  # of all its families, present or not, with this run counted in; see parts.COLUMNS
    part: np.ndarray  # (glitches,) id; NO_PART outside a family


def trace(identity: int, known: pd.DataFrame, cluster: np.ndarray, times: np.ndarray, nearest: Nearest) -> Lineage:
    """The lineage of a run that began with the `known` parts. Each of its new families founds a part."""
    return _completed(identity, known, np.full(len(cluster), NO_PART), cluster, times, nearest, edition=0)


def retrace(lineage: Lineage, known: pd.DataFrame, cluster: np.ndarray, times: np.ndarray, nearest: Nearest) -> Lineage:
    """The lineage once an edit has left these `known` parts in the catalogue, and given the glitches these clusters.

    A part that the run itself found goes where most of its members go.
    """
    moves = pd.DataFrame({"id": lineage.part, "family": cluster})
    heirs = moves.value_counts().reset_index().drop_duplicates("id").set_index("id")["family"]
    before = lineage.parts.set_index("id")
    own = before[(before["founder"] == lineage.identity) & ~before.index.isin(known["id"])]
    own = own.assign(family=heirs.reindex(own.index))
    own = own[~own["family"].isin([NOISE, UNKNOWN])].reset_index()[["id", "family", "number", "founder", "edition"]]
    past = before[["number", "edition"]].reindex(known["id"]).set_axis(known.index)
    cut = past["number"].isna()  # from another part, by this edit
    numbers = pd.Series(free_numbers(before["number"], cut.sum()), known.index[cut], float)
    known = known.assign(**dict(past.fillna({"number": numbers, "edition": 1}).astype(np.int64).items()))
    parts = pd.concat([known, parts_table(**dict(own.items()))], ignore_index=True)
    stayed = moves["id"].map(parts.set_index("id")["family"]).to_numpy(object) == cluster
    after = _completed(lineage.identity, parts, np.where(stayed, lineage.part, NO_PART), cluster, times, nearest, 1)
    moved = pd.Series(np.tile(lineage.part != after.part, 2)).groupby(np.r_[lineage.part, after.part]).mean()
    return replace(after, parts=_edited(after.parts, before, moved.index[moved > MOVED]))


def _edited(parts: pd.DataFrame, before: pd.DataFrame, redrawn: pd.Index) -> pd.DataFrame:
    """With the names that the parts had `before`, and a new edition of those that were redrawn or taken apart."""
    was = before.reindex(parts["id"]).set_axis(parts.index)
    known = was["family"].notna()
    parted = parts["family"].groupby(was["family"]).transform("nunique") > 1
    former = was["former"].fillna("")
    for row in parts.index[known & (was["family"] != parts["family"])]:
        former[row] = with_former(former[row], was["family"][row])
    return parts.assign(former=former, edition=parts["edition"] + (known & (parted | parts["id"].isin(redrawn))))


def _completed(
    identity: int,
    parts: pd.DataFrame,
    part: np.ndarray,
    cluster: np.ndarray,
    times: np.ndarray,
    nearest: Nearest,
    edition: int,
) -> Lineage:
    """Each member with no part yet joins one of its family's, or founds the first."""
    loose = np.flatnonzero((part == NO_PART) & (cluster != NOISE) & (cluster != UNKNOWN))
    groups = pd.Series(loose).groupby(cluster[loose]).indices
    owned = parts.groupby("family").indices
    founded = {}
    for name in sorted(groups, key=lambda name: -len(groups[name])):
        rows = loose[groups[name]]
        if name in owned:
            ids = parts["id"].to_numpy()[owned[name]]
            part[rows] = nearest(rows, ids) if len(ids) > 1 else ids[0]
        else:
            part[rows] = founded[name] = identity_of(np.r_[identity, edition], rows, parts["id"].to_numpy())
    numbers = free_numbers(parts["number"], len(founded))
    new = parts_table(id=[*founded.values()], family=[*founded], number=numbers, founder=identity, edition=edition)
    return Lineage(identity, _counted(pd.concat([parts, new], ignore_index=True), part, times), part)


def _counted(parts: pd.DataFrame, part: np.ndarray, times: np.ndarray) -> pd.DataFrame:
    """With a run's members. Of families that merge or part, the largest keeps its number."""
    today = pd.Series(times).groupby(part).agg(["size", "min", "max"]).reindex(parts["id"]).reset_index(drop=True)
    parts = parts.assign(
        size=parts["size"] + today["size"].fillna(0).astype(int),
        first_seen=np.fmin(parts["first_seen"], today["min"]),
        last_seen=np.fmax(parts["last_seen"], today["max"]),
        absences=np.where(today["size"] > 0, 0, parts["absences"] + 1),
    )
    sizes = parts.groupby(["family", "number"], as_index=False)["size"].sum().sort_values("size", kind="stable")
    numbers = sizes.drop_duplicates("family", keep="last").set_index("family")["number"]
    shared = numbers.duplicated(keep="last")
    numbers[shared] = np.array(free_numbers(numbers, shared.sum()), np.int64)
    return parts.assign(number=parts["family"].map(numbers).astype(np.int64))
