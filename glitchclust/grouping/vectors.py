"""Any feature vectors as points for the sampler: on any scales, rounded, with wild values or with idle columns."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.rows import thin
from glitchclust.grouping.cutting import dips
from glitchclust.grouping.known import cells
from glitchclust.mixture.points import Points
from glitchclust.mixture.scales import MOST_POINTS, Scales, learn_scales

_MOST_AXES = 14  # beyond these, columns that hold only noise would drown the others
_FARTHEST = 30.0  # from the middle, in units of a column's central range; what lies beyond is as good as there
_CELL = 60
_FEWEST_LEVELS = 6  # values of a column, from which it counts as a rounded measurement and not as a category
_TELLING = 4.0  # the z of a dip from which a column is kept for itself


@dataclass(frozen=True)
class VectorSpace:
    centre: np.ndarray  # (d,)
    reach: np.ndarray  # (d,) from the centre, beyond which values are clipped
    axes: np.ndarray  # (d, features) from the columns to features in rough units
    scales: Scales

    def embed(self, vectors: np.ndarray) -> Points:
        """With no noise atom."""
        features = np.clip(vectors - self.centre, -self.reach, self.reach) @ self.axes
        coordinates, weights = self.scales.placed(features, np.ones(len(vectors)))
        return Points(coordinates, weights, np.full((len(vectors), 1), -np.inf), features)


def learn_vector_space(vectors: np.ndarray, rng: np.random.Generator) -> VectorSpace:
    low, centre, high = np.quantile(vectors, [0.05, 0.5, 0.95], axis=0)
    reach = np.where(high > low, _FARTHEST * (high - low), np.inf)
    some = thin(np.clip(vectors - centre, -reach, reach), 3 * MOST_POINTS)
    units = _local_spread(some)
    axes = _telling_axes(some / units) / units[:, None]
    features = thin(some, MOST_POINTS) @ axes
    return VectorSpace(centre, reach, axes, learn_scales(features, np.ones(len(features)), rng))


def distinct(vectors: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The vectors, with neither the copies nor the gaps that would pass for clusters; and the row (n,) of each.

    Rounded columns are spread over their steps. Copies that rounding does not explain count once.
    """
    unique, row, copies = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    levels = [np.unique(column) for column in unique.T]
    steps = np.array([np.median(np.diff(own)) if len(own) >= _FEWEST_LEVELS else 0 for own in levels])
    is_rounded = np.array([len(own) < len(unique) / 2 for own in levels])
    if len(levels) == 1:
        is_rounded[0] = len(unique) < len(vectors) / 2 and np.ptp(copies) > 0
    if is_rounded.all() and steps.any():
        # Rounding makes copies by chance, so it does not explain a factor that all their counts share.
        factor = np.gcd.reduce(copies)
        unique = np.repeat(unique, copies // factor, axis=0)
        row = np.argsort(np.argsort(row, kind="stable")) // factor
    return unique + steps * is_rounded * rng.uniform(-0.5, 0.5, unique.shape), row


def _local_spread(vectors: np.ndarray) -> np.ndarray:
    """How much each column (d,) varies within small cells of the data."""
    low, high = np.quantile(vectors, [0.05, 0.95], axis=0)
    overall = np.where(high > low, (high - low) / 3, np.where(np.ptp(vectors, axis=0) > 0, vectors.std(axis=0), 1))
    central = np.where(high > low, vectors.clip(low - overall, high + overall), vectors)
    labels = cells(central / overall, max(len(vectors) // _CELL, round(np.sqrt(len(vectors) / 2)), 1))
    variances = [central[labels == cell].var(axis=0) for cell in range(labels.max() + 1)]
    return np.maximum(np.sqrt(np.average(variances, axis=0, weights=np.bincount(labels))), overall / 100)


def _telling_axes(scaled: np.ndarray) -> np.ndarray:
    """The columns themselves if they are few. Otherwise those that show a dip, and the principal axes of the rest."""
    count = scaled.shape[1]
    if count <= _MOST_AXES:
        return np.eye(count)
    z = dips(scaled)[0]
    kept = np.argsort(-z)[: min(np.sum(z > _TELLING), _MOST_AXES // 2)]
    rest = scaled - scaled.mean(axis=0)
    rest[:, kept] = 0
    return np.c_[np.eye(count)[:, kept], np.linalg.eigh(rest.T @ rest)[1][:, len(kept) - _MOST_AXES :]]
