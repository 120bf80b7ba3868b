"""Examples, and the families to which each of their classes lays claim."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.neighbours import nearest_others
from glitchclust.base.rows import rows_by_label, thin

_RIVAL = 0.4  # of the weight of a family's commonest machine label, from which another is no mere error
_NEIGHBOURS = 5
_COHERENT = 5.0  # log likelihood ratio of a label's holders lying together, against their being strewn
_MOST_LABELLED = 3000  # in one family, whose neighbours are looked up
_RELUCTANCE = 1000.0  # the odds against two classes in one family, when an example may as well be of another


@dataclass(frozen=True)
class Examples:
    """At most one for each point."""

    rows: np.ndarray
    label: np.ndarray  # the class, from 0
    confidence: np.ndarray  # NaN for one that a person gave, which is true

    @property
    def typed(self) -> np.ndarray:
        return np.isnan(self.confidence)

    @property
    def weight(self) -> np.ndarray:
        return np.nan_to_num(self.confidence, nan=1.0)

    def take(self, chosen: np.ndarray) -> "Examples":
        return Examples(self.rows[chosen], self.label[chosen], self.confidence[chosen])


def find_claims(coordinates: np.ndarray, family: np.ndarray, examples: Examples, shape: tuple[int, int]) -> np.ndarray:
    """The weight (families, classes) of the examples that claim each family. `family` (examples,) is that of each.

    A machine's errors are strewn over a family, so a rare label of its counts only where its holders lie together.
    """
    claims = np.zeros(shape)
    for number, own in rows_by_label(family).items():
        if number >= 0:
            some = examples.take(own)
            weight = np.bincount(some.label, some.weight, shape[1])
            credible = (weight >= max(_RIVAL * weight.max(), 0.5)) | _coherent(
                coordinates[some.rows], some.label, shape[1]
            )
            claims[number] = np.where(credible, weight, np.bincount(some.label, some.typed, shape[1]))
    return claims


def rehoused(family: np.ndarray, examples: Examples, claims: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The family (examples,) of each, once a class whose examples are all strays has taken the family that they fit.

    `odds` (examples, families + 1) are those of each family and of none, learnt without the examples.
    """
    family, holders = family.copy(), (claims > 0).sum(axis=1)
    strays_first = sorted(
        rows_by_label(examples.label).items(), key=lambda one: -odds[one[1], :-1][:, holders == 0].sum()
    )
    for label, own in strays_first:
        shared = holders > (claims[:, label] > 0)
        chances = odds[own] / np.r_[np.where(shared, _RELUCTANCE ** (1 / len(own)), 1), 1]
        chances /= chances.sum(axis=1, keepdims=True)
        best = int(chances.mean(axis=0).argmax())
        if best < len(claims) and not holders[best] and examples.weight[own] @ chances[:, best] > len(own) / 2:
            family[own[chances.argmax(axis=1) == best]], holders[best] = best, 1
    return family


def _coherent(coordinates: np.ndarray, label: np.ndarray, classes: int) -> np.ndarray:
    """Whether the holders of each label (classes,) are each other's neighbours more often than by chance."""
    if len(label) <= _NEIGHBOURS:
        return np.zeros(classes, bool)
    some = thin(np.arange(len(label)), _MOST_LABELLED)
    near = nearest_others(coordinates[some], _NEIGHBOURS)[0]
    label, count = label[some], np.bincount(label[some], minlength=classes)
    # Neighbours are mostly mutual, so each pair is counted twice.
    pairs = np.bincount(label, (label[near] == label[:, None]).sum(axis=1), classes) / 2
    by_chance = np.maximum(count * _NEIGHBOURS * (count - 1) / (len(label) - 1) / 2, 1e-9)
    return pairs * np.log(np.maximum(pairs / by_chance, 1)) - np.maximum(pairs - by_chance, 0) > _COHERENT
