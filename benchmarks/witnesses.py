"""Coincident triggers and real trends. witness_causes.py and witness_frames.py have the other measurements.

python benchmarks/witnesses.py [held_out] [real]    all by default
"""

import logging
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from sets import SHARED

import glitchclust
from glitchclust.base import intervals

START = 1_300_000_000
DAY = 86_400
REAL = SHARED / "data" / "auxiliary"
SHIFTS = [60 * minutes * sign for minutes in (2, 3, 5, 7, 10, 15, 20, 30, 45, 60) for sign in (1, -1)]


def channel_triggers(rng: np.random.Generator, seen: np.ndarray, rate: float) -> np.ndarray:
    """Times and SNRs (n, 2) over a day: at a steady rate, and at the times `seen`."""
    times = np.r_[START + rng.uniform(0, DAY, int(rate * DAY)), seen + rng.normal(0, 0.05, len(seen))]
    return np.column_stack([times, 5.5 * rng.uniform(size=len(times)) ** -0.4])


def held_out(scratch: Path) -> None:
    """A witness's efficiency as searched and as held out, against what its veto does on a new day."""
    rng = np.random.default_rng(7001)
    for share in 0.05, 0.08, 0.15, 0.5:
        rows = []
        for _ in range(40):
            today, tomorrow = (START + np.sort(rng.uniform(0, DAY, count)) for count in (200, 2000))
            aux = {"seer": channel_triggers(rng, today[rng.uniform(size=200) < share], 0.1)}
            aux |= {f"other {number}": channel_triggers(rng, today[:0], 0.01) for number in range(9)}
            found = glitchclust.witness(pd.DataFrame({"gps_time": today}), aux, segments=[(START, START + DAY)])
            for row in found.table.query("channel == 'seer'").itertuples():
                times, snr = channel_triggers(rng, tomorrow[rng.uniform(size=2000) < share], 0.1).T
                vetoes = times[snr >= row.snr_threshold, None] - row.lag + [-row.window / 2, row.window / 2]
                rows.append((row.share, row.held_out_efficiency, intervals.contains(vetoes, tomorrow).mean()))
        means = pd.DataFrame(rows, columns=["as searched", "held out", "on a new day"]).mean().round(3).to_dict()
        print(f"a share of {share} is found on {len(rows)} of 40 days: {means}", flush=True)


def real(scratch: Path) -> None:
    strain = next(REAL.glob("hveto_day/*RAW*"))
    winners = pd.concat(pd.read_csv(path, sep=" ") for path in REAL.glob("hveto_day/*WINNER*"))

    def search(shifts: list[int]) -> pd.DataFrame:
        copies = [winners.assign(time=winners.time + shift, channel=winners.channel + f"@{shift}") for shift in shifts]
        pd.concat(copies).to_csv(scratch / "aux.csv", index=False)
        return glitchclust.witness(strain, scratch / "aux.csv").table

    print(search([0]).iloc[:, 1:9].to_string())
    print(f"of {8 * len(SHIFTS)} shifted copies together:", search(SHIFTS).channel.tolist())
    beside = [search([0, shift]).channel.str.endswith("@0") for shift in SHIFTS]
    print("beside each shift's copies: originals", [int(one.sum()) for one in beside], end=", ")
    print("copies", sum((~one).sum() for one in beside))
    print(glitchclust.witness(REAL / "transmon/glitches.csv", REAL / "transmon/aux.csv").table.iloc[:, :12].to_string())
    trends = glitchclust.witness(REAL / "ground/glitches.csv", trends=REAL / "ground/trends.hdf5").trends
    print(trends[trends.related].iloc[:, :14].to_string())
    with h5py.File(REAL / "ground/trends.hdf5") as file:
        minutes = {name: series[()] for name, series in file.items()}
        first = next(iter(file.values()))
        clock = first.attrs["x0"] + 30 + 60 * np.arange(len(first))
    false = []
    for days_later in np.arange(2.2, 25, 1.15):
        moved = {"gps": clock} | {name: np.roll(values, int(days_later * 1440)) for name, values in minutes.items()}
        false.append(glitchclust.witness(REAL / "ground/glitches.csv", trends=moved).trends.related.any())
    print(f"with the trends moved by days, {sum(false)} of {len(false)} searches find a relation")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    jobs = {job.__name__: job for job in (held_out, real)}
    for name in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder))
