"""The findings of a search for witnesses, in sentences."""

from typing import Any

import pandas as pd

from glitchclust.runs.witnesses import ECHO, TREND, WITNESS, Witnesses

_NAMED_TRENDS = 3


def summary(found: Witnesses) -> str:
    channels, table, sentences = found.channels, found.table, []
    is_slow = channels["kind"][channels["covered_time"] > 0] == TREND
    if searched := int((~is_slow).sum()):
        witnesses = table[table["verdict"] == WITNESS]
        sentences.append(
            f"Channels searched: {searched:,}, witnesses: {witnesses['channel'].nunique()}, "
            f"echoes: {table['channel'][table['verdict'] == ECHO].nunique()}. "
            f"Families with a witness: {witnesses['family'].nunique()} of {len(found.families)}."
        )
    if slow := int(is_slow.sum()):
        following = sum(findings.trends["related"].any() for findings in found.families.values())
        sentences.append(f"Slow channels: {slow:,}. Families whose rate follows one: {following}.")
    if faulty := int((channels["problem"] != "").sum()):
        sentences.append(f"Channels or files left out, wholly or in part: {faulty:,}.")
    return " ".join(sentences)


def notes(found: Witnesses) -> list[tuple[str, str]]:
    """A family and a remark, for each pair of causes and for each rate that follows a slow channel."""
    return [
        (name, text)
        for name, findings in found.families.items()
        for text in (*map(_cause_text, findings.causes.to_dict("records")), _trend_text(findings.trends))
        if text
    ]


def _cause_text(pair: dict[Any, Any]) -> str:
    """Of a row of a family's `causes`."""
    text = (
        "{channel} and {other_channel} see different members ({only} and {other_only}, and {both} in common), "
        "which suggests two causes. "
    )
    if pair["feature"]:
        text += "They differ in {feature}: the medians are {median:.3g} and {other_median:.3g} (p = {p_value:.1g})."
    else:
        text += "No feature tells them apart." if pd.notna(pair["p_value"]) else "They have no features to compare."
    return text.format(**pair)


def _trend_text(trends: pd.DataFrame) -> str:
    """Of a family's `trends`; "" if it follows none."""
    related = trends[trends["related"].astype(bool)]
    if related.empty:
        return ""
    named = [
        f"{row['channel']} (rank correlation {row['correlation']:+.2f}, p = {row['p_value']:.1g})"
        for row in related.head(_NAMED_TRENDS).to_dict("records")
    ]
    more = f" and {len(related) - _NAMED_TRENDS} more" if len(related) > _NAMED_TRENDS else ""
    return f"Its rate follows {', '.join(named)}{more}."
