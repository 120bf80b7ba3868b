"""The figures of docs/history.md: python benchmarks/history.py {false,onsets,recurrence,year} [SEED]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bursty_times import DAY, KINDS, steady, stepped  # noqa: E402
from chained_runs import day, written  # noqa: E402

import glitchclust  # noqa: E402
from glitchclust.families.recent import BINS  # noqa: E402
from glitchclust.histories.series import follow  # noqa: E402
from glitchclust.histories.tables import LEVEL  # noqa: E402
from glitchclust.runs import news  # noqa: E402
from glitchclust.timing.recurrence import recurrence  # noqa: E402

DAILY = 5, 15, 50, 200, 1000  # the glitches a day of five families
WEEK = list(DAY * (np.arange(7.0)[:, None, None] + [0, 1]))


def changes(times):
    return follow(times, WEEK, LEVEL / len(DAILY)).edges[1:-1]


def is_news(times, days=7):
    counts = np.histogram(times, days * BINS, (0, days * DAY))[0]
    return bool(news.last_run_against_earlier(counts, np.full(len(counts), DAY / BINS), news.LEVEL / len(DAILY)))


def false(rng, weeks=400):
    print("kind | weeks with a false change | second days with false news | seventh days")
    for kind in KINDS:
        found = []
        for _ in range(weeks):
            families = [steady(kind, rng, daily, 7) for daily in DAILY]
            found.append(np.any([[len(changes(one)), is_news(one, 2), is_news(one)] for one in families], axis=0))
        print(kind, *(f"{share:.1%}" for share in np.mean(found, axis=0)), sep=" | ")


def onsets(rng, weeks=200):
    print("kind | a day | found | glitches off: median | 90% | news on the second day | on the seventh")
    for kind, before, after in [
        *(("Poisson", *rates) for rates in [(0, 10), (40, 0), (30, 90), (50, 100), (300, 450)]),
        *(("trains of 5", *rates) for rates in [(0, 50), (50, 150), (300, 900)]),
        *(("storms", *rates) for rates in [(0, 200), (200, 600)]),
    ]:
        off = []
        for when in rng.uniform(2 * DAY, 5 * DAY, weeks):
            if len(found := changes(times := stepped(kind, rng, before, after, when, 7))):
                off.append(np.abs(times.searchsorted(found) - times.searchsorted(when)).min())
        told = [[is_news(stepped(kind, rng, before, after, (n - 1) * DAY, n), n) for n in (2, 7)] for _ in range(weeks)]
        placed = (f"{value:.0f}" for value in np.quantile(off, [0.5, 0.9]))
        shares = (f"{share:.0%}" for share in np.mean(told, axis=0))
        print(kind, f"{before} to {after}", f"{len(off) / weeks:.0%}", *placed, *shares, sep=" | ")


def recurrences(rng, trials=200):
    whole, gapped = np.array([[0.0, DAY]]), np.arange(0, DAY, DAY / 8)[:, None] + [0, DAY / 10]
    print("count | jitter | missed | extra | gaps | found | interval | scatter")
    for count, jitter, missed, extra, live in [
        *((55, jitter, 0, 0, whole) for jitter in (0.1, 0.2)),
        (25, 0.1, 0, 0, whole),
        (55, 0.1, 0.2, 0.2, whole),
        (110, 0.1, 0.2, 0.2, gapped),
    ]:
        interval, found = DAY / count, []
        for _ in range(trials):
            times = np.cumsum(rng.normal(interval, jitter * interval, count))
            times = np.r_[times[rng.uniform(size=count) >= missed], rng.uniform(0, DAY, int(extra * count))]
            if (one := recurrence(np.sort(times), live)) and one.periodic:
                found.append([one.period / interval, one.scatter / (jitter * interval)])
        ratios = (f"{low:.2f}–{high:.2f}" for low, high in np.quantile(found, [0.05, 0.95], axis=0).T)
        print(count, jitter, missed, extra, live is gapped, f"{len(found) / trials:.0%}", *ratios, sep=" | ")
    tests = [
        recurrence(steady(kind, rng, daily, 1), live)
        for kind in KINDS
        for daily in (50, 500)
        for live in (whole, gapped)
        for _ in range(trials // 2)
    ]
    print("false alarms:", sum(one.periodic for one in tests if one), "of", sum(map(bool, tests)))


def year(rng):
    """Five bursty families, of which one trebles for a month, and three one-offs a day."""
    with tempfile.TemporaryDirectory() as name:
        folders, run = [], None
        for number in range(365):
            rates = np.array(DAILY) * [1, 1, 1, 1 + 2 * (200 <= number < 230), 1]
            members = {f"F{at + 1}": steady("trains of 5", rng, daily, 1) for at, daily in enumerate(rates)}
            members |= {f"F{6 + 3 * number + at}": rng.uniform(0, DAY, 1) for at in range(3)}
            folders += written([run := day(number, run, members)], Path(name), number)
        began = time.process_time()
        result = glitchclust.history(folders, Path(name) / "history")
        print(f"{result.runs['glitches'].sum():,} glitches: {time.process_time() - began:.1f} CPU seconds")
        print(result, result.changes.to_string(), sep="\n")


if __name__ == "__main__":
    study = {"false": false, "onsets": onsets, "recurrence": recurrences, "year": year}[sys.argv[1]]
    study(np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1))
