"""The news of days that are given only as each family's times."""

import numpy as np
from bursty_times import DAY

from glitchclust.families.digest import GLITCH_COLUMNS, digest
from glitchclust.families.recent import nothing_recent
from glitchclust.histories.levels import Course, courses, follow
from glitchclust.histories.replay import Day
from glitchclust.runs.judging import judge
from glitchclust.signal.spectra import concatenate_spectra


def judged(families, days):
    """A Day for each of so many. `families` are arrays of seconds from 0; their glitches are all alike."""
    rows = np.arange(len(families))
    parts = np.column_stack([rows + 1, 0 * rows, rows])
    times = np.concatenate(families)
    family = rows.repeat([len(one) for one in families])[times.argsort()]
    times.sort()
    recent = nothing_recent()
    result = []
    for number in range(days):
        start, stop = times.searchsorted(live := DAY * np.array([number, number + 1]))
        glitches = dict.fromkeys(GLITCH_COLUMNS, np.ones(stop - start)) | {"episode": np.arange(start, stop)}
        names = [f"F{row + 1}" for row in rows]
        today = digest(names, family[start:stop], times[start:stop], glitches, live[None], concatenate_spectra([]))
        recent = recent.regrouped(parts, np.bincount(family[:stop], minlength=len(rows)), today)
        verdict = judge(recent, today, {}, has_catalog=number > 0)
        recent = verdict.recent.latest()
        result.append(Day(rows, today, verdict, []))
    return result


def told(days):
    """(day, family, kind) of each item."""
    return [(number, item.row, item.kind) for number, day in enumerate(days) for item in day.verdict.items]


def change_times(times, days, family=0):
    """When the history would say that the rate of one family, with these times, changed."""
    starts = DAY * np.arange(len(days))
    breaks = courses(days).get(family, Course()).breaks
    return follow(times, np.array([[0, DAY * len(days)]]), starts, breaks).edges[1:-1]
