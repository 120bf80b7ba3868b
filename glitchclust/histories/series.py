"""From runs in any order to a series: the runs in order, and each family through all of its names."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glitchclust.base.errors import GlitchclustError
from glitchclust.families.catalog import LAPSE
from glitchclust.families.parts import UNTRACED, former_names, is_named, is_one_off
from glitchclust.histories.outline import Outline

UNCOUNTED = -1


@dataclass(frozen=True)
class Series:
    runs: list[Outline]
    labels: list[str]  # of the runs
    families: pd.DataFrame  # family, number, first_seen, last_seen, formerly
    owner: pd.Series  # by a part's id, the row of its family
    editions: np.ndarray  # (families, runs) counts compare within one edition; UNCOUNTED where a run cannot tell

    def family_of(self, parts: np.ndarray) -> np.ndarray:
        """The row of `families` of each of these ids; -1 for a glitch of no part."""
        return np.r_[self.owner.to_numpy(int), -1][self.owner.index.get_indexer(pd.Index(parts))]


def link(outlines: Iterable[Outline]) -> Series:
    runs = _ordered(list(outlines))
    labels = _labels(runs)
    parts = pd.concat([run.parts for run in runs], keys=range(len(runs)), names=["run", "row"]).reset_index()
    # A merge holds for all runs, unless an edit has since taken the parts apart or redrawn them.
    current = parts[parts["edition"] >= parts.groupby("id")["edition"].transform("last")]
    in_one_run = zip(current["id"], current.groupby(["run", "family"])["id"].transform("first"), strict=True)
    parts["line"] = parts["id"].map(_joined({*in_one_run, *_untraced_links(runs)}))
    _require_related(runs, parts)
    names = _names(parts, labels)
    parts["line"], family = pd.factorize(parts["line"].map(names))
    latest = parts.drop_duplicates("id", keep="last").sort_values(["run", "size"]).groupby("line")
    families = latest.agg(number=("number", "last"), first_seen=("first_seen", "min"), last_seen=("last_seen", "max"))
    families.insert(0, "family", family)
    ever = parts[["line", "former", "family"]].drop_duplicates()
    formerly = former_names(ever["line"].map(families["family"]), (ever["former"] + "\n" + ever["family"]).str.lstrip())
    families["formerly"] = formerly.reindex(families["family"]).to_numpy()
    owner = parts.drop_duplicates("id").set_index("id")["line"]
    return Series(runs, labels, families.reset_index(drop=True), owner, _editions(runs, parts, list(family)))


def _ordered(runs: list[Outline]) -> list[Outline]:
    """By time, or else by descent."""
    seen: dict[int, Outline] = {}
    for run in runs:
        if (twin := seen.setdefault(run.identity, run)) is not run:
            raise GlitchclustError(f"{twin.title} and {run.title} are copies or cuts of one run: give only one")
    if len(detectors := {run.detector: run.title for run in runs if run.detector}) > 1:
        listed = ", ".join(f"{title} of {detector}" for detector, title in detectors.items())
        raise GlitchclustError(f"the runs are of different detectors, whose rates do not compare: {listed}")
    runs = sorted(runs, key=lambda run: (len(run.ancestors), run.parts["size"].sum(), run.title))
    return sorted(runs, key=lambda run: run.coverage[0, 0]) if all(len(run.coverage) for run in runs) else runs


def _labels(runs: list[Outline]) -> list[str]:
    """The folders' paths, less what they all share. A run in memory goes by its place among those given."""
    paths = {at: run.source.resolve() for at, run in enumerate(runs) if isinstance(run.source, Path)}
    shared = os.path.commonpath([path.parent for path in paths.values()] or [Path()])
    return [str(paths[at].relative_to(shared)) if at in paths else run.title for at, run in enumerate(runs)]


