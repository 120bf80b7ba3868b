"""The precision and the speed of `similar`: python benchmarks/similar.py [SET ...] [speed]"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sets import CHALLENGE, SHARED, STORE, make

import glitchclust
from glitchclust import Run

SEEDS = 201, 202, 203
SIMULATED = "wild", "pulses", "twins"
DATA = "generated", "real_faint"
STEPS = {"pulses": 4, "twins": 4}
LARGE = 200_000


def folders(name: str) -> list[Path]:
    if name in DATA:
        return [SHARED / "data" / name]
    if name == "twins":
        return [make(name, SEEDS[0])]
    made = {seed: STORE / f"{name}-{seed}" for seed in (SEEDS if name == "wild" else SEEDS[:1])}
    for seed, folder in made.items():
        if not (folder / "truth.csv").exists():
            command = [sys.executable, "-B", CHALLENGE / "wild.py", "make", name, folder, "--seed", str(seed)]
            subprocess.run(command, check=True)
    return list(made.values())


def quick_run(folder: Path) -> Run:
    """Similarity does not depend on the families, so they need not be good."""
    return glitchclust.run(snippets=folder / "snippets.h5", sampler={"chains": 2, "sweeps": 8, "max_sweeps": 8})


def precision(folder: Path, step: int) -> float:
    """The share of each glitch's ten nearest that have its label, asking for one glitch in `step`."""
    run = quick_run(folder)
    labels = pd.read_csv(folder / "truth.csv")["label"].to_numpy()[run.assignments["snippet"]]
    nearest = np.array([glitchclust.similar(run, gps)["row"] for gps in run.assignments["gps_time"][::step]])
    return float(np.mean(labels[nearest] == labels[::step, None]))


def seconds(runs: int) -> np.ndarray:
    """CPU time of twenty queries, over copies of one set that are each moved in time and slightly in shape."""
    run, rng = quick_run(folders("wild")[0]), np.random.default_rng(0)
    rows = np.arange(LARGE) % len(run.glitches)
    glitches = run.glitches.take(rows)
    glitches.descriptors[:] += rng.normal(0, 0.01, glitches.descriptors.shape)
    for name in ("gps_time", "window_time", "train_start", "train_end"):
        glitches[name][:] += 1e5 * (np.arange(LARGE) // len(run.glitches))
    parts = np.array_split(np.arange(LARGE), runs)
    large = [replace(run, glitches=glitches.take(part), cluster=run.cluster[rows[part]]) for part in parts]
    clock = [time.process_time()]
    for gps in rng.choice(glitches["gps_time"], 20):
        glitchclust.similar(large, gps)
        clock.append(time.process_time())
    return np.diff(clock)


if __name__ == "__main__":
    for part in sys.argv[1:] or [*DATA, *SIMULATED, "speed"]:
        if part != "speed":
            print(
                part, ", ".join(f"{precision(folder, STEPS.get(part, 1)):.4f}" for folder in folders(part)), flush=True
            )
            continue
        for count in (1, 365):
            each = seconds(count)
            print(f"{LARGE:,} glitches in {count} runs: median {np.median(each):.2f} s, at most {each.max():.2f} s")
