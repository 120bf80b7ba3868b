"""Cut a group of points where one feature shows a gap.

A new component must pay for a whole covariance matrix, so the sampler lets one Gaussian span two small groups that
differ in a single feature. Along that feature alone the gap is plain.
"""

import math

import numpy as np

from glitchclust.jit import kernel

_FEWEST = 4  # on each side of a gap
_EVIDENCE = 1.3  # little is needed: a cut only proposes, and the valley decides
_RESOLUTION = 0.3  # in the features' units: finer structure is ignored


def cut_at_gaps(points: np.ndarray, order: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The labels (n,), with a further one for each part cut off. `order` (d, n) sorts each feature of the points."""
    labels = labels.copy()
    while True:
        count = labels.max(initial=-1) + 1
        gain, axis, threshold = _best_cuts(points, order, labels, count)
        cut = np.flatnonzero(gain > _EVIDENCE)
        if not len(cut):
            return labels
        for new, component in enumerate(cut, count):
            labels[(labels == component) & (points[:, axis[component]] > threshold[component])] = new


@kernel
def _best_cuts(
    points: np.ndarray, order: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each label, the cut at which two Gaussians of one width beat one by the most (F3): gain, feature, value."""
    gain, axis, threshold = np.zeros(count), np.zeros(count, np.int64), np.zeros(count)
    for feature in range(points.shape[1]):
        size, total, square = np.zeros(count), np.zeros(count), np.zeros(count)
        for item in range(len(labels)):
            k = labels[item]
            if k >= 0:
                size[k] += 1
                total[k] += points[item, feature]
                square[k] += points[item, feature] ** 2
        below, below_total = np.zeros(count), np.zeros(count)
        for item in order[feature]:
            k = labels[item]
            if k < 0:
                continue
            below[k] += 1
            below_total[k] += points[item, feature]
            if min(below[k], size[k] - below[k]) < _FEWEST:
                continue
            share, mean = below[k] / size[k], total[k] / size[k]
            variance = square[k] / size[k] - mean**2 + _RESOLUTION**2
            between = (below_total[k] / below[k] - mean) ** 2 * share / (1 - share)
            entropy = -share * math.log(share) - (1 - share) * math.log(1 - share)
            here = -size[k] * (math.log(1 - between / variance) / 2 + entropy)
            if here > gain[k]:
                gain[k], axis[k], threshold[k] = here, feature, points[item, feature]
    return gain, axis, threshold
