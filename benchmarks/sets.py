"""The scored sets that the benchmarks use: the challenge's, which lie beside the checkout, and glitchclust's own."""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from held_out import HELD_OUT
from unseen import UNSEEN

from glitchclust import Run
from glitchclust.scoring import confusion_table, label_scores, scores
from glitchclust.simulate import SETS
from glitchclust.simulate.files import write_simulation

SHARED = Path(__file__).resolve().parents[2] / "shared"
CHALLENGE = SHARED / "challenge"
GIVEN = (
    "real_hour",
    "real_faint",
    "real_raw_1s",
    "real_o3a",
    "generated",
    "birdsong",
    "heartbeats",
)  # these are files, and have no seeds
WILD = "wild", "pulses"  # these come as strain and as snippets at once
STORE = Path(tempfile.gettempdir()) / "glitchclust-benchmarks"
_PART = 20_000  # larger sets are made in parts, side by side
_SPACING = 12  # seconds between the challenge's glitches

SETS.update(HELD_OUT | UNSEEN)


def make(name: str, seed: int, count: int = 2000, strain: bool = False) -> Path:
    """The folder of a set, which is made on first use."""
    if name in GIVEN:
        return SHARED / "data" / name
    folder = STORE / f"{name}-{count}-{seed}{'-strain' * strain}"
    if (folder / "truth.csv").exists():
        return folder
    if name in SETS:
        write_simulation(folder, name, count, seed, strain)
    elif name in WILD:
        options = ["--count", str(count), "--seed", str(seed)]
        subprocess.run([sys.executable, "-B", CHALLENGE / "wild.py", "make", name, folder, *options], check=True)
    elif count > _PART:
        with ThreadPoolExecutor(2) as pool:
            _splice(list(pool.map(lambda part: make(name, 1000 * seed + part, _PART), range(count // _PART))), folder)
    else:
        options = ["--count", str(count), "--seed", str(seed), *["--strain"] * strain]
        subprocess.run([sys.executable, "-B", CHALLENGE / "make.py", name, folder, *options], check=True)
    return folder


def _splice(parts: list[Path], folder: Path) -> None:
    truth = pd.concat([pd.read_csv(part / "truth.csv") for part in parts])
    truth["gps_time"] = truth["gps_time"].iloc[0] + _SPACING * np.arange(len(truth))
    folder.mkdir(exist_ok=True)
    with h5py.File(folder / "snippets.h5", "w") as joined:
        joined["gps_time"] = truth["gps_time"]
        for number, part in enumerate(parts):
            with h5py.File(part / "snippets.h5") as file:
                waveforms = joined.require_dataset("waveforms", (len(truth), file["waveforms"].shape[1]), "f4")
                waveforms.attrs.update(file["waveforms"].attrs)
                waveforms[number * _PART : (number + 1) * _PART] = file["waveforms"][:]
            shutil.rmtree(part)
    truth.to_csv(folder / "truth.csv", index=False)


def inputs(folder: Path) -> dict[str, Any]:
    """The settings that name a set's data."""
    if (folder / "strain").exists():
        return {"strain": folder / "strain", "triggers": folder / "triggers.csv"}
    return {"snippets": folder / "snippets.h5"}


def answers(folder: Path, run: Run) -> pd.DataFrame:
    """The truth, with each glitch's `cluster` and `probability`. A skipped glitch is a cluster of its own."""
    truth = pd.read_csv(folder / "truth.csv", dtype={"gps_time": float}).sort_values("gps_time")
    found = run.assignments[["gps_time", "cluster", "probability", "looks_like", "looks_like_probability"]]
    if "end" in truth:  # an event may have several rows, of which the loudest counts
        found = found.iloc[np.argsort(run.assignments["snr"])]
        event = pd.IntervalIndex.from_arrays(truth["start"], truth["end"]).get_indexer(found["gps_time"])
        both = truth.reset_index(drop=True).join(found.drop(columns="gps_time").groupby(event).last())
    else:
        both = pd.merge_asof(truth, found, on="gps_time", tolerance=1.0, direction="nearest")
    return both.fillna({"cluster": "skipped " + both["gps_time"].astype(str), "probability": 0})


def score(folder: Path, run: Run) -> dict[str, float]:
    """The scores, the clusters, and how many true families have no cluster with an F1 of 0.8."""
    both = answers(folder, run)
    missed = (label_scores(confusion_table(both["label"], both["cluster"]))["f1"] < 0.8).sum()
    commonest = both.groupby("cluster")["label"].transform(lambda labels: labels.mode()[0])
    sure_but_wrong = (commonest != both["label"])[both["probability"] > 0.9].mean()
    counts = {
        "sure_but_wrong": sure_but_wrong,
        "missed": missed,
        "clusters": both["cluster"].nunique(),
        "true": both["label"].nunique(),
    }
    return scores(both["label"], both["cluster"], both["probability"]) | counts
