"""What draws of the families say: how sure each point's family is, and which families are in doubt (G8)."""

import statistics
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from glitchclust.grouping.labels import NO_SIGNAL
from glitchclust.mixture.estimate import contingency

_LEVEL_SPREAD = 0.25  # of the prior on the log of the depth that parts two families
_SIZEABLE = 0.15  # of a family
_DOUBTFUL = 0.15  # of the draws


@dataclass(frozen=True)
class Offshoot:
    """Points that may be a family of their own, or part of another, though the sampler's components do not say so."""

    rows: np.ndarray
    probability: float
    label: int | None = None  # of the known family that they would be
    host: np.ndarray | None = None  # or other points, whose family they would join


def quantiles(draws: int) -> np.ndarray:
    """Evenly spread between 0 and 1. Each draw decides all its close calls by its own; the last is the middle one."""
    even = (np.arange(draws) + 0.5) / draws
    return even[np.argsort(-np.abs(even - 0.5), kind="stable")]


def level_at(quantile: np.ndarray | float, valley: float) -> np.ndarray:
    """The depth that parts two families, at this quantile of its prior."""
    return valley * np.exp(_LEVEL_SPREAD * ndtri(quantile))


def chance_of_parting(depth: np.ndarray | float, valley: float) -> np.ndarray:
    """The prior probability that a valley of this depth parts two families."""
    return ndtr(np.log(np.maximum(depth, 1e-9) / max(valley, 1e-12)) / _LEVEL_SPREAD)


def with_offshoots(draws: np.ndarray, offshoots: list[Offshoot]) -> np.ndarray:
    """Draws (chains, draws, n) in which each offshoot, in turn, stands apart as often as it is probable."""
    draws = draws.copy()
    for number, offshoot in enumerate(offshoots, draws.max(initial=-1) + 1):
        for draw in np.flatnonzero(quantiles(draws.shape[1]) < offshoot.probability):
            for labels in draws[:, draw]:
                labels[offshoot.rows] = _label_of(offshoot, labels, number)
    return draws


def _label_of(offshoot: Offshoot, labels: np.ndarray, fresh: int) -> int:
    if offshoot.host is not None:
        return statistics.mode(labels[offshoot.host].tolist())
    return fresh if offshoot.label is None else offshoot.label


def support(draws: np.ndarray, family: np.ndarray) -> np.ndarray:
    """The share (n,) of the draws (draws, n) that put each point in its family.

    A draw's group stands for the family with which it shares most points, unless another group shares more.
    """
    own = np.unique(family, return_inverse=True)[1]
    agreed = np.zeros(len(family))
    for draw in draws:
        table = contingency(draw, family)
        group = np.unique(draw, return_inverse=True)[1]
        agreed += (table.argmax(axis=1)[group] == own) & (table.argmax(axis=0)[own] == group)
    return agreed / len(draws)


def doubts(draws: np.ndarray, family: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For families 0..count - 1, of labels (n,): whether each may be several, and the one it may belong with, or -1."""
    split = np.zeros(count)
    together = np.zeros((count, count))
    for draw in draws:
        counted = (family >= 0) & (draw != NO_SIGNAL)
        groups, group = np.unique(draw[counted], return_inverse=True)
        table = np.zeros((count, len(groups) + 2))
        np.add.at(table, (family[counted], group), 1)
        sizes = table.sum(axis=1)
        split += np.sort(table, axis=1)[:, -2] >= np.maximum(_SIZEABLE * sizes, 2)
        home = table.argmax(axis=1)
        # A family is in no doubt for a stray that may join it.
        together += (home[:, None] == home) & (sizes >= _SIZEABLE * sizes[:, None]) & (sizes[:, None] > 0)
    np.fill_diagonal(together, 0)
    often = max(_DOUBTFUL * len(draws), 1)
    likeliest = together.argmax(axis=1) if count else np.zeros(0, int)
    return split >= often, np.where(together.max(axis=1, initial=0) >= often, likeliest, -1)
