"""A run at a glance, as the terminal and a notebook show it."""

from html import escape

import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.standing import CLEAR
from glitchclust.runs.class_mix import NO_CLASS, class_mix

_NAMES_LISTED = 6
_MOST_ROWS = 60
_MOST_COLUMNS = 16


def described(clusters: pd.DataFrame, assignments: pd.DataFrame) -> pd.DataFrame:
    """These clusters, with `looks_like` spelt out if they have it: a family's mix of classes, or that it has none."""
    if "looks_like" not in clusters:
        return clusters
    words = clusters["looks_like"].fillna("").mask(_like_nothing(clusters), NO_CLASS)
    if "looks_like" in assignments:
        classes = dict(iter(assignments["looks_like"].groupby(assignments["cluster"].to_numpy(object))))
        for row in clusters.index[_present(clusters) & ~_like_nothing(clusters)]:
            words[row] = class_mix(classes[clusters["name"][row]]) or words[row]
    return clusters.assign(looks_like=words)


def remarks(clusters: pd.DataFrame) -> list[str]:
    """The families that deserve a second look."""
    lines = []
    if "looks_like" in clusters and (strange := clusters["name"][_like_nothing(clusters)].tolist()):
        lines.append(f"Like {NO_CLASS}: {_listed(strange)}.")
    if "standing" in clusters:
        doubted = clusters[~clusters["standing"].fillna("").isin(["", CLEAR])]
        if len(doubted):
            lines.append(f"In doubt: {_listed((doubted['name'] + ' (' + doubted['standing'] + ')').tolist())}.")
    return lines


def _present(clusters: pd.DataFrame) -> pd.Series:
    return (clusters["size"] > 0) & ~clusters["name"].isin([NOISE, UNKNOWN])


def _like_nothing(clusters: pd.DataFrame) -> pd.Series:
    return _present(clusters) & (clusters["looks_like"].fillna("") == "")


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + f" and {more} more" * (more > 0)


def html_table(table: pd.DataFrame, numbers: str = "{:.4g}") -> str:
    return table.to_html(
        index=False,
        na_rep="",
        float_format=numbers.format,
        formatters={"share": "{:.1%}".format},
        max_rows=_MOST_ROWS,
        max_cols=_MOST_COLUMNS,
    )


def html_paragraphs(sentences: list[str]) -> str:
    return "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)


def titled(title: str, *markup: str) -> str:
    # Without the classes, a name with dollar signs would be set as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>{"".join(markup)}</div>'