def _joined(pairs: Iterable[tuple[int, int]]) -> pd.Series:
    """For each number in the pairs, which connected set of them it is in."""
    numbers, ends = np.unique(np.array(list(pairs), np.int64), return_inverse=True)
    graph = coo_array((np.ones(ends.size // 2), tuple(ends.reshape(-1, 2).T)), shape=(len(numbers),) * 2)
    return pd.Series(connected_components(graph, directed=False)[1], numbers)


def _untraced_links(runs: list[Outline]) -> Iterator[tuple[int, int]]:
    """A run of format 1 recorded no lineage, but its references are copies of glitches of the runs before it."""
    untraced = [run for run in runs if run.untraced]
    for at, run in enumerate(untraced):
        references = run.reference_marks
        unlinked = set(references)
        for other in [*untraced[:at][::-1], *untraced[at + 1 :]]:
            if not unlinked:
                break
            theirs = pd.concat([other.marks, other.reference_marks])
            rows = references.index.get_indexer(theirs.index)
            shared = pd.DataFrame({"theirs": theirs.to_numpy(), "ours": references.to_numpy()[rows]})[rows >= 0]
            pairs = shared.value_counts().reset_index().drop_duplicates("theirs")
            unlinked -= set(pairs["ours"])
            yield from zip(pairs["theirs"], pairs["ours"], strict=True)


def _require_related(runs: list[Outline], parts: pd.DataFrame) -> None:
    identities = np.array([run.identity for run in runs])
    pairs = {(run.identity, other) for run in runs for other in (run.identity, *run.ancestors[:2], *run.ancestors[-1:])}
    pairs |= set(zip(identities[parts["run"]], -1 - parts["line"], strict=True))
    group = _joined(pair for pair in pairs if pair[1] != UNTRACED)[identities].to_numpy()
    # A run with no family has no names that could be unrelated.
    named = [(run.title, own) for run, own in zip(runs, group, strict=True) if len(run.parts)]
    if strangers := [title for title, own in named if own != named[0][1]]:
        raise GlitchclustError(
            f"{named[0][0]} and {strangers[0]} are unrelated, so their names do not mean the same:"
            " give runs that were made one from another with --catalog, and those between them"
        )


def _names(parts: pd.DataFrame, labels: list[str]) -> dict[int, str]:
    """Of each line of descent: the latest name that a person gave to it alone and whole, or else the latest."""
    names = parts.groupby(["line", "run", "family"], as_index=False)["size"].sum()
    names["named"] = names["family"].map({name: is_named(name) for name in names["family"].unique()})
    names["own"] = ~names.duplicated(["run", "family"], keep=False)
    names["whole"] = ~names.duplicated(["line", "run"], keep=False)
    known_in = names.groupby("line")["run"].agg(set)
    best = names.sort_values(["own", "named", "whole", "run", "size"]).drop_duplicates("line", keep="last")
    chosen = {}
    holders: dict[str, set[int]] = {}
    for line, run, name in best.sort_values("run", ascending=False)[["line", "run", "family"]].to_numpy():
        # Branches each count on from the same F-number. A name that a person gave in both means one family.
        while name in holders and (not is_named(name) or holders[name] & known_in[line]):
            name = f"{name} ({labels[run]})"
        chosen[line] = name
        holders[name] = holders.get(name, set()) | known_in[line]
    return chosen


def _editions(runs: list[Outline], parts: pd.DataFrame, names: list[str]) -> np.ndarray:
    """A run that knew a family counted it. So did, with 0, those that its founder descends from."""
    editions = np.full((len(names), len(runs)), UNCOUNTED)
    known = parts.groupby(["line", "run"], as_index=False)[["edition", "size"]].sum()
    editions[known["line"], known["run"]] = known["edition"]
    identities = np.array([run.identity for run in runs])
    could_found, untraced = np.array([(run.could_found, run.untraced) for run in runs]).T
    sizes = known.groupby("line")["size"].max()
    earliest = parts[parts["run"] == parts.groupby("line")["run"].transform("min")]
    for (line, at), founders in earliest.groupby(["line", "run"])["founder"].agg(list).items():
        if editions[line, at]:  # cut from another family, in which it was counted before
            continue
        descent = np.r_[runs[at].ancestors, runs[at].identity]
        before = np.isin(identities, descent[: np.isin(descent, founders).argmax()])
        before[:at] |= untraced[:at] & (descent[0] == UNTRACED)
        if is_one_off(names[line], sizes[line]):  # or a year's table would be mostly of these
            before[: max(at - LAPSE, 0)] = False
        editions[line, before & could_found & (editions[line] == UNCOUNTED)] = 0
    return editions
