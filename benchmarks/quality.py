"""Score glitchclust and its peers on sets with known answers: python benchmarks/quality.py PART [SET ...]"""

import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sets import CHALLENGE, GIVEN, STORE, answers, inputs, make, score
from unseen import UNSEEN

import glitchclust
from glitchclust import Run
from glitchclust.families.standing import CLEAR
from glitchclust.mixture.state import State
from glitchclust.mixture.tables import Encoded
from glitchclust.scoring import scores
from glitchclust.simulate import STANDARD

SEEDS = range(501, 506)
CHALLENGE_SETS = "textbook", "zoo", "twins"
OWN = "trains", "detector", "oddities", "lookalikes", "odd_pairs", "shallow", "mains", "held_out", "held_out_pairs"
COUNTS = {"wild": 1500, "pulses": 1500, "shallow": 1450, "single": 1000, "quiet": 1000}
CACHE = STORE / "cache"
_SUBSTANTIAL = 0.2  # of a family: so large a part out of place makes it wrongly merged or split


def _unsampled(in_cells: bool) -> dict[str, object]:
    """What takes the sampler's place: one component, or the random cells that it starts from; and a cut for noise."""

    def stay(state: State, encoded: Encoded, model: object) -> Iterator[State]:
        is_noise = encoded.dish_log_density[:, 1] > encoded.dish_log_density[:, 0]
        tables, seats = np.unique(np.where(is_noise, -1, state.seats * in_cells), return_inverse=True)
        is_noise_table = (tables < 0).astype(int)
        return repeat(replace(state, seats=seats, dishes=is_noise_table, log_likelihood=0.0))

    return {"mixture.chains.sweeps": stay, "mixture.scales._SWEEPS": 0}


def _of_no_class(classes: object, *sets: Sized) -> list[np.ndarray]:
    return [np.ones((len(glitches), 1)) for glitches in sets]


_CHANGES = {
    "Nothing": {},
    "No sampler: one component": _unsampled(in_cells=False),
    "No sampler: random cells": _unsampled(in_cells=True),
    "No standard classes": {"families.naming.StandardClasses.chances": _of_no_class},
    "No joining": {"grouping.discover.join": lambda *_: []},
}


def cluster(folder: Path, **options: Any) -> Run:
    return glitchclust.run(**inputs(folder), cache=CACHE, **options)


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def mean_and_worst(values: pd.Series) -> tuple[float, float]:
    return values.mean(), values.max()


def span(values: pd.Series) -> str:
    return "–".join(dict.fromkeys(f"{value:g}" for value in (values.min(), values.max())))


def folders(name: str, seeds: Iterable[int] = SEEDS, count: int = 0, strain: bool = False) -> dict[int, Path]:
    return {seed: make(name, seed, count or COUNTS.get(name, 2000), strain) for seed in seeds}


def scored(sets: dict[int, Path], **options: Any) -> pd.DataFrame:
    return pd.DataFrame(score(folder, cluster(folder, seed=seed, **options)) for seed, folder in sets.items())


def errors(*names: str) -> None:
    row("Set", "Error", "At worst", "Clusters (true)", "Families missed", "Sure, and in another class's family")
    for name in names or (*GIVEN, "wild", "crowd", *CHALLENGE_SETS, "single", "quiet", *OWN, *UNSEEN):
        table = scored(folders(name))
        counts = f"{span(table['clusters'])} ({span(table['true'])})", span(table["missed"])
        row(f"`{name}`", *mean_and_worst(table["misplaced"]), *counts, table["sure_but_wrong"].mean())


def patients() -> None:
    """The two patients of `heartbeats` that are held out, clustered with the third and scored apart."""
    found = []
    for seed, folder in folders("heartbeats").items():
        both = answers(folder, cluster(folder, seed=seed)).query("not label.str.startswith('208')")
        found.append(scores(both["label"], both["cluster"])["misplaced"])
    row("Glitches", "Error", "At worst")
    row(len(both), *mean_and_worst(pd.Series(found)))


def needles() -> None:
    sys.path.insert(0, str(CHALLENGE))
    import needles as challenge

    row("Seed", "Found of 16", "False")
    for seed in range(SEEDS[0], SEEDS[0] + 10):
        folder = STORE / f"needles-{seed}"
        if not (folder / "truth.csv").exists():
            subprocess.run([sys.executable, "-B", challenge.__file__, "make", folder, f"--seed={seed}"], check=True)
        both = answers(folder, cluster(folder))
        found = challenge.score(both["label"], both["cluster"])
        row(seed, found["found"], found["false"])


def names(*names: str) -> None:
    """Only labels that are standard classes count, and no name counts as a wrong one."""
    row("Set", "Names wrong", "Wrong above 0.9", "Families with no name")
    for name in names or (*GIVEN, "pulses", "repeats"):
        folder = folders(name, SEEDS[:1])[SEEDS[0]]
        both = answers(folder, run := cluster(folder))
        both = both[both["label"].isin(STANDARD)]
        wrong = both["looks_like"] != both["label"]
        sure = (both["looks_like_probability"] > 0.9) & (both["looks_like"] != "")
        families = run.clusters[run.clusters["name"].isin(run.prototypes)]
        row(f"`{name}`", wrong.mean(), wrong[sure].mean(), (families["looks_like"] == "").mean())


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
    for name in names or ("wild", *CHALLENGE_SETS, "unseen"):
        table = scored(folders(name, count=200))
        row(f"`{name}`", table["misplaced"].mean(), span(table["clusters"]))


def doubts(*names: str) -> None:
    """How often a family states a doubt, by whether it is wrongly merged or split."""
    verdicts = []
    for name in names or (*GIVEN, "wild", "pulses", *CHALLENGE_SETS, *OWN):
        for seed, folder in folders(name, SEEDS[:1]).items():
            both = answers(folder, run := cluster(folder, seed=seed))
            table = pd.crosstab(both["cluster"], both["label"])
            for family in run.clusters.query("standing != '' and name in @table.index").itertuples():
                counts = table.loc[family.name].sort_values()
                merged = len(counts) > 1 and counts.iloc[-2] >= _SUBSTANTIAL * counts.sum()
                split = counts.iloc[-1] <= (1 - _SUBSTANTIAL) * table[counts.index[-1]].sum()
                verdicts.append((name, merged or split, family.standing != CLEAR, family.size))
    table = pd.DataFrame(verdicts, columns=["set", "wrong", "doubted", "size"])
    row("Families", "Count", "With a stated doubt")
    for wrong, some in table.groupby("wrong"):
        row("Wrongly merged or split" if wrong else "Right", len(some), some["doubted"].mean())


def ablations(*names: str) -> None:
    names = names or (*GIVEN, "wild", "zoo")
    row("Changed", *(f"`{name}`" for name in names))
    for title, changes in _CHANGES.items():
        with ExitStack() as patches:
            for target, value in changes.items():
                patches.enter_context(patch(f"glitchclust.{target}", value))
            row(title, *(scored(folders(name, SEEDS[:1]))["misplaced"].mean() for name in names))


PARTS = errors, patients, needles, names, peers, sizes, doubts, ablations

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {part.__name__: part for part in PARTS}[sys.argv[1]](*sys.argv[2:])
