"""The examples that a run was given, and what became of each."""

import logging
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
from glitchclust.families.parts import check_name
from glitchclust.grouping.teaching import MAX_CLASSES
from glitchclust.inputs.tables.labels import read_labels
from glitchclust.observe.matching import match_glitches
from glitchclust.waveform.measure import Glitches

log = logging.getLogger(__name__)

UNMATCHED = -1
_COLUMNS = {"gps_time": float, "label": str, "confidence": float, "row": np.int64}
_NO_CLASS = {"no_glitch": NOISE, "none_of_the_above": UNKNOWN}  # what Gravity Spy's network says when it has none
_NAMED = 5  # unmatched rows in a message


@dataclass(frozen=True)
class Lesson:
    """Examples always apply to the families as they were found, so it does not matter in what order they came."""

    examples: pd.DataFrame  # gps_time, label, confidence (NaN if typed), and the glitch's row or UNMATCHED
    found: np.ndarray  # (glitches,) the cluster of each before the examples
    references_found: np.ndarray  # (references,) the same for those of the inherited catalogue
    hold: np.ndarray  # (glitches,) how firmly the next catalogue is to hold each

    def extended(self, examples: pd.DataFrame) -> "Lesson":
        """A glitch's latest label stands, but a machine's never replaces a person's."""
        both = pd.concat([self.examples[self.examples["row"] != UNMATCHED], examples], ignore_index=True)
        both = both.sort_values("confidence", key=pd.Series.isna, kind="stable")
        both = both[~both.duplicated("row", keep="last") | (both["row"] == UNMATCHED)]
        return replace(self, examples=both.sort_values("gps_time", kind="stable", ignore_index=True))

    def renamed(self, names: dict[str, str]) -> "Lesson":
        def after(old: Any) -> np.ndarray:
            return np.array([names.get(name, name) for name in old], object)

        examples = self.examples.assign(label=pd.array(after(self.examples["label"]), str))
        return Lesson(examples, after(self.found), after(self.references_found), self.hold)

    def without(self, names: Collection[str], cluster: np.ndarray, inherited: Catalog) -> "Lesson":
        """With these families of a run, and their examples, forgotten."""
        return replace(
            self,
            examples=self.examples[~self.examples["label"].isin(names)].reset_index(drop=True),
            found=np.where(pd.Series(cluster).isin(names), UNKNOWN, self.found),
            references_found=self.references_found[~pd.Series(inherited.reference_names).isin(names)],
        )


def blank_lesson(cluster: np.ndarray, inherited: Catalog) -> Lesson:
    return Lesson(_no_examples(), cluster, inherited.reference_names, np.full(len(cluster), PASSING))


def read_examples(source: Any, detector: str) -> pd.DataFrame:
    """`gps_time`, `label` and `confidence`, with each label fit to be a name and spelt in one way."""
    table = read_labels(source, detector=detector)
    folded = table["label"].str.casefold()
    spelling = {name.casefold(): name for name in table["label"].value_counts().index[::-1]}
    label = folded.map(spelling | {NOISE: NOISE, UNKNOWN: UNKNOWN})
    label = label.mask(table["confidence"].notna() & folded.isin(_NO_CLASS), folded.map(_NO_CLASS))
    try:
        if not len(table):
            raise GlitchclustError("none of its rows has a label")
        if len(spelling) > MAX_CLASSES:
            raise GlitchclustError(f"it holds {len(spelling):,} different labels; the limit is {MAX_CLASSES}")
        for name in spelling.values():
            check_name(name)
    except GlitchclustError as error:
        raise GlitchclustError(f"{listing(map(str, as_inputs(source)), 3)}: {error}") from None
    return table.assign(label=label.astype(str)).drop_duplicates(ignore_index=True)


def matched(examples: pd.DataFrame, glitches: Glitches) -> pd.DataFrame:
    """With the `row` of each one's glitch. Typed rows and a machine's are matched apart, as both may mean one."""
    row, typed = np.full(len(examples), UNMATCHED), examples["confidence"].isna()
    latest = ~examples.assign(typed=typed).duplicated(["gps_time", "typed"], keep="last")
    for kind in np.flatnonzero(typed & latest), np.flatnonzero(~typed & latest):
        rows, own = match_glitches(examples["gps_time"].to_numpy()[kind], glitches)
        row[kind[own]] = rows
    return examples.assign(row=row)


def outcomes(lesson: Lesson | None, cluster: np.ndarray, probability: np.ndarray, times: np.ndarray) -> pd.DataFrame:
    table = lesson.examples if lesson else _no_examples()
    row, label = table["row"].to_numpy(), table["label"].to_numpy(object)
    seat = np.r_[cluster, [""]].astype(object)[row]
    outcome = np.select(
        [row == UNMATCHED, label == UNKNOWN, seat != label, table["confidence"].isna()],
        ["unmatched", "ignored", "corrected", "kept"],
        "confirmed",
    )
    return table.drop(columns="row").assign(
        outcome=pd.array(outcome, str),
        cluster=pd.array(seat, str),
        probability=np.r_[probability, np.nan][row],
        glitch_time=np.r_[times, np.nan][row],
    )


def summary(examples: pd.DataFrame) -> str:
    """Of `outcomes`."""
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in examples["outcome"].value_counts().items())
    return f"Examples: {counts or 'none'}. taught.csv lists them."


def warn_of_unmatched(examples: pd.DataFrame) -> None:
    if len(lost := examples[examples["row"] == UNMATCHED]):
        named = (f"{time:.3f} ({label})" for time, label in zip(lost["gps_time"], lost["label"], strict=True))
        log.warning("%d of %d examples match no glitch: %s", len(lost), len(examples), listing(named, _NAMED))


def _no_examples() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
