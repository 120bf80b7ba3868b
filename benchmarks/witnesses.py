"""The figures of docs/witnesses.md.

python benchmarks/witnesses.py [days] [real] [nulls] [speed] [hveto]    all by default; the last needs the hveto package
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sets import CHALLENGE, SHARED
from witness_days import clustered, day, make_day

import glitchclust
from glitchclust.timing.trends import rank_correlation

SEEDS = range(101, 111)
REAL = SHARED / "data" / "auxiliary"
SHIFTS = [60 * minutes * sign for minutes in (2, 3, 5, 7, 10, 15, 20, 30, 45, 60) for sign in (1, -1)]


def days(scratch: Path) -> None:
    for varied in False, True:
        scores = []
        for seed in SEEDS:
            folder, run = make_day(seed, varied), clustered(seed)
            found = glitchclust.witness(glitchclust.load(run), folder / "aux")
            found.table.to_csv(scratch / "witnesses.csv")
            answers = pd.read_csv(folder / "answers.csv")
            verdicts = found.table.verdict[found.table.channel == answers.channel.iloc[-1]]
            others = found.table[(found.table.verdict == "echo") & (found.table.channel != answers.channel.iloc[-1])]
            score = day.score_witnesses(folder, scratch / "witnesses.csv", run)
            score |= {"days with a false one": score["false"] > 0, "echo marked": set(verdicts) == {"echo"}}
            scores.append(score | {"false echoes": len(others), "two causes": len(found.causes)})
            print(seed, scores[-1], flush=True)
        print("other lags and shares" if varied else "as given", pd.DataFrame(scores).sum().to_dict())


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
    print(trends[trends.related].to_string())


def nulls(scratch: Path) -> None:
    """How often a rate and a slow channel with the same memory, but unrelated, reach each p-value."""
    from scipy.signal import lfilter

    rng = np.random.default_rng(7)
    for memory, mean in (0, 3), (0.9, 3), (0.9, 0.05), (0.99, 10):
        slow = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal((3000, 2, 700)))[..., -200:]
        p_values = np.array([rank_correlation(rng.poisson(mean * np.exp(one)), other)[1] for one, other in slow])
        print(f"memory {memory}, mean {mean}:", {level: float((p_values < level).mean()) for level in (0.05, 0.001)})


def speed(scratch: Path) -> None:
    """The whole command, from start-up to the redrawn page. The first pass may compile."""
    run = shutil.copytree(clustered(0), scratch / "run")
    for channels in 300, 300, 1000, 3000:
        folder = make_day(0, channels=channels)
        command = [sys.executable, "-m", "glitchclust", "-q", "witness", run, "--aux", folder / "aux"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert not status
        score = day.score_witnesses(folder, run / "witnesses.csv", run)
        print(f"{channels} channels: {usage.ru_utime + usage.ru_stime:.2f} CPU s, {usage.ru_maxrss >> 10} MiB, {score}")


def hveto(scratch: Path) -> None:
    subprocess.run([sys.executable, CHALLENGE / "day.py", "hveto", make_day(0)], check=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (days, real, nulls, speed, hveto)}
    for name in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder))
