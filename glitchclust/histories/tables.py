"""The tables of a chain's history."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glitchclust.base.gpstime import to_utc
from glitchclust.base.intervals import contains, intersect
from glitchclust.histories.chain import UNCOUNTED, Chain
from glitchclust.histories.series import follow
from glitchclust.runs.history import History
from glitchclust.timing.changes import FEWEST
from glitchclust.timing.rates import count_interval

LEVEL = 0.05  # the share of steady histories that may show a change, in any family
CONFIDENCE = 0.95
_NEXT_TO_NONE = 0.05  # of the rate on a change's other side


def tabulate(chain: Chain) -> History:
    runs, glitches, fresh = _runs(chain), _glitches(chain), _fresh_coverage(chain)
    count = np.bincount(glitches["family"], minlength=len(chain.families))
    families = chain.families.assign(count=count).sort_values("count", ascending=False, kind="stable")
    members, tested = glitches.groupby("family").indices, int(np.sum(count >= FEWEST))
    counted_once = np.concatenate(
        [contains(fresh[at], times) for at, times in enumerate(_times_by_run(glitches, runs))]
    )
    scatter, levels, changes = np.ones(chain.editions.shape), [], []
    for row, name in families["family"][families["count"] >= FEWEST].items():
        own = glitches.iloc[members[row][counted_once[members[row]]]]
        epochs = list(_epochs(chain.editions[row], fresh))
        for epoch in epochs:
            times = np.sort(own["time"][own["run"].isin(epoch)])
            series = follow(times, [fresh[at] for at in epoch], LEVEL / tested / len(epochs))
            scatter[row, epoch], edges, rates = series.scatter, series.edges, series.rates
            levels += [(name, *level) for level in zip(edges, edges[1:], rates, strict=False)]
            chances = series.chances * tested * len(epochs)
            changes += [(name, *change) for change in zip(edges[1:], rates, rates[1:], chances, strict=False)]
    return History(
        rates=_rates(chain, families.index.to_numpy(), runs, glitches, scatter),
        changes=_changes(changes, chain.labels, fresh),
        levels=pd.DataFrame(levels, columns=["family", "start", "end", "rate"]),
        families=families.reset_index(drop=True),
        runs=runs,
    )


def _runs(chain: Chain) -> pd.DataFrame:
    timed = [run.coverage if len(run.coverage) else np.full((1, 2), np.nan) for run in chain.runs]
    return pd.DataFrame(
        {
            "run": chain.labels,
            "start": [segments[0, 0] for segments in timed],
            "end": [segments[-1, 1] for segments in timed],
            "live_time": [np.diff(segments).sum() for segments in timed],
            "glitches": [len(run.times) for run in chain.runs],
        }
    )


def _glitches(chain: Chain) -> pd.DataFrame:
    """Those that are in a family, run by run."""
    run = np.repeat(np.arange(len(chain.runs)), [len(run.times) for run in chain.runs])
    time, part, episode = (
        np.concatenate([getattr(run, name) for run in chain.runs]) for name in ("times", "part", "episode")
    )
    rows = chain.owner.index.get_indexer(pd.Index(part))
    table = pd.DataFrame({"run": run, "time": time, "episode": episode})[rows >= 0]
    return table.assign(family=chain.owner.to_numpy(int)[rows[rows >= 0]])


def _times_by_run(glitches: pd.DataFrame, runs: pd.DataFrame) -> list[np.ndarray]:
    return np.split(glitches["time"].to_numpy(), glitches["run"].searchsorted(np.arange(1, len(runs))))


def _fresh_coverage(chain: Chain) -> list[np.ndarray]:
    """Of each run, what lies after all those that began before it, so that no time counts twice."""
    fresh, reached = [run.coverage for run in chain.runs], -np.inf
    for at in sorted((at for at, segments in enumerate(fresh) if len(segments)), key=lambda at: fresh[at][0, 0]):
        fresh[at], reached = intersect(fresh[at], [reached, np.inf]), max(reached, fresh[at][-1, 1])
    return fresh


def _epochs(editions: np.ndarray, fresh: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Sets of runs, in order of time, in which a family was counted within the same borders."""
    timed = sorted(
        (at for at in np.flatnonzero(editions != UNCOUNTED) if len(fresh[at])), key=lambda at: fresh[at][0, 0]
    )
    if timed:
        yield from np.split(np.array(timed), np.flatnonzero(np.diff(editions[timed])) + 1)


def _rates(
    chain: Chain, order: np.ndarray, runs: pd.DataFrame, glitches: pd.DataFrame, scatter: np.ndarray
) -> pd.DataFrame:
    rank, run = np.nonzero(chain.editions[order] != UNCOUNTED)
    family = order[rank]
    counts = glitches.groupby(["family", "run"])["episode"].agg(count="size", episodes="nunique")
    counts = counts.reindex(pd.MultiIndex.from_arrays([family, run]), fill_value=0).reset_index(drop=True)
    table = pd.concat([runs[["run", "start", "end"]].iloc[run].reset_index(drop=True), counts], axis=1)
    table.insert(0, "family", chain.families["family"].to_numpy()[family])
    live_time = runs["live_time"].to_numpy()[run]
    low, high = count_interval(table["count"].to_numpy(), scatter[family, run], CONFIDENCE)
    hours = live_time / 3600
    return table.assign(live_time=live_time, rate=table["count"] / hours, rate_low=low / hours, rate_high=high / hours)


def _changes(rows: list[tuple], labels: list[str], fresh: list[np.ndarray]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["family", "gps_time", "rate_before", "rate_after", "p_value"])
    table = table.astype(dict.fromkeys(table.columns[1:], float)).sort_values("gps_time", ignore_index=True)
    starts = pd.Series({segments[0, 0]: label for segments, label in zip(fresh, labels, strict=True) if len(segments)})
    before, after = table["rate_before"], table["rate_after"]
    table.insert(2, "utc", np.datetime_as_string(to_utc(table["gps_time"].to_numpy()), "s"))
    table.insert(3, "run", [starts.sort_index().loc[:time].iloc[-1] for time in table["gps_time"]])
    kinds = np.select([before < _NEXT_TO_NONE * after, after < _NEXT_TO_NONE * before], ["onset", "end"], "step")
    table.insert(4, "kind", kinds)
    return table
