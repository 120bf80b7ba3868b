"""Score glitchclust and its peers on sets with known answers: python benchmarks/quality.py [PART ...]"""

import sys
import tempfile
import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from typing import Any
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd
import rivals
from held_out import HELD_OUT
from sets import REAL, inputs, make, score

import glitchclust
from glitchclust import Run
from glitchclust.scoring import scores

SEEDS = 201, 202, 203
CHALLENGE_SETS = "textbook", "zoo", "twins"
TUNED = *CHALLENGE_SETS, "detector", "oddities", "lookalikes", "odd_pairs"
CACHE = tempfile.TemporaryDirectory()

# Each part of the method, and what switches it off.
_SWITCHES = {
    "Joining (F4)": ("families.joining.group_clouds", lambda clouds, owners, *_: np.arange(len(owners))),
    "Gaps (F3)": ("families.gaps._EVIDENCE", np.inf),
    "Satellites (F5)": ("families.joining._LANDING", np.inf),
    "Borders (F6)": ("families.borders._MOST_ROUNDS", 0),
    "Contrasts (W8)": ("waveform.contrasts._MOST_CONTRASTS", 0),
    "Weights by SNR (F1)": ("families.space._TYPICAL_SNR", 0.0),
    "Weights by intricacy (F1)": ("families.space._INTRICATE_VARIETY", 0.0),
    "Stretched low frequencies": ("families.space._WARP", 1e-6),
    "Doubt of weak evidence (F2)": ("families.space._DOUBT", 0.0),
}


def cluster(folder: Path, **options: Any) -> Run:
    return glitchclust.run(**inputs(folder), cache=CACHE.name, **options)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.3f}" for value in values)


def span(values: pd.Series) -> str:
    return "–".join(dict.fromkeys(f"{value:g}" for value in (values.min(), values.max())))


def scored(name: str, count: int = 2000, strain: bool = False, seeds: Iterable[int] = SEEDS) -> pd.DataFrame:
    folders = {seed: make(name, seed, count, strain) for seed in seeds}
    return pd.DataFrame(score(folder, cluster(folder, seed=seed)) for seed, folder in folders.items())


def errors() -> None:
    row("Set", "Snippets", "Strain", "Clusters (true)", "Families missed", "Worst calibration error")
    for name in *TUNED, "single", "quiet", REAL.name, *HELD_OUT:
        snippets, strain = scored(name), scored(name, strain=True) if name != REAL.name else None
        both = pd.concat([snippets, strain])
        counts = f"{span(both['clusters'])} ({span(both['true'])})", span(both["missed"])
        from_strain = "" if strain is None else listed(strain["misplaced"])
        row(f"`{name}`", listed(snippets["misplaced"]), from_strain, *counts, both["calibration_error"].max())


def peers() -> None:
    """Each at the setting that scores best against the answers."""
    methods = rivals.peers().METHODS
    row("Set", *methods)
    for name in *CHALLENGE_SETS, REAL.name, *HELD_OUT:
        folder = make(name, SEEDS[0])
        truth, data = pd.read_csv(folder / "truth.csv")["label"], rivals.peer_input(folder)
        tries = (method(*data, truth.nunique()) for method in methods.values())
        row(f"`{name}`", *(min(scores(truth, found)["misplaced"] for found in each) for each in tries))


def sizes() -> None:
    plan = {200: range(201, 211), 2000: SEEDS, 20_000: SEEDS[:1]}
    row("Set", *plan)
    for name in *CHALLENGE_SETS, *HELD_OUT:
        tables = (scored(name, count, seeds=seeds) for count, seeds in plan.items())
        row(f"`{name}`", *(f"{table['misplaced'].mean():.3f} ({span(table['clusters'])})" for table in tables))


def stability() -> None:
    """The adjusted Rand index between a run and the same after a change."""
    row("Set", "Worst of 4 seeds' pairs", "Scaled", "Flipped", "Shifted", "Shuffled")
    for name in *CHALLENGE_SETS, *HELD_OUT:
        with h5py.File(make(name, SEEDS[0]) / "snippets.h5") as file:
            samples = file["waveforms"][:]

        def labels(samples: np.ndarray, seed: int = 0) -> np.ndarray:
            return glitchclust.GlitchClusterer(4096, seed=seed).fit_predict(samples)

        runs, order = [labels(samples, seed) for seed in range(4)], np.random.default_rng(0).permutation(len(samples))
        changed = [labels(samples * 1e-21), labels(-samples), labels(np.roll(samples, 205, axis=1))]
        changed.append(labels(samples[order])[np.argsort(order)])
        worst = min(scores(*pair)["ari"] for pair in combinations(runs, 2))
        row(f"`{name}`", worst, *(scores(runs[0], other)["ari"] for other in changed))


