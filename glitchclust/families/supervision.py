"""The examples that a run was given, and what became of each."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.base.in_memory import as_inputs
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.catalog import PASSING, Catalog
from glitchclust.families.outcome import Clustering
from glitchclust.families.parts import check_name, is_named
from glitchclust.grouping.teaching import MAX_CLASSES
from glitchclust.inputs.tables.labels import read_example_labels

UNMATCHED = -1
COLUMNS = {
    "gps_time": float,
    "label": str,  # follows its family through any renaming
    "confidence": float,  # NaN if typed
    "row": np.int64,  # of its glitch, or UNMATCHED
    "given_label": str,  # as it was given
    "alone": bool,  # it moves its own glitch, and says nothing of the others
}
_NO_CLASS = {"no_glitch": NOISE, "none_of_the_above": UNKNOWN}  # what Gravity Spy's network says when it has none


@dataclass(frozen=True)
class Supervision:
    """Examples always apply to the families as they were found, so their order is free, and any can be withdrawn."""

    examples: pd.DataFrame  # see COLUMNS
    found: np.ndarray  # (glitches,) the cluster of each before the examples
    found_probability: np.ndarray  # (glitches,) its probability then
    references_found: np.ndarray  # (references,) the family of each in the inherited catalogue, before the examples
    references_firmness: np.ndarray  # (references,) their `Catalog.firmness` then
    firmness: np.ndarray  # (glitches,) the `Catalog.firmness` that each is to have in the next run

    @property
    def in_force(self) -> pd.DataFrame:
        """The examples that give a glitch a cluster."""
        return self.examples[(self.examples["row"] != UNMATCHED) & ~_names_nothing(self.examples)]

    def extended(self, examples: pd.DataFrame) -> "Supervision":
        """A glitch's latest label stands, but a machine's never replaces a person's. A typed `unknown` withdraws it."""
        withdrawing = examples["confidence"].isna() & _names_nothing(examples)
        withdrawing &= examples["row"].isin(self.in_force["row"])
        earlier = self.withdrawn([UNMATCHED, *examples["row"][withdrawing]]).examples
        both = pd.concat([earlier, examples[~withdrawing]], ignore_index=True)
        both = both.sort_values("confidence", key=pd.Series.isna, kind="stable")
        both = both[~both.duplicated("row", keep="last") | (both["row"] == UNMATCHED)]
        return replace(self, examples=both.sort_values("gps_time", kind="stable", ignore_index=True))

    def withdrawn(self, rows: Collection[int]) -> "Supervision":
        """Without the examples of these glitches."""
        return replace(self, examples=self.examples[~self.examples["row"].isin(rows)].reset_index(drop=True))

    def renamed(self, names: dict[str, str]) -> "Supervision":
        return replace(
            self,
            examples=self.examples.assign(label=pd.array(renamed(self.examples["label"], names), str)),
            found=renamed(self.found, names),
            references_found=renamed(self.references_found, names),
        )

    def divided(self, name: str, before: Clustering, after: Clustering) -> "Supervision":
        """With a family's new pieces as if they had been found so. Its examples go with their glitches."""
        moved = (self.examples["label"] == name) & self.examples["row"].isin(np.flatnonzero(before.cluster == name))
        labels = self.examples["label"].mask(moved, after.cluster[self.examples["row"]])
        was_reference = before.inherited.reference_names == name
        return replace(
            self,
            examples=self.examples.assign(label=labels),
            found=np.where(before.cluster == name, after.cluster, self.found),
            references_found=np.where(was_reference, after.inherited.reference_names, self.references_found),
        )

    def without(self, names: Collection[str], cluster: np.ndarray, inherited: Catalog) -> "Supervision":
        """With these families of a run, and their examples, forgotten."""
        kept = ~pd.Series(inherited.reference_names).isin(names)
        return replace(
            self,
            examples=self.examples[~self.examples["label"].isin(names)].reset_index(drop=True),
            found=np.where(pd.Series(cluster).isin(names), UNKNOWN, self.found),
            references_found=self.references_found[kept],
            references_firmness=self.references_firmness[kept],
        )


def blank_supervision(clustering: Clustering) -> Supervision:
    return Supervision(
        examples=_no_examples(),
        found=clustering.cluster,
        found_probability=clustering.probability,
        references_found=clustering.inherited.reference_names,
        references_firmness=clustering.inherited.firmness,
        firmness=np.full(len(clustering.cluster), PASSING),
    )


def renamed(old: Any, names: dict[str, str]) -> np.ndarray:
    return np.array([names.get(name, name) for name in old], object)


def read_examples(source: Any, detector: str) -> pd.DataFrame:
    """As `read_example_labels`, with each label fit to be a name and spelt in one way."""
    table = read_example_labels(source, detector)
    folded = table["label"].str.casefold()
    spelling = {name.casefold(): name for name in table["label"].value_counts().index[::-1]}
    label = folded.map(spelling | {NOISE: NOISE, UNKNOWN: UNKNOWN})
    label = label.mask(table["confidence"].notna() & folded.isin(_NO_CLASS), folded.map(_NO_CLASS))
    classes = label[
        ~table["from_run"] | label.map(is_named).astype(bool)
    ].nunique()  # a run's own F-names are no classes
    try:
        if not len(table):
            raise GlitchclustError("none of its rows has a label")
        if classes > MAX_CLASSES:
            raise GlitchclustError(f"it holds {classes:,} different labels; the limit is {MAX_CLASSES}")
        for name in spelling.values():
            check_name(name)
    except GlitchclustError as error:
        raise GlitchclustError(f"{listing(map(str, as_inputs(source)), 3)}: {error}") from None
    return table.assign(label=label.astype(str)).drop_duplicates(ignore_index=True)


def outcomes(
    supervision: Supervision | None, cluster: np.ndarray, probability: np.ndarray, times: np.ndarray
) -> pd.DataFrame:
    table = supervision.examples if supervision else _no_examples()
    row = table["row"].to_numpy()
    own_cluster = np.r_[cluster, [""]].astype(object)[row]
    outcome = np.select(
        [row == UNMATCHED, _names_nothing(table), table["confidence"].isna(), own_cluster != table["label"]],
        ["unmatched", "ignored", "kept", "corrected"],
        "confirmed",
    )
    return table[["gps_time", "label", "confidence"]].assign(
        outcome=pd.array(outcome, str),
        cluster=pd.array(own_cluster, str),
        probability=np.r_[probability, np.nan][row],
        glitch_time=np.r_[times, np.nan][row],
    )


def summary(examples: pd.DataFrame) -> str:
    """Of `outcomes`."""
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in examples["outcome"].value_counts().items())
    return f"Examples: {counts or 'none'}. taught.csv lists them."


def count_changes(before: Supervision | None, after: Supervision | None) -> dict[str, int]:
    """How many examples an edit left `new`, `changed` and `withdrawn`. Renaming their family changes none."""
    old = _given_labels(before)
    new = _given_labels(after)
    return {
        "new": len(new.keys() - old.keys()),
        "changed": sum(old[row] != new[row] for row in old.keys() & new.keys()),
        "withdrawn": len(old.keys() - new.keys()),
    }


def _given_labels(supervision: Supervision | None) -> dict[int, str]:
    table = supervision.in_force if supervision else _no_examples()
    return dict(zip(table["row"], table["given_label"], strict=True))


def _names_nothing(examples: pd.DataFrame) -> pd.Series:
    return (examples["label"] == UNKNOWN) & ~examples["alone"]


def _no_examples() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
