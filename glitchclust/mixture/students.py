"""Student components that are fitted to shares of points, for classes that examples or simulations define."""

from dataclasses import replace

import numpy as np

from glitchclust.mixture.likelihoods import Components

_TAILS = 8.0
_UNIT = 3.0  # imagined members of the common covariance for each dimension, with unit variance


def fit_students(
    points: np.ndarray, members: np.ndarray, before: Components | None = None, pooling: float = 2.5
) -> Components:
    """One step of EM from the components `before`, for points (n, d) and their weights (n, K) in each component.

    For each dimension, a component has `pooling` imagined members, with the covariance that all have in common.
    """
    d = points.shape[1]
    pulls = members if before is None else members * (_TAILS + d) / (_TAILS + before.distances(points))
    means = pulls.T @ points / pulls.sum(axis=0)[:, None]
    scatter = np.array([((points - mean).T * own) @ (points - mean) for mean, own in zip(means, pulls.T, strict=True)])
    sizes = members.sum(axis=0)
    pooled = (scatter.sum(axis=0) + _UNIT * d * np.eye(d)) / (sizes.sum() + _UNIT * d)
    scales = (scatter + pooling * d * pooled) / (sizes + pooling * d)[:, None, None]
    return Components(sizes, means, scales, np.zeros((len(sizes), 1)), np.full(len(sizes), _TAILS))


def leading_part(components: Components, count: int) -> Components:
    """The components along their first so many axes alone."""
    return replace(components, mean=components.mean[:, :count], scale=components.scale[:, :count, :count])
