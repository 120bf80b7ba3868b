"""How well one labelling agrees with another."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glitchclust.base.errors import GlitchclustError

_CALIBRATION_BINS = 10


def scores(truth: ArrayLike, found: ArrayLike, probability: ArrayLike | None = None) -> dict[str, float]:
    """`misplaced`, `ari` and `ami` of two labellings (n,), and `calibration_error` of the probabilities of `found`."""
    from sklearn import metrics

    truth = np.asarray(truth)
    found = np.asarray(found)
    if truth.ndim != 1 or not len(truth) or found.shape != truth.shape:
        raise GlitchclustError(f"scores need two labellings of one length, not shapes {truth.shape} and {found.shape}")
    labels, clusters = (pd.factorize(names, sort=True, use_na_sentinel=False)[0] for names in (truth, found))
    right = best_matching(confusion_table(labels, clusters).to_numpy())[labels] == clusters
    result = {
        "misplaced": np.mean(~right),
        "ari": metrics.adjusted_rand_score(labels, clusters),
        "ami": metrics.adjusted_mutual_info_score(labels, clusters),
    }
    if probability is not None:
        result["calibration_error"] = _calibration_error(np.asarray(probability, float), right)
    return {name: float(value) for name, value in result.items()}


def confusion_table(truth: np.ndarray, found: np.ndarray) -> pd.DataFrame:
    """Counts (labels, clusters), in sorted order."""
    labels, rows = np.unique(truth, return_inverse=True)
    clusters, columns = np.unique(found, return_inverse=True)
    counts = np.zeros((len(labels), len(clusters)), int)
    np.add.at(counts, (rows, columns), 1)
    return pd.DataFrame(counts, pd.Index(labels, name="label"), pd.Index(clusters, name="cluster"))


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
    labelled = table.sum(axis=1)
    clustered = table.sum(axis=0)[matching]
    columns = {
        "label": confusion.index,
        "size": labelled,
        "cluster": np.where(matching >= 0, confusion.columns[matching], ""),
        "precision": shared / clustered,
        "recall": shared / labelled,
        "f1": 2 * shared / (labelled + clustered),
    }
    return pd.DataFrame(columns).sort_values("size", ascending=False, kind="stable", ignore_index=True)


def _calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    """The gap between stated probability and the share that is right, averaged over bins of probability."""
    if probability.shape != right.shape or not ((probability >= 0) & (probability <= 1)).all():
        raise GlitchclustError(f"scores need {len(right)} probabilities, each from 0 to 1")
    bins = np.minimum(probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return np.abs(np.bincount(bins, probability - right)).sum() / len(right)
