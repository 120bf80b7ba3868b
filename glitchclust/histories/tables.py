"""The tables of a series' history."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.gpstime import to_utc
from glitchclust.base.intervals import contains, intersect, subtract
from glitchclust.families.digest import MEASURES
from glitchclust.histories.levels import Course, Levels, courses, follow
from glitchclust.histories.replay import Day, replay
from glitchclust.histories.series import UNCOUNTED, Series
from glitchclust.runs.history import History
from glitchclust.runs.judging import DETECTOR
from glitchclust.runs.news import news_table
from glitchclust.timing.rates import count_interval

CONFIDENCE = 0.95
_FEWEST = 8  # glitches, for a level
_NEXT_TO_NONE = 0.05  # of the rate on a change's other side


def tabulate(series: Series) -> History:
    runs = _runs(series)
    days = list(replay(series))
    rates = _rates(series, runs, days)
    count = np.bincount(rates["family"], rates["count"], len(series.families)).astype(int)
    families = series.families.copy()
    families.insert(2, "count", count)
    families = families.sort_values("count", ascending=False, kind="stable")
    rates = rates.iloc[np.argsort(families.index.get_indexer(pd.Index(rates["family"])), kind="stable")]

    names = dict(families["family"].items()) | {DETECTOR: ""}
    fresh = _fresh_coverage(series)
    found = list(_levels(series, fresh, courses(days), families.index[families["count"] >= _FEWEST]))
    levels = [
        (names[family], *level)
        for family, one in found
        if family != DETECTOR
        for level in zip(one.edges, one.edges[1:], one.rates, strict=False)
    ]
    return History(
        news=_news(series, days),
        rates=rates.assign(family=rates["family"].map(names).astype(str)).reset_index(drop=True),
        changes=_changes([(names[family], one) for family, one in found], series.labels, fresh),
        levels=pd.DataFrame(levels, columns=["family", "start", "end", "rate"]),
        families=families.reset_index(drop=True),
        runs=runs,
    )


def _runs(series: Series) -> pd.DataFrame:
    timed = [run.coverage if len(run.coverage) else np.full((1, 2), np.nan) for run in series.runs]
    return pd.DataFrame(
        {
            "run": series.labels,
            "start": [segments[0, 0] for segments in timed],
            "end": [segments[-1, 1] for segments in timed],
            "live_time": [np.diff(segments).sum() for segments in timed],
            "glitches": [len(run.times) for run in series.runs],
            "folder": [str(run.source.resolve()) if isinstance(run.source, Path) else "" for run in series.runs],
        }
    )


def _news(series: Series, days: list[Day]) -> pd.DataFrame:
    table = news_table([row for day in days for row in day.news])
    table.insert(0, "run", pd.array(np.repeat(series.labels, [len(day.news) for day in days]), str))
    stretches = [
        item.stretch if item.measure == "rate" and item.stretch is not None else np.full(2, np.nan)
        for day in days
        for item in day.verdict.items
    ]
    table[["start", "end"]] = np.reshape(stretches, (-1, 2))
    return table


def _rates(series: Series, runs: pd.DataFrame, days: list[Day]) -> pd.DataFrame:
    """In the order of the runs, with each family by its number in the series."""
    figures = np.concatenate([day.digest.figures for day in days])
    family = np.concatenate([day.families for day in days])
    own = runs.iloc[np.repeat(np.arange(len(days)), [len(day.families) for day in days])].reset_index(drop=True)
    hours = own["live_time"].to_numpy() / 3600
    usual_clump = pd.Series(figures["clump"]).groupby(family).transform("median").to_numpy()
    low, high = count_interval(figures["count"], np.fmax(np.fmax(figures["clump"], usual_clump), 1), CONFIDENCE)
    return pd.DataFrame(
        {
            "family": family,
            **{name: own[name] for name in ("run", "start", "end")},
            **{name: figures[name].astype(int) for name in ("count", "episodes")},
            "live_time": own["live_time"],
            "rate": figures["count"] / hours,
            "rate_low": low / hours,
            "rate_high": high / hours,
            **dict(zip(MEASURES, figures["median"].T, strict=True)),
            "name_in_run": pd.array(figures["name"], str),
        }
    )


def _fresh_coverage(series: Series) -> list[np.ndarray]:
    """Of each run, what lies after all those that began before it, so that no time counts twice."""
    fresh = [run.coverage for run in series.runs]
    reached = -np.inf
    for at in sorted((at for at, segments in enumerate(fresh) if len(segments)), key=lambda at: fresh[at][0, 0]):
        end = fresh[at][-1, 1]
        fresh[at] = intersect(fresh[at], [reached, np.inf])
        reached = max(reached, end)
    return fresh


def _levels(
    series: Series, fresh: list[np.ndarray], told: dict[int, Course], families: pd.Index
) -> Iterator[tuple[int, Levels]]:
    """Of these families and of the detector, for each set of runs whose counts compare. Storms are left out."""
    once = [contains(segments, run.times) for segments, run in zip(fresh, series.runs, strict=True)]
    times = np.concatenate([run.times[rows] for run, rows in zip(series.runs, once, strict=True)])
    owner = series.family_of(np.concatenate([run.part[rows] for run, rows in zip(series.runs, once, strict=True)]))
    members = pd.Series(owner).groupby(owner).indices | {DETECTOR: np.flatnonzero(owner >= 0)}
    for family in (*families, DETECTOR):
        course = told.get(family, Course())
        own = np.sort(times[members.get(family, [])])
        editions = np.zeros(len(fresh), int) if family == DETECTOR else series.editions[family]
        for epoch in _epochs(editions, fresh):
            live = subtract(np.vstack([fresh[at] for at in epoch]), course.storms)
            starts = np.array([fresh[at][0, 0] for at in epoch])
            if len(live):
                breaks = [one for one in course.breaks if live[0, 0] <= one.about < live[-1, 1]]
                yield family, follow(own, live, starts, breaks)


def _epochs(editions: np.ndarray, fresh: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Sets of runs, in order of time, in which a family was counted within the same borders."""
    timed = sorted(
        (at for at in np.flatnonzero(editions != UNCOUNTED) if len(fresh[at])), key=lambda at: fresh[at][0, 0]
    )
    if timed:
        yield from np.split(np.array(timed), np.flatnonzero(np.diff(editions[timed])) + 1)


def _changes(levels: list[tuple[str, Levels]], labels: list[str], fresh: list[np.ndarray]) -> pd.DataFrame:
    rows = [
        (name, *change)
        for name, one in levels
        for change in zip(
            one.edges[1:], one.rates, one.rates[1:], one.chances, [*one.edges[2:-1], np.nan], strict=False
        )
    ]
    table = pd.DataFrame(rows, columns=["family", "gps_time", "rate_before", "rate_after", "p_value", "until"])
    table = table.astype(dict.fromkeys(table.columns[1:], float)).dropna(subset="p_value")
    table = table.sort_values("gps_time", kind="stable", ignore_index=True)
    starts = pd.Series({segments[0, 0]: label for segments, label in zip(fresh, labels, strict=True) if len(segments)})
    before = table["rate_before"]
    after = table["rate_after"]
    table.insert(2, "utc", np.datetime_as_string(to_utc(table["gps_time"].to_numpy()), "s"))
    table.insert(3, "run", [starts.sort_index().loc[:time].iloc[-1] for time in table["gps_time"]])
    kinds = np.select([before < _NEXT_TO_NONE * after, after < _NEXT_TO_NONE * before], ["onset", "end"], "step")
    table.insert(4, "kind", kinds)
    return table
