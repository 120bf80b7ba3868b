"""The history of a series of runs, as it is returned and drawn. docs/history.md lists the columns."""

from dataclasses import dataclass

import pandas as pd

from glitchclust.runs.summary import html_paragraphs, html_table, titled

_SHOWN_NEWS = 20


@dataclass(frozen=True, repr=False)
class History:
    news: pd.DataFrame  # news.csv: the items of every run
    rates: pd.DataFrame  # history.csv: a row for each family and run
    changes: pd.DataFrame  # changes.csv
    levels: pd.DataFrame  # family, start, end, rate: the steady stretches between the changes
    families: pd.DataFrame  # family, number, count, first_seen, last_seen, formerly; largest first
    runs: pd.DataFrame  # run, start, end, live_time, glitches, folder; in order

    def __repr__(self) -> str:
        return f"<History: {len(self.runs)} runs, {len(self.families)} families, {len(self.news)} items of news>"

    def _repr_html_(self) -> str:
        counts = self.rates.pivot(index="family", columns="run", values="count")
        counts = counts.reindex(index=self.families["family"], columns=self.runs["run"]).rename_axis(columns=None)
        table = html_table(counts.reset_index(allow_duplicates=True), "{:,.0f}")
        news = (self.news["run"] + ": " + self.news["sentence"]).tail(_SHOWN_NEWS)
        return titled(repr(self).strip("<>"), html_paragraphs([*news, "Glitches in each run:"]), table)
