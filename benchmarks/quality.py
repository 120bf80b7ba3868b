"""Score glitchclust and its peers on sets with known answers: python benchmarks/quality.py PART [SET ...]"""

import sys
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
from held_out import HELD_OUT
from sets import GIVEN, STORE, answers, inputs, make, score
from unseen import UNSEEN

import glitchclust
from glitchclust import Run
from glitchclust.families.standing import CLEAR
from glitchclust.scoring import scores

SEEDS = 301, 302, 303
CHALLENGE_SETS = "textbook", "zoo", "twins"
OWN = "trains", "detector", "oddities", "lookalikes", "odd_pairs", "shallow", "mains", *HELD_OUT
COUNTS = {"wild": 1500, "pulses": 1500, "shallow": 1450, "single": 1000, "quiet": 1000}
CACHE = STORE / "cache"
_SUBSTANTIAL = 0.2  # of a family: so large a part out of place makes it wrongly merged or split


def _constant(name: str, *values: float) -> dict[str, tuple[str, object]]:
    return {f"`{name}` {value:g}": (f"grouping.constants.{name}", value) for value in values}


# Each part of the method with what switches it off, and each constant of the test with other values.
_CHANGES = {
    "Nothing": None,
    "No pieces": ("grouping.families.pieces", lambda points, groups: groups),
    "No search within groups": ("grouping.families.divided", lambda points, groups, level: groups),
    "No precise half": ("grouping.valleys._precise_half", lambda points, rows: np.zeros(len(rows), bool)),
    "No loops": ("grouping.constants.EVEN", 1),
    "No faint ends": ("families.faint._FAINT", 0),
    "No finer noise in frequency": ("families.space._PITCH_NOISE", 1e3),
    "No noise by intricacy": ("families.space._INTRICATE_VARIETY", 0.0),
    "No loudness": ("families.space._LOUDNESS_NOISE", 1e3),
    **_constant("Z_MANY", 3.5, 4.5),
    **_constant("Z_FEW", 2.6, 3.2),
    **_constant("FEW", 10, 40),
    **_constant("Z_PER_LOG_DISTANCE", 0),
    **_constant("Z_SECOND_LOOK", 0, 0.7),
    **_constant("RIDGE", 5, 60),
    **_constant("RESOLUTION", 0.08, 0.32),
    **_constant("CROWDING", 0),
    **_constant("FEWEST", 16),
    **_constant("Z_CUT", 2.5),
    **_constant("PIECE", 100),
    **_constant("NEIGHBOURS", 2),
}


def cluster(folder: Path, **options: Any) -> Run:
    return glitchclust.run(**inputs(folder), cache=CACHE, **options)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.3f}" for value in values)


def span(values: pd.Series) -> str:
    return "–".join(dict.fromkeys(f"{value:g}" for value in (values.min(), values.max())))


def folders(name: str, seeds: Iterable[int] = SEEDS, count: int = 0, strain: bool = False) -> dict[int, Path]:
    return {seed: make(name, seed, count or COUNTS.get(name, 2000), strain) for seed in seeds}


def scored(sets: dict[int, Path], **options: Any) -> pd.DataFrame:
    return pd.DataFrame(score(folder, cluster(folder, seed=seed, **options)) for seed, folder in sets.items())


def errors(*names: str) -> None:
    row("Set", "Error", "Clusters (true)", "Families missed", "Worst calibration error")
    for name in names or (*GIVEN, "wild", "crowd", *CHALLENGE_SETS, "single", "quiet", *OWN, *UNSEEN):
        table = scored(folders(name))
        counts = f"{span(table['clusters'])} ({span(table['true'])})", span(table["missed"])
        row(f"`{name}`", listed(table["misplaced"]), *counts, table["calibration_error"].max())


def search() -> None:
    row("`wild`, by the search", "Events found", "Error among those")
    for seed, folder in folders("wild").items():
        both = answers(folder, glitchclust.run(strain=folder / "strain", cache=CACHE))
        found = both[~both["cluster"].str.startswith("skipped")]
        row(seed, len(found) / len(both), scores(found["label"], found["cluster"])["misplaced"])


def peers(*names: str) -> None:
    """Each at the setting that scores best against the answers."""
    import rivals

    methods = rivals.peers().METHODS
    row("Set", *methods)
    for name in names or (*GIVEN, "wild", "crowd", *CHALLENGE_SETS, *UNSEEN):
        folder = folders(name, SEEDS[:1])[SEEDS[0]]
        truth, data = pd.read_csv(folder / "truth.csv")["label"], rivals.peer_input(folder)
        tries = (method(*data, truth.nunique()) for method in methods.values())
        row(f"`{name}`", *(min(scores(truth, found)["misplaced"] for found in each) for each in tries))


