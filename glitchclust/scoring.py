"""How well one labelling agrees with another."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr, gammaln

from glitchclust.base.errors import GlitchclustError
from glitchclust.mixture.estimate import adjusted_rand_index, contingency

_CALIBRATION_BINS = 10


def scores(truth: ArrayLike, found: ArrayLike, probability: ArrayLike | None = None) -> dict[str, float]:
    """`misplaced`, `ari` and `ami` of two labellings (n,), and `calibration_error` of the probabilities of `found`."""
    truth, found = np.asarray(truth), np.asarray(found)
    if truth.ndim != 1 or not len(truth) or found.shape != truth.shape:
        raise GlitchclustError(f"scores need two labellings of one length, not shapes {truth.shape} and {found.shape}")
    labels, clusters = (pd.factorize(names, sort=True, use_na_sentinel=False)[0] for names in (truth, found))
    table = contingency(labels, clusters)
    right = best_matching(table)[labels] == clusters
    result = {
        "misplaced": np.mean(~right),
        "ari": adjusted_rand_index(labels, clusters),
        "ami": _adjusted_information(table),
    }
    if probability is not None:
        result["calibration_error"] = _calibration_error(np.asarray(probability, float), right)
    return {name: float(value) for name, value in result.items()}


def confusion_table(truth: np.ndarray, found: np.ndarray) -> pd.DataFrame:
    """Counts (labels, clusters), in sorted order."""
    labels, clusters = pd.Index(np.unique(truth), name="label"), pd.Index(np.unique(found), name="cluster")
    return pd.DataFrame(contingency(truth, found), labels, clusters)


def best_matching(table: np.ndarray) -> np.ndarray:
    """For counts (labels, clusters), each label's own cluster, so that most items agree; -1 for a label with none."""
    from scipy.optimize import linear_sum_assignment

    labels, clusters = linear_sum_assignment(table, maximize=True)
    matching = np.full(len(table), -1)
    matching[labels] = np.where(table[labels, clusters] > 0, clusters, -1)
    return matching


def label_scores(confusion: pd.DataFrame) -> pd.DataFrame:
    """For each label, largest first: its matched cluster, and that cluster's precision, recall and F1."""
    table = confusion.to_numpy()
    matching = best_matching(table)
    shared = np.where(matching >= 0, table[np.arange(len(table)), matching], 0)
    labelled, clustered = table.sum(axis=1), table.sum(axis=0)[matching]
    columns = {
        "label": confusion.index,
        "size": labelled,
        "cluster": np.where(matching >= 0, confusion.columns[matching], ""),
        "precision": shared / clustered,
        "recall": shared / labelled,
        "f1": 2 * shared / (labelled + clustered),
    }
    return pd.DataFrame(columns).sort_values("size", ascending=False, kind="stable", ignore_index=True)


def _adjusted_information(table: np.ndarray) -> float:
    """Mutual information, as the share of the way from its chance value to the mean of the two entropies."""
    if np.count_nonzero(table) == len(table) == table.shape[1]:
        return 1.0
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    separate = entr(np.r_[rows, columns] / table.sum()).sum()
    chance = separate - _expected_joint_entropy(rows, columns)
    return (separate - entr(table / table.sum()).sum() - chance) / (separate / 2 - chance)


def _expected_joint_entropy(rows: np.ndarray, columns: np.ndarray) -> float:
    """Over random tables with these margins, in which each cell is hypergeometric."""
    total, entropy = rows.sum(), 0.0
    log_factorial = gammaln(np.arange(total + 1) + 1)

    def log_choose(n: int, k: np.ndarray) -> np.ndarray:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    for row, row_repeats in zip(*np.unique_counts(rows), strict=True):
        for column, column_repeats in zip(*np.unique_counts(columns), strict=True):
            cell = np.arange(max(row + column - total, 1), min(row, column) + 1)
            log_chance = log_choose(row, cell) + log_choose(total - row, column - cell) - log_choose(total, column)
            entropy += row_repeats * column_repeats * np.exp(log_chance) @ entr(cell / total)
    return entropy


def _calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    """The gap between stated probability and the share that is right, averaged over bins of probability."""
    if probability.shape != right.shape or not ((probability >= 0) & (probability <= 1)).all():
        raise GlitchclustError(f"scores need {len(right)} probabilities, each from 0 to 1")
    bins = np.minimum(probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return np.abs(np.bincount(bins, probability - right)).sum() / len(right)
