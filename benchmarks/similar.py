"""The precision of `similar`: python benchmarks/similar.py [SET ...]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from quality import SEEDS, folders

import glitchclust
from glitchclust import Run

STEPS = {"generated": 1, "real_faint": 1, "pulses": 4}


def quick_run(folder: Path) -> Run:
    """Similarity does not depend on the families, so they need not be good."""
    return glitchclust.run(snippets=folder / "snippets.h5", sampler={"chains": 2, "sweeps": 8, "max_sweeps": 8})


def precision(folder: Path, step: int) -> float:
    """The share of each glitch's ten nearest that have its label, asking for one glitch in `step`."""
    run = quick_run(folder)
    labels = pd.read_csv(folder / "truth.csv")["label"].to_numpy()[run.assignments["snippet"]]
    nearest = np.array([glitchclust.similar(run, gps)["row"] for gps in run.assignments["gps_time"][::step]])
    return float(np.mean(labels[nearest] == labels[::step, None]))


if __name__ == "__main__":
    for name in sys.argv[1:] or STEPS:
        print(name, f"{precision(folders(name, SEEDS[:1])[SEEDS[0]], STEPS.get(name, 4)):.3f}", flush=True)