def sizes(*names: str) -> None:
    row("Set", "200 glitches", "Clusters")
    for name in names or ("wild", *CHALLENGE_SETS, *OWN, *UNSEEN):
        table = scored(folders(name, range(301, 307), 200))
        row(f"`{name}`", table["misplaced"].mean(), span(table["clusters"]))


def doubts(*names: str) -> None:
    """How often a family states a doubt, by whether it is wrongly merged or split; and what subfamilies recover."""
    verdicts = []
    for name in names or (*GIVEN, "wild", "pulses", "crowd", *CHALLENGE_SETS, *OWN, *UNSEEN):
        for seed, folder in folders(name, SEEDS[: 1 if name in GIVEN else 2]).items():
            both = answers(folder, run := cluster(folder, seed=seed))
            table = pd.crosstab(both["cluster"], both["label"])
            for family in run.clusters.query("standing != '' and name in @table.index").itertuples():
                counts = table.loc[family.name].sort_values()
                merged = len(counts) > 1 and counts.iloc[-2] >= _SUBSTANTIAL * counts.sum()
                split = counts.iloc[-1] <= (1 - _SUBSTANTIAL) * table[counts.index[-1]].sum()
                verdicts.append((name, merged or split, family.standing != CLEAR, family.size))
            if name in ("pulses", "generated"):
                finer = both["subfamily"].fillna("")
                errors = (scores(both["label"], found)["misplaced"] for found in (both["cluster"], finer))
                row(f"`{name}`: families, subfamilies", listed(errors), len(run.family_sizes), finer.nunique())
    table = pd.DataFrame(verdicts, columns=["set", "wrong", "doubted", "size"])
    row("Families", "Count", "With a stated doubt")
    for wrong, some in table.groupby("wrong"):
        row("Wrongly merged or split" if wrong else "Right", len(some), some["doubted"].mean())


def level() -> None:
    """How often one hill, with 13 features, is cut in two."""
    row("Points", "Gaussian", "Even along one axis")
    for count in 30, 200, 2000:
        cut = []
        for seed in range(40):
            hill = (rng := np.random.default_rng(seed)).standard_normal((count, 13))
            ridge = hill + np.outer(rng.uniform(0, 20, count), np.eye(13)[0])
            found = (glitchclust.FeatureClusterer(seed=seed).fit_predict(points) for points in (hill, ridge))
            cut.append([np.bincount(labels).max() < 0.95 * count for labels in found])
        row(count, *np.mean(cut, axis=0))


def stability() -> None:
    """The adjusted Rand index between a run and the same after a change."""
    row("Set", "Worst of 4 seeds' pairs", "Scaled", "Flipped", "Shifted", "Shuffled")
    for name in "zoo", "twins":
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
    columns = {
        "`wild`": ["wild"],
        "`crowd`, `mains`": ["crowd", "mains"],
        "Other simulated": ["zoo", "detector", "odd_pairs", "shallow", "loops"],
    }
    cases = {title: [folders(name, SEEDS[:1]) for name in names] for title, names in columns.items()}
    cases["At 200"] = [folders(name, SEEDS[:2], 200) for name in (*CHALLENGE_SETS, "detector")]
    cases |= {f"`{name}`": [folders(name, SEEDS[:1])] for name in GIVEN}
    row("Changed", *cases)
    for title, change in _CHANGES.items():
        with patch(f"glitchclust.{change[0]}", change[1]) if change else nullcontext():
            row(title, *(pd.concat(map(scored, sets))["misplaced"].mean() for sets in cases.values()))


def catalog() -> None:
    """A family is withheld from the first run, and is 1% of the second."""
    row("Set", "Withheld", "Old names kept", "New family flagged", "`classify`: right", "`classify`: new as unknown")
    for name in "zoo", "detector":
        outcomes = pd.DataFrame(_two_days(name, seed) for seed in range(301, 307))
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
        for folder in (make(name, seed) for name in ("zoo", "detector") for seed in range(301, 307)):
            truth = pd.read_csv(folder / "truth.csv")
            run = cluster(folder, end=truth["gps_time"][count - 1] + 1)
            seen, coming = (set(truth["label"][part : part + count]) - {"noise"} for part in (0, count))
            expected, outcome = run.forecast(count).new_families, len(coming - seen)
            trials.append((expected.low <= outcome <= expected.high, expected.mean, outcome))
        row(count, len(trials), *np.mean(trials, axis=0))


PARTS = errors, search, peers, sizes, doubts, level, stability, ablations, catalog, forecasts

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {part.__name__: part for part in PARTS}[sys.argv[1]](*sys.argv[2:])
