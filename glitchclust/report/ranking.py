"""Which glitches most deserve a look."""

from functools import cached_property

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE
from glitchclust.runs.run import Run

_FIRST = {"Loud": "loudest", "Odd": "oddest", "Doubtful": "least sure"}  # what the first of each is called
_GALLERY = {"Typical": 3, "Loud": 2, "Odd": 2, "Doubtful": 2, "At random": 12}
_GALLERY_SIZE = 12
_SURE = 0.95  # the probability from which only the least sure of a cluster counts as doubtful


class Ranking:
    def __init__(self, run: Run) -> None:
        probability = run.assignments["probability"].to_numpy()
        cluster = pd.factorize(run.cluster)[0]
        extremes = pd.Series(probability).groupby(cluster)
        is_least = (probability == extremes.transform("min")) & (probability < extremes.transform("max"))
        keys = {
            "Typical": -run.typicality,
            "Loud": -run.glitches["snr"],
            "Odd": run.typicality,
            "Doubtful": np.where((probability < _SURE) | is_least, probability, np.nan),
            "At random": np.random.default_rng(0).random(len(probability)),
        }
        self._run = run
        # Each glitch's place within its cluster, from 1; NaN where the word does not apply.
        ranks = pd.DataFrame(keys).groupby(cluster).rank(method="first")
        self._ranks = {word: ranks[word].to_numpy() for word in keys}

    def gallery(self, members: np.ndarray) -> dict[int, str]:
        """A few rows of one cluster, each with the reason for showing it."""
        chosen: dict[int, str] = {}
        for word, count in _GALLERY.items():
            ranks = self._ranks[word][members]
            best = members[ranks <= count][np.argsort(ranks[ranks <= count])]
            chosen |= {row: word for row in best.tolist() if row not in chosen}
        return {row: self._firsts(row) or word for row, word in list(chosen.items())[:_GALLERY_SIZE]}

    def _firsts(self, row: int) -> str:
        return ", ".join(first for word, first in _FIRST.items() if self._ranks[word][row] == 1).capitalize()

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
            ask = run.assignments["ask"].to_numpy()
            return np.argsort(ask)[np.count_nonzero(ask == 0) :]
        return np.flatnonzero((self._ranks["Typical"] == 1) & (run.cluster != NOISE))
