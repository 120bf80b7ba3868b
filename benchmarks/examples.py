"""How well a few examples teach: python benchmarks/examples.py [SEED ...]. docs/benchmarks.md has the figures."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sets import CHALLENGE, SHARED, STORE, inputs

import glitchclust
from glitchclust import Run
from glitchclust.observe.matching import match_glitches

SHOTS = {"wild": (1,), "pulses": (5, 20), "generated": (1, 5), "real_faint": (1,)}
DRAWS, DAYS = 12, 5


def folder_of(name: str, seed: int) -> Path:
    if (given := SHARED / "data" / name).exists():
        return given
    if not ((folder := STORE / f"{name}-{seed}") / "truth.csv").exists():
        subprocess.run(
            [sys.executable, "-B", CHALLENGE / "wild.py", "make", name, folder, f"--seed={seed}"], check=True
        )
    return folder


def truth_of(folder: Path, run: Run) -> np.ndarray:
    table, truth = pd.read_csv(folder / "truth.csv"), np.full(len(run.cluster), "", object)
    rows, own = match_glitches(table["gps_time"].to_numpy(), run.glitches)
    truth[rows] = table["label"].to_numpy()[own]
    return truth


def drawn(truth: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate([rng.permutation(np.flatnonzero(truth == name))[:shots] for name in sorted({*truth} - {""})])


def taught(run: Run, rows: np.ndarray, labels: np.ndarray, confidence: float = np.nan) -> Run:
    table = {"gps_time": run.glitches["gps_time"][rows], "label": labels[rows], "confidence": confidence}
    return glitchclust.label(run, examples=pd.DataFrame(table))


def error(run: Run, truth: np.ndarray, shown: np.ndarray) -> float:
    return np.delete(run.cluster != truth, shown).mean()


def few_shot(run: Run, truth: np.ndarray, shots: int, rng: np.random.Generator) -> str:
    """The calibration error is the mean gap between probability and accuracy, in five bins, of the named glitches."""
    errors, outcomes, start = [], [], time.process_time()
    for _ in range(DRAWS):
        result = taught(run, shown := drawn(truth, shots, rng), truth)
        errors.append(error(result, truth, shown))
        table = pd.DataFrame({"said": result.probability, "right": result.cluster == truth})
        outcomes.append(table[np.isin(result.cluster, truth)].drop(shown))
    table = pd.concat(outcomes)
    gap = (table["said"] - table["right"]).groupby(np.digitize(table["said"], [0.6, 0.7, 0.8, 0.9]))
    calibration, seconds = gap.sum().abs().sum() / len(table), (time.process_time() - start) / DRAWS
    mean = f"{np.mean(errors):.3f} ± {np.std(errors) / DRAWS**0.5:.3f}"
    return f"error {mean}, calibration {calibration:.3f}, {seconds:.2f} s"


def noisy(run: Run, truth: np.ndarray, rng: np.random.Generator) -> str:
    """All are labelled at a confidence of 0.9, and a tenth at random have another class's label."""
    wrong, given = rng.random(len(truth)) < 0.1, truth.copy()
    given[wrong] = [rng.choice(sorted({*truth} - {"", one})) for one in truth[wrong]]
    right = taught(run, np.flatnonzero(truth != ""), given, 0.9).cluster == truth
    return (
        f"{right[wrong].mean():.1%} of the wrong labels put right, {1 - right[~wrong].mean():.1%} of the right changed"
    )


def asking(run: Run, truth: np.ndarray, rounds: int, rng: np.random.Generator) -> str:
    """Rounds of ten, each from the latest list."""
    result, shown, asked = run, np.zeros(0, int), []
    for _ in range(rounds):
        shown = np.r_[shown, np.flatnonzero(result.assignments["ask"].between(1, 10))]
        asked.append(error(result := taught(run, shown, truth), truth, shown))
    lines = []
    for count in range(20, 10 * rounds + 1, 20):
        draws = [rng.permutation(len(truth))[:count] for _ in range(DRAWS)]
        at_random = np.mean([error(taught(run, rows, truth), truth, rows) for rows in draws])
        first = np.flatnonzero(run.assignments["ask"].between(1, count))
        at_once = error(taught(run, first, truth), truth, first)
        lines.append(
            f"{count}: {asked[count // 10 - 1]:.3f} in rounds, {at_once:.3f} at once, {at_random:.3f} at random"
        )
    return "; ".join(lines)


def handed_on(run: Run, truth: np.ndarray, other: Path, rng: np.random.Generator) -> str:
    """Twenty examples a class, and then another set, day after day."""
    first = latest = taught(run, shown := drawn(truth, 20, rng), truth)
    results = [glitchclust.classify(**inputs(other), catalog=first, cache=STORE / "cache")]
    for _ in range(DAYS):
        results.append(latest := glitchclust.run(**inputs(other), catalog=latest, cache=STORE / "cache"))
    errors = [np.mean(result.cluster != truth_of(other, result)) for result in results]
    return f"taught {error(first, truth, shown):.3f}, classify {errors[0]:.3f}, days {np.round(errors[1:], 3)}"


def main(seeds: list[int]) -> None:
    for name, counts in SHOTS.items():
        for seed in seeds:
            folder, rng = folder_of(name, seed), np.random.default_rng(seed)
            run = glitchclust.run(**inputs(folder), seed=seed, cache=STORE / "cache")
            truth = truth_of(folder, run)
            for shots in counts:
                print(name, seed, f"{shots} a class:", few_shot(run, truth, shots, rng), flush=True)
            print(name, seed, noisy(run, truth, rng), flush=True)
            if name == "pulses":
                print(name, seed, asking(run, truth, 4, rng), flush=True)
                if seed != seeds[0]:
                    print(name, seed, handed_on(run, truth, folder_of(name, seeds[0]), rng), flush=True)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [21, 22])
