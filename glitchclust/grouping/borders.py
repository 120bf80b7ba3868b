"""Put the border between two families that touch at the bottom of the valley between them (F6).

Components join whole, so one that bridges two families would otherwise carry its far end to either, draw by draw.
"""

import numpy as np

from glitchclust.grouping.points import Points
from glitchclust.mixture.likelihoods import Likelihood

_MOST_ROUNDS = 5
_DISPUTED = 15.0  # a point is disputed if another family's log density comes this close to its own
_SMOOTHING = 0.3  # of the density along the axis, in units of the two families' spread
_STEPS = 50


def settle_borders(data: Points, likelihood: Likelihood, families: np.ndarray) -> np.ndarray:
    """The families (n,), after the disputed points have taken their side. Negative labels stay."""
    families, unsettled = families.copy(), np.flatnonzero(families >= 0)
    for _ in range(_MOST_ROUNDS):
        if not len(unsettled):
            break
        names, before = np.unique(families[unsettled], return_inverse=True)
        after = _take_sides(data.take(unsettled), likelihood, before)
        families[unsettled], moved = names[after], after != before
        unsettled = unsettled[np.isin(after, np.r_[before[moved], after[moved]])]
    return families


def _take_sides(data: Points, likelihood: Likelihood, families: np.ndarray) -> np.ndarray:
    rows, sides = np.arange(len(families)), families.copy()
    whole = likelihood.fit(data.points, data.weights, families)
    scores = whole.log_density(data.points, data.weights) + np.log(whole.size)
    own, scores[rows, families] = scores[rows, families], -np.inf
    pairs = np.sort([families, scores.argmax(axis=1)], axis=0)
    disputes = np.where(scores.max(axis=1) > own - _DISPUTED, pairs[0] * len(whole.size) + pairs[1], -1)
    for dispute in np.unique(disputes[disputes >= 0]):
        a, b = divmod(dispute, len(whole.size))
        scale = (whole.scale[a] + whole.scale[b]) / 2
        axis = np.linalg.solve(scale, whole.mean[b] - whole.mean[a])
        along = data.points @ axis / np.sqrt(axis @ scale @ axis + 1e-9)
        grid = np.linspace(along[families == a].mean(), along[families == b].mean(), _STEPS)
        offsets = (along[(families == a) | (families == b), None] - grid).astype(np.float32) / _SMOOTHING
        bottom = grid[np.exp(-np.minimum(offsets**2 / 2, 80)).sum(axis=0).argmin()]
        sides[disputes == dispute] = np.where(along[disputes == dispute] > bottom, b, a)
    return sides
