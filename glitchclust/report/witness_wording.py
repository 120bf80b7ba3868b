"""The findings of a search for witnesses, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from glitchclust.base.files import listing
from glitchclust.runs.witness_searches import DIPS, ECHO, FALLS, PEAKS, RISES, WITNESS, Fringe, Search
from glitchclust.runs.witnesses import Witnesses

_NAMED_TRENDS = 3
_FREQUENCY_VERBS = {
    RISES: "rises with",
    FALLS: "falls with",
    DIPS: "rises to either side of one value of",
    PEAKS: "falls to either side of one value of",
}


def summary(found: Witnesses) -> str:
    sentences = []
    if found.aux:
        table = found.table
        witnesses = table[table["verdict"] == WITNESS]
        sentences.append(
            f"Channels searched: {_used(found.aux):,}, witnesses: {witnesses['channel'].nunique()}, "
            f"echoes: {table['channel'][table['verdict'] == ECHO].nunique()}. "
            f"Families with a witness: {witnesses['family'].nunique()} of {len(found.members)}."
        )
    if found.slow:
        trends = found.trends
        following = trends["family"][trends["related"].astype(bool)].nunique()
        sentences.append(f"Slow channels: {_used(found.slow):,}. Families whose rate follows one: {following}.")
    if found.motion:
        following = len({fringe.family for fringe in found.fringe_matches})
        sentences.append(f"Channels of motion: {_used(found.motion):,}. Families that follow a fringe: {following}.")
    if faulty := int((found.channels["problem"] != "").sum()):
        sentences.append(f"Channels or files left out, wholly or in part: {faulty:,}.")
    return " ".join(sentences)


def changed_text(found: Witnesses) -> str:
    """Which findings are of families that have since been edited; "" if none has."""
    if not found.changed:
        return ""
    return (
        f"Changed since the search for witnesses: {listing(found.changed)}. The findings are kept, with the glitches "
        "that they explain, but their figures are of the earlier members. Run glitchclust witness again to renew them."
    )


def notes(found: Witnesses) -> list[tuple[str, str]]:
    """A family and a remark, for each fringe, each pair of causes, and the slow channels that it follows most."""
    remarks = [(fringe.family, _fringe_text(fringe)) for fringe in found.fringe_matches]
    remarks += [(pair["family"], _cause_text(pair)) for pair in found.causes.to_dict("records")]
    for name, trends in found.trends.groupby("family"):
        remarks += [(str(name), text) for text in _trend_texts(trends)]
    order = {name: at for at, name in enumerate(found.members)}
    return sorted(remarks, key=lambda remark: order[remark[0]])


def _fringe_text(fringe: Fringe) -> str:
    multiple = f"harmonic {fringe.harmonic}" if fringe.harmonic else "a multiple"
    return (
        f"{fringe.share:.0%} of its members peak at {multiple} of the fringe of {fringe.channel} "
        f"({fringe.chance_share:.0%} by chance, p = {fringe.p_value:.1g})."
    ) + (f" Note: {fringe.note}." if fringe.note else "")


def _used(search: Search) -> int:
    return int((search.channels["covered_time"] > 0).sum())


def _cause_text(pair: dict[Any, Any]) -> str:
    """Of a row of `causes`."""
    text = (
        "{channel} and {other_channel} see different members ({only} and {other_only}, and {both} in common), "
        "which suggests two causes. "
    )
    if pair["feature"]:
        text += "They differ in {feature}: the medians are {median:.3g} and {other_median:.3g} (p = {p_value:.1g})."
    else:
        text += "No feature tells them apart." if pd.notna(pair["p_value"]) else "They have no features to compare."
    return text.format(**pair)


def _trend_texts(trends: pd.DataFrame) -> Iterator[str]:
    """Of one family's rows of `trends`."""
    by_rate = trends[trends["related"].astype(bool)]
    by_frequency = trends[trends["frequency_related"].astype(bool)].sort_values("frequency_p_value", kind="stable")
    for rows, text, what in (by_rate, _rate_text, "rate"), (by_frequency, _frequency_text, "peak frequency"):
        yield from map(text, rows.head(_NAMED_TRENDS).to_dict("records"))
        if len(rows) > _NAMED_TRENDS:
            yield f"Its {what} follows {len(rows) - _NAMED_TRENDS} more, which witness_trends.csv lists."


def _rate_text(row: dict[Any, Any]) -> str:
    if row["shape"] in (PEAKS, DIPS):
        text = "Its rate depends on {channel} (p = {p_value:.1g})"
    else:
        text = "Its rate follows {channel} (rank correlation {correlation:+.2f}, p = {p_value:.1g})"
    if row["comes_at"]:  # runs of format 2 do not say
        text += ": {share:.0%} of its members come while that is {comes_at}, which is {time_share:.0%} of the time"
    return text.format(**row) + "."


def _frequency_text(row: dict[Any, Any]) -> str:
    text = "Its peak frequency {verb} {channel} "
    text += "(rank correlation {frequency_correlation:+.2f}, p = {frequency_p_value:.1g})."
    return text.format(verb=_FREQUENCY_VERBS[row["frequency_shape"]], **row)
