"""What a table of labels says that a run does not know yet.

People give the same file again, add to an old one, and correct rows in a copy of assignments.csv. The rows that only
repeat what was once so must not undo what was done since.
"""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from glitchclust.base.files import listing
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.outcome import Clustering
from glitchclust.families.parts import is_named
from glitchclust.families.supervision import COLUMNS, UNMATCHED, Supervision, renamed
from glitchclust.observe.matching import match_glitches
from glitchclust.waveform.measure import Glitches

log = logging.getLogger(__name__)

_MOST_LISTED = 5  # in a message


def matched(table: pd.DataFrame, glitches: Glitches) -> pd.DataFrame:
    """With the `row` of each one's glitch. Typed rows and a machine's are matched apart, as both may mean one."""
    row = np.full(len(table), UNMATCHED)
    typed = table["confidence"].isna()
    latest = ~table.assign(typed=typed).duplicated(["gps_time", "typed"], keep="last")
    for kind in np.flatnonzero(typed & latest), np.flatnonzero(~typed & latest):
        rows, own = match_glitches(table["gps_time"].to_numpy()[kind], glitches)
        row[kind[own]] = rows
    return table.assign(row=row)


def new_examples(table: pd.DataFrame, clustering: Clustering, supervision: Supervision) -> pd.DataFrame:
    """Of a `matched` table, for `Supervision.extended`. Its labels take the names and spellings of the run now."""
    _warn_of_unmatched(table)
    cluster = pd.Series(clustering.cluster).reindex(table["row"]).set_axis(table.index)
    found = pd.Series(supervision.found).reindex(table["row"]).set_axis(table.index)
    in_use = {*clustering.cluster, *clustering.inherited.names}
    table = table.assign(label=respelt(table["label"], in_use))
    former = {*clustering.inherited.retired, *supervision.found} - in_use

    copied = table["from_run"] & (table["row"] != UNMATCHED)
    corrected = copied & (table["label"] != cluster) & ~_is_as_copied(table, cluster, found, former)
    is_ours = table["label"].isin(in_use | former) | ~table["label"].map(is_named)
    unchanged = copied & ~corrected & is_ours
    table = table.assign(confidence=table["confidence"].mask(corrected))
    if copied.any() and unchanged[copied].all():
        log.warning("no row's cluster was corrected in that copy of assignments.csv")

    earlier = supervision.in_force.set_index("row").reindex(table["row"]).set_axis(table.index)
    label = table["label"].str.casefold()
    repeats = (label == earlier["given_label"].str.casefold()) | (label == earlier["label"].str.casefold())
    repeats &= ~unchanged
    is_known = repeats & np.isclose(table["confidence"], earlier["confidence"], equal_nan=True)

    name_now = earlier["label"].where(repeats, cluster)
    renames = _renames(table["label"][repeats | unchanged], name_now[repeats | unchanged])
    # A correction says nothing against the members that were left as they were.
    left = np.delete(clustering.cluster, table["row"][corrected])
    alone = corrected & (cluster.isin(left) | (table["label"] == UNKNOWN))
    alone |= earlier["alone"].eq(True) & (table["label"] != UNKNOWN)  # under a better name, it still speaks for one
    table = table.assign(
        label=name_now.where(repeats, renamed(table["label"], renames)), given_label=table["label"], alone=alone
    )
    return table.loc[~(unchanged | is_known), list(COLUMNS)].astype(COLUMNS)


def respelt(labels: Iterable[str], names: set[str]) -> list[str]:
    """Each label that differs from a person's name for a family only in case becomes that name."""
    spelling = {name.casefold(): name for name in sorted(names) if is_named(name)}
    return [label if label in names else spelling.get(label.casefold(), label) for label in labels]


def _is_as_copied(copy: pd.DataFrame, cluster: pd.Series, found: pd.Series, former: set[str]) -> pd.Series:
    """A row's `subfamily` still names the family that it had then. Without that column, the run's past must tell."""
    label = copy["label"]
    family = label.mask(label.isin([NOISE, UNKNOWN]), "")
    subfamily = copy["subfamily"]
    by_subfamily = (subfamily == family + ".a") | (subfamily == family + ".b") | (subfamily == family)
    usual = label.map(_commonest(label, cluster))
    by_past = label.isin(former) & ((label == found) | (cluster == usual))
    return by_subfamily.where(subfamily.notna(), by_past)


def _commonest(then: pd.Series, now: pd.Series) -> dict[str, str]:
    """For each old name, the one that most of its glitches bear now."""
    pairs = pd.DataFrame({"then": then, "now": now}).value_counts()
    return dict(pairs.index[::-1])


def _renames(then: pd.Series, now: pd.Series) -> dict[str, str]:
    """Of the names that none of their glitches bears any more."""
    standing = {*then[then == now], NOISE, UNKNOWN}
    renames = {old: new for old, new in _commonest(then, now).items() if old not in standing}
    if renames:
        changes = listing((f"{old} as {new}" for old, new in renames.items()), _MOST_LISTED)
        log.warning("these labels are older than the run's names, so are read as those: %s", changes)
    return renames


def _warn_of_unmatched(table: pd.DataFrame) -> None:
    lost = table[table["row"] == UNMATCHED]
    if len(lost):
        named = (f"{time:.3f} ({label})" for time, label in zip(lost["gps_time"], lost["label"], strict=True))
        log.warning("%d of %d examples match no glitch: %s", len(lost), len(table), listing(named, _MOST_LISTED))