def ablations() -> None:
    names = (*TUNED, *HELD_OUT)
    cases = [(make(name, seed), seed) for name in (*names, REAL.name) for seed in SEEDS[:2]]
    cases += [(make(name, seed, 200), seed) for name in names for seed in SEEDS[:2]]
    row("Switched off", *names, REAL.name, "All, at 200 glitches")
    for part, switch in {"Nothing": None, **_SWITCHES}.items():
        with patch(f"glitchclust.{switch[0]}", switch[1]) if switch else nullcontext():
            found = [score(folder, cluster(folder, seed=seed))["misplaced"] for folder, seed in cases]
        means = np.reshape(found, (-1, 2)).mean(axis=1)
        row(part, *means[: len(names) + 1], means[len(names) + 1 :].mean())


def borders() -> None:
    """What settling borders does for the chains, on `zoo`, where two families touch."""
    row("Borders (F6)", "Lowest agreement", "Mean sweeps")
    for setting, switch in ("On", nullcontext()), ("Off", patch("glitchclust.grouping.borders._MOST_ROUNDS", 0)):
        with switch:
            runs = [cluster(make("zoo", seed, strain=strain)).sampling for seed in SEEDS for strain in (False, True)]
        row(setting, min(run.agreement for run in runs), round(np.mean([2 * run.burn_in for run in runs])))


def catalog() -> None:
    """A family is withheld from the first run, and is 1% of the second."""
    row("Set", "Withheld", "Old names kept", "New family flagged", "`classify`: right", "`classify`: new as unknown")
    for name in "zoo", "detector", "held_out":
        outcomes = pd.DataFrame(_two_days(name, seed) for seed in range(201, 211))
        row(
            f"`{name}`",
            outcomes["withheld"].nunique(),
            *outcomes[["kept", "flagged"]].sum(),
            *outcomes.iloc[:, 3:].mean(),
        )


def _two_days(name: str, seed: int) -> dict[str, Any]:
    def day(seed: int, members: int) -> tuple[np.ndarray, np.ndarray]:
        folder = make(name, seed)
        labels = pd.read_csv(folder / "truth.csv")["label"].to_numpy(str)
        keep = (labels != withheld) | (np.cumsum(labels == withheld) <= members)
        with h5py.File(folder / "snippets.h5") as file:
            return file["waveforms"][:][keep], labels[keep]

    def usual(run: Run, labels: np.ndarray) -> pd.Series:
        return pd.Series(run.cluster).groupby(labels).agg(lambda names: names.mode()[0])

    counts = pd.read_csv(make(name, seed + 1) / "truth.csv")["label"].value_counts()
    families = sorted(set(counts.index) - {"noise"})
    withheld = families[seed % len(families)]
    (old, old_labels), (new, labels) = day(seed, 0), day(seed + 1, round((counts.sum() - counts[withheld]) / 99))
    first = glitchclust.run(snippets=old, snippet_rate=4096)
    second = glitchclust.run(snippets=new, snippet_rate=4096, catalog=first)
    quick = glitchclust.classify(snippets=new, snippet_rate=4096, catalog=first).cluster
    before, after, stranger = usual(first, old_labels), usual(second, labels), labels == withheld
    return {
        "withheld": withheld,
        "kept": after[before.index].equals(before),
        "flagged": after[withheld] not in [*first.prototypes, "noise"],
        "right": np.mean(quick[~stranger] == before[labels[~stranger]].to_numpy()),
        "unknown": np.mean(quick[stranger] == "unknown"),
    }


def forecasts() -> None:
    """From a run on the first glitches of a set, the true families that first appear in as many again."""
    row("Glitches", "Trials", "Covered", "Mean forecast", "Mean outcome")
    for count in 25, 100, 1000:
        trials = []
        for folder in (make(name, seed) for name in ("zoo", "detector", "held_out") for seed in range(201, 211)):
            truth = pd.read_csv(folder / "truth.csv")
            run = cluster(folder, end=truth["gps_time"][count - 1] + 1)
            seen, coming = (set(truth["label"][part : part + count]) - {"noise"} for part in (0, count))
            expected, outcome = run.forecast(count).new_families, len(coming - seen)
            trials.append((expected.low <= outcome <= expected.high, expected.mean, outcome))
        row(count, len(trials), *np.mean(trials, axis=0))


PARTS = {part.__name__: part for part in (errors, peers, sizes, stability, ablations, borders, catalog, forecasts)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}")
        PARTS[name]()
