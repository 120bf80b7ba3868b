"""The news on simulated times: python benchmarks/history.py {false,steps,recurrence} [SEED]"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bursty_times import DAY, KINDS, steady, stepped  # noqa: E402
from judged_times import change_times, judged, told  # noqa: E402

from glitchclust.timing.recurrence import recurrence  # noqa: E402

DAILY = 5, 15, 50, 200, 1000  # the glitches a day of five families
ORDINARY = "each day its own, ±30%"


def false(rng, fortnights=100):
    print("kind | items of rate in a steady fortnight | on its first day | on its second | storms")
    for kind in KINDS:
        items = []
        for _ in range(fortnights):
            items += told(judged([steady(kind, rng, daily, 14) for daily in DAILY], 14))
        of_rate = np.array([number for number, _, what in items if what in ("rise", "fall", "absent")])
        counts = len(of_rate), np.sum(of_rate == 0), np.sum(of_rate == 1), sum(item[2] == "storm" for item in items)
        print(kind, *(f"{count / fortnights:.2f}" for count in counts), sep=" | ")


def steps(rng, trials=60):
    print("kind | a day | told at once, after 1, 3 and 10 days | within 4 days, after 10 | glitches off: median | 90%")
    for kind, before, after in [
        *(("Poisson", *rates) for rates in [(0, 10), (40, 0), (30, 90), (50, 100)]),
        *((ORDINARY, *rates) for rates in [(40, 0), (50, 100), (50, 150), (50, 300), (300, 50)]),
        *(("trains of 5", *rates) for rates in [(0, 50), (50, 150), (300, 900)]),
        ("storms", 200, 1200),
    ]:
        at_once = np.zeros(3)
        off = []
        for _ in range(trials):
            others = [steady(kind, rng, daily, 14) for daily in DAILY[1:]]
            for place, past in enumerate((1, 3, 10)):
                found = judged([stepped(kind, rng, before, after, past * DAY, 14), *others], past + 1)
                at_once[place] += any(item[:2] == (past, 0) for item in told(found))
            when = rng.uniform(10, 11) * DAY
            times = stepped(kind, rng, before, after, when, 14)
            if len(placed := change_times(times, judged([times, *others], 14))):
                off.append(np.abs(times.searchsorted(placed) - times.searchsorted(when)).min())
        shares = (f"{count / trials:.0%}" for count in (*at_once, len(off)))
        print(kind, f"{before} to {after}", *shares, *np.quantile(off or [np.nan], [0.5, 0.9]).round(), sep=" | ")


def recurrences(rng, trials=200):
    whole = np.array([[0.0, DAY]])
    gapped = np.arange(0, DAY, DAY / 8)[:, None] + [0, DAY / 10]
    print("count | jitter | missed | extra | gaps | found | interval | scatter")
    for count, jitter, missed, extra, live in [
        *((55, jitter, 0, 0, whole) for jitter in (0.1, 0.2)),
        (25, 0.1, 0, 0, whole),
        (55, 0.1, 0.2, 0.2, whole),
        (110, 0.1, 0.2, 0.2, gapped),
    ]:
        interval = DAY / count
        found = []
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


if __name__ == "__main__":
    study = {"false": false, "steps": steps, "recurrence": recurrences}[sys.argv[1]]
    study(np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1))
