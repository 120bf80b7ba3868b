"""Which glitches most deserve a look."""

from functools import cached_property

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE
from glitchclust.runs.run import Run

_GALLERY = {"Typical": 3, "Loud": 2, "Odd": 2, "Doubtful": 2, "At random": 12}
_GALLERY_SIZE = 12
_SURE = 0.95  # the probability from which no glitch is called doubtful


class Picks:
    def __init__(self, run: Run) -> None:
        probability = run.assignments["probability"].to_numpy()
        keys = {
            "Typical": -run.typicality,
            "Loud": -run.glitches["snr"],
            "Odd": run.typicality,
            "Doubtful": np.where(probability < _SURE, probability, np.nan),
            "At random": np.random.default_rng(0).random(len(probability)),
        }
        self._run = run
        # Each glitch's place within its cluster, from 1; NaN where the word does not apply.
        ranks = pd.DataFrame(keys).groupby(pd.factorize(run.cluster)[0]).rank(method="first")
        self._ranks = {word: ranks[word].to_numpy() for word in keys}

    def gallery(self, members: np.ndarray) -> dict[int, str]:
        """A few rows of one cluster, each with the reason for showing it."""
        chosen: dict[int, str] = {}
        for word, count in _GALLERY.items():
            ranks = self._ranks[word][members]
            best = members[ranks <= count][np.argsort(ranks[ranks <= count])]
            chosen |= {row: word for row in best.tolist() if row not in chosen}
        return dict(list(chosen.items())[:_GALLERY_SIZE])

    @cached_property
    def notable(self) -> np.ndarray:
        """All rows. The clusters take turns, each giving first its most typical, loud, odd and doubtful."""
        return np.argsort(np.fmin.reduce(list(self._ranks.values())), kind="stable")

    @cached_property
    def at_random(self) -> np.ndarray:
        """All rows. The clusters take turns, so that any first part holds the small ones whole."""
        return np.argsort(self._ranks["At random"], kind="stable")

    @cached_property
    def worth_labelling(self) -> np.ndarray:
        """The rows that the run asks about. One of format 1 asks nothing, so has each family's most typical."""
        run = self._run
        if {"ask", "nearest_family"} <= set(run.assignments):
            return np.argsort(ask := run.assignments["ask"].to_numpy())[np.count_nonzero(ask == 0) :]
        return np.flatnonzero((self._ranks["Typical"] == 1) & (run.cluster != NOISE))
