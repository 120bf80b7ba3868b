"""Scattered light and slow channels, on simulated causes.

python benchmarks/witness_causes.py [fringes] [slow] [shapes] [--seeds FIRST STOP]    all by default
"""

import argparse
import logging
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from gwpy.timeseries import TimeSeries
from sets import CHALLENGE, STORE

import glitchclust

sys.path.append(str(CHALLENGE))
import causes  # noqa: E402
import families  # noqa: E402

START = causes.START
MISCALIBRATIONS = 0.7, 1.35, 1000
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "near the middle": lambda x: np.abs(x) < 0.1,
    "near 1 sigma": lambda x: np.abs(x - 1) < 0.1,
    "near 1.5 sigma": lambda x: np.abs(x - 1.5) < 0.1,
    "half near the middle": lambda x: (np.abs(x) < 0.1) + 0.08,
    "near two values": lambda x: np.abs(np.abs(x) - 0.7) < 0.07,
    "a broad hump": lambda x: np.exp(-2 * x**2),
    "a bowl": lambda x: x**2,
    "a notch": lambda x: np.abs(x) > 0.3,
    "a comb": lambda x: x % 0.6 < 0.1,
}


def clustered(seed: int) -> Path:
    """A folder with motion.h5, answers.csv and the run of its strain, made once."""
    folder = STORE / f"fringes-{seed}"
    if not (folder / "run").exists():
        causes.write_fringes(folder, seed)
        with tempfile.TemporaryDirectory() as cache:
            glitchclust.run(strain=folder / "strain.h5", out=folder / "run", cache=cache, workers=1)
        (folder / "strain.h5").unlink()
    return folder


def score_fringes(folder: Path) -> dict[str, float]:
    run = glitchclust.load(folder / "run")
    answers = set(pd.read_csv(folder / "answers.csv").itertuples(index=False, name=None))
    guilty = {channel for channel, _ in answers}
    with h5py.File(folder / "motion.h5") as file:
        motion = {name: TimeSeries(x[()], t0=START, dt=x.attrs["dx"], unit="um") for name, x in file.items()}

    def search(channels: dict[str, TimeSeries]) -> pd.DataFrame:
        return glitchclust.witness(run, motion=channels, workers=1).fringes

    table = search(motion)
    rows = set(zip(table.channel, table.harmonic.fillna(0), strict=True))
    first = min(answers, key=lambda answer: answer[1])[0]
    noted = []
    for factor in MISCALIBRATIONS:
        own = search(motion | {first: motion[first] * factor}).query("channel == @first")
        noted.append(own.note.str.contains("no harmonic").any())
    return {
        "all found": answers <= rows,
        "optics found": guilty <= set(table.channel),
        "with a false row": bool(rows - answers),
        "with an innocent optic": bool(set(table.channel) - guilty),
        "with a row without the culprits": len(search({name: motion[name] for name in motion.keys() - guilty})) > 0,
        "miscalibration noted, of 3": sum(noted),
    }


def report(title: str, scores: list[dict[str, float]]) -> None:
    print(f"{title}, {len(scores)} seeds:", pd.DataFrame(scores).sum().to_dict(), flush=True)


def fringes(seeds: range) -> None:
    report("fringes", [score_fringes(clustered(seed)) for seed in seeds])


def slow(seeds: range) -> None:
    """The challenge's days."""
    scores = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            causes.write_slow(folder, seed)
            answers = dict(pd.read_csv(folder / "answers.csv").to_numpy())
            files = {"trends": folder / "trends.csv", "segments": folder / "segments.txt"}
            related = glitchclust.witness(folder / "glitches.csv", **files).trends.query("related")
        true = related[related.channel == related.family.map(answers)]
        ends = true[true.family == "whistle"].filter(["low", "high"]).to_numpy()
        score = {family: family in set(true.family) for family in answers} | {
            "with a false one": len(related) > len(true)
        }
        scores.append(score | {"whistle's range to 0.05": ends.size > 0 and np.abs(ends - [-0.1, 0.1]).max() < 0.05})
    report("slow channels", scores)


def shapes(seeds: range) -> None:
    """A family for each shape, among 40 channels, whose frequency drifts; and one whose frequency follows."""
    clock = START + 10.0 * np.arange(8640)
    scores = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        trends = {f"c{n}": causes.wandering(rng, len(clock), families.log_uniform(rng, 40, 200)) for n in range(41)}
        drift = trends.pop("c40")
        own = dict(zip([*SHAPES, "frequency"], trends, strict=False))
        tables = []
        for name, channel in own.items():
            rate = SHAPES.get(name, np.ones_like)(trends[channel]) + 1e-9
            ticks = rng.choice(len(clock), 400, p=rate / rate.sum())
            follows = trends[channel] if name == "frequency" else drift
            frequency = 500 + 50 * (follows[ticks] + rng.standard_normal(400))
            times = clock[ticks] + rng.uniform(-5, 5, 400)
            tables.append(pd.DataFrame({"gps_time": times, "label": name, "peak_frequency": frequency}))
        live = [(clock[0] - 5, clock[-1] + 5)]
        found = glitchclust.witness(pd.concat(tables), trends={"gps": clock} | trends, segments=live).trends
        is_own = found.channel == found.family.map(own)
        by_frequency = found.family == "frequency"
        score = {name: found.related[is_own & (found.family == name)].any() for name in SHAPES}
        score["frequency"] = found.frequency_related[is_own & by_frequency].any()
        score["with a false rate"] = found.related[~is_own | by_frequency].any()
        scores.append(score | {"with a false frequency": found.frequency_related[~(is_own & by_frequency)].any()})
    report("shapes", scores)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    jobs = {job.__name__: job for job in (fringes, slow, shapes)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--seeds", nargs=2, type=int, default=[7001, 7021])
    arguments = parser.parse_args()
    for name in arguments.jobs:
        jobs[name](range(*arguments.seeds))
