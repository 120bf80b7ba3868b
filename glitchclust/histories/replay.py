"""The runs of a series judged one after another, as each was on its day, but with the families as they are now."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glitchclust.families.digest import Digest, digest
from glitchclust.histories.series import UNCOUNTED, Series
from glitchclust.runs.judging import Verdict, judge
from glitchclust.runs.news import Families, news_rows


@dataclass(frozen=True)
class Day:
    """One run, which need not have lasted a day."""

    families: np.ndarray  # (rows,) the series' family of each
    digest: Digest
    verdict: Verdict
    news: list[tuple]  # for each of the verdict's items


def replay(series: Series) -> Iterator[Day]:
    names = series.families["family"].to_numpy(object)
    recent = series.runs[0].inherited()
    for at, run in enumerate(series.runs):
        families = np.flatnonzero(series.editions[:, at] != UNCOUNTED)
        rows = np.arange(len(families))
        ids = run.parts["id"].to_numpy()
        row = families.searchsorted(series.family_of(ids))
        own_names = run.parts["family"].to_numpy(object)
        called = [" + ".join(dict.fromkeys(own_names[row == one])) for one in rows]
        member = np.r_[row, -1][pd.Index(ids).get_indexer(pd.Index(run.part))]
        today = digest(called, member, run.times, run.glitches, run.coverage, run.spectra)

        # Parts of format 1 have other ids in each run, so after the first run each family stands as one part.
        whole = np.column_stack([families, series.editions[families, at], rows])
        if at:
            recent = recent.regrouped(whole, np.bincount(row, run.parts["size"], len(rows)), today)
        else:
            recent = replace(recent.for_run(run.parts, row, today), parts=whole)
        recurrences = {one: run.recurrences[name] for one, name in enumerate(called) if name in run.recurrences}
        verdict = judge(recent, today, recurrences, has_catalog=len(run.ancestors) > 0)
        recent = verdict.recent.latest()

        first_seen = np.full(len(rows), np.nan)
        np.fmin.at(first_seen, row, run.parts["first_seen"].to_numpy())
        described = Families(list(names[families]), first_seen, [run.looks_like.get(name) for name in called])
        yield Day(families, today, verdict, news_rows(verdict, described))
