"""What has changed in a run, against the runs before it in its chain."""

import numpy as np
import pandas as pd

from glitchclust.families.recent import BINS
from glitchclust.runs.run import Run
from glitchclust.timing.changes import FEWEST, chance_of_change, find_changes, without_bursts

LEVEL = 0.03  # the share of steady runs that may have any news
_LEVEL_BEFORE = 0.01  # for a change among the earlier runs, after which the comparison begins
_WORTH_SAYING = 1.4  # the least ratio of two rates


def news_table(run: Run) -> pd.DataFrame:
    new = run.clusters["name"][run.clusters["new"]] if run.inherited.names else []
    rows = [(name, "new", f"{name} is a new family.") for name in new]
    rows += [(name, "rise" if text[0] in "×b" else "fall", f"{name} {text}.") for name, text in rate_news(run)]
    rows += [
        (name, "periodic", f"{name} recurs every {found.period:.5g} s.")
        for name, found in run.recurrences.items()
        if found.periodic
    ]
    table = pd.DataFrame(rows, columns=["family", "kind", "sentence"], dtype=str)
    return table.reindex(columns=["family", "kind", "now", "before", "p_value", "sentence"])


def rate_news(run: Run) -> list[tuple[str, str]]:
    """Each known family whose rate has changed, the surest first, with the words that follow its name."""
    if not len(run.coverage) or not len(run.inherited.recent.seconds):
        return []
    recent, parts = run.recent(), run.lineage.parts
    seconds, known = np.repeat(recent.seconds / BINS, BINS), set(run.inherited.names)
    families = {name: recent.counts[rows].sum(axis=0).ravel() for name, rows in parts.groupby("family").indices.items()}
    tested = {str(name): counts for name, counts in families.items() if name in known and np.nansum(counts) >= FEWEST}
    news = []
    for name, counts in tested.items():
        counted = ~np.isnan(counts)
        if counted.sum() > BINS and (
            found := last_run_against_earlier(counts[counted], seconds[counted], LEVEL / len(tested))
        ):
            news.append((found[0], name, found[1]))
    return [(name, text) for _, name, text in sorted(news)]


def last_run_against_earlier(counts: np.ndarray, seconds: np.ndarray, level: float) -> tuple[float, str] | None:
    """The chance of the last run's rate and the words for it, if it is news. Each run has BINS bins."""
    today = len(counts) - BINS
    days = today // BINS
    start = max(find_changes(without_bursts(counts[:today], seconds[:today]), days, _LEVEL_BEFORE)[0], default=0)
    runs = -((start - today) // BINS)
    chance = chance_of_change(without_bursts(counts[start:], seconds[start:]), runs + 1, today - start)
    before, now = (
        3600 * counts[bins].sum() / seconds[bins].sum() for bins in (slice(start, today), slice(today, None))
    )
    if chance >= level or max(before, now) < _WORTH_SAYING * min(before, now):
        return None
    earlier = "the run before" if runs == 1 else f"the {runs} runs before"
    rates = f"{rate_text(now)} an hour, against {rate_text(before)} in {earlier}"
    return chance, f"{change_text(before, now)}: {rates}"


def change_text(before: float, after: float) -> str:
    if not before or not after:
        return "began" if after else "stopped"
    ratio = max(before, after) / min(before, after)
    return ("×" if after > before else "÷") + f"{ratio:.{int(ratio < 2.5)}f}".removesuffix(".0")


def rate_text(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
