"""How well a few examples teach: python benchmarks/examples.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from quality import SEEDS, cluster, folders, row

import glitchclust
from glitchclust import Run
from glitchclust.observe.matching import match_glitches

SHOTS = {"generated": (1, 5), "real_o3a": (3,), "real_faint": (1,), "heartbeats": (3,), "pulses": (5, 20), "wild": (1,)}
DRAWS = 48


def truth_of(folder: Path, run: Run) -> np.ndarray:
    table, truth = pd.read_csv(folder / "truth.csv"), np.full(len(run.cluster), "", object)
    rows, own = match_glitches(table["gps_time"].to_numpy(), run.glitches)
    truth[rows] = table["label"].to_numpy()[own]
    return truth


def drawn(truth: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate([rng.permutation(np.flatnonzero(truth == name))[:shots] for name in sorted({*truth} - {""})])


def error(run: Run, truth: np.ndarray, shown: np.ndarray) -> float:
    """The share of wrong names among the glitches that were not shown."""
    examples = pd.DataFrame({"gps_time": run.glitches["gps_time"][shown], "label": truth[shown]})
    return np.delete(glitchclust.label(run, examples=examples).cluster != truth, shown).mean()


if __name__ == "__main__":
    row("Set", "Examples a class", "Error", "Its standard error")
    for name, counts in SHOTS.items():
        folder = folders(name, SEEDS[:1])[SEEDS[0]]
        run = cluster(folder)
        truth = truth_of(folder, run)
        rng = np.random.default_rng(SEEDS[0])
        for shots in counts:
            errors = [error(run, truth, drawn(truth, shots, rng)) for _ in range(DRAWS)]
            row(f"`{name}`", shots, np.mean(errors), np.std(errors) / DRAWS**0.5)
