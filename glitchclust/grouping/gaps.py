"""Cut a group of points where one feature shows a gap.

A new component must pay for a whole covariance matrix, so the sampler lets one Gaussian span two small groups that
differ in a single feature. Along that feature alone the gap is plain.
"""

import math

import numpy as np

from glitchclust.base.jit import kernel
from glitchclust.mixture.estimate import x_log_x_table

_FEWEST = 4  # on each side of a gap
_EVIDENCE = 1.3  # little is needed: a cut only proposes, and the valley decides
_RESOLUTION = 0.3  # in the features' units: finer structure is ignored


def cut_at_gaps(points: np.ndarray, order: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels (n,), with a further one for each part cut off. `order` (d, n) sorts each feature of the points."""
    labels, searched = labels.copy(), labels
    x_log_x = x_log_x_table(len(labels))
    while True:
        count = labels.max(initial=-1) + 1
        gain, axis, threshold = _best_cuts(points, order, searched, count, x_log_x, _EVIDENCE)
        cut = np.flatnonzero(gain > _EVIDENCE)
        if not len(cut):
            return labels
        parted = np.flatnonzero(np.isin(labels, cut))
        above = parted[points[parted, axis[labels[parted]]] > threshold[labels[parted]]]
        labels[above] = count + np.searchsorted(cut, labels[above])
        searched = np.full(len(labels), -1)
        searched[parted] = labels[parted]


@kernel
def _best_cuts(
    points: np.ndarray, order: np.ndarray, labels: np.ndarray, count: int, x_log_x: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each label, the cut at which two Gaussians of one width beat one by the most (F3): gain, feature, value."""
    gain, axis, threshold = np.full(count, least), np.zeros(count, np.int64), np.zeros(count)
    for feature in range(points.shape[1]):
        size, total, square = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
        for item in range(len(labels)):
            k = labels[item]
            if k >= 0:
                size[k] += 1
                total[k] += points[item, feature]
                square[k] += points[item, feature] ** 2
        mean = total / size
        variance = square / size - mean**2 + _RESOLUTION**2
        below, below_total = np.zeros(count, np.int64), np.zeros(count)
        for item in order[feature]:
            k = labels[item]
            if k < 0:
                continue
            below[k] += 1
            below_total[k] += points[item, feature]
            if min(below[k], size[k] - below[k]) < _FEWEST:
                continue
            between = (below_total[k] - below[k] * mean[k]) ** 2 / (below[k] * (size[k] - below[k]))
            entropy = x_log_x[size[k]] - x_log_x[below[k]] - x_log_x[size[k] - below[k]]
            if size[k] * between <= 2 * (entropy + gain[k]) * (variance[k] - between):
                continue  # log x < x - 1 rules out most cuts cheaply
            here = -size[k] * math.log(1 - between / variance[k]) / 2 - entropy
            if here > gain[k]:
                gain[k], axis[k], threshold[k] = here, feature, points[item, feature]
    return gain, axis, threshold
