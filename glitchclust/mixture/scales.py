"""The scales of the data, learnt by a short first chain: a typical component's covariance, and each point's noise."""

from dataclasses import dataclass, replace

import numpy as np

from glitchclust.base.neighbours import nearest, nearest_others
from glitchclust.config.sections import ModelConfig
from glitchclust.mixture.likelihoods import NormalInverseWishart
from glitchclust.mixture.points import Points
from glitchclust.mixture.state import random_cells, start, sweep
from glitchclust.mixture.tables import encode

MOST_POINTS = 1000  # that are enough to learn from

_SWEEPS = 6
_STEADY_POINTS = 600  # for which one chain is enough
_MOST_CHAINS = 8
_MOST_COUNTED = 30  # members of one component, so that a large family does not set the scales alone
_UNIT_MEMBERS = 20.0  # imagined, with unit variance along each feature
_UNCORRELATED_MEMBERS = 20.0  # imagined, with the variances of the others but no correlations
_SHAPE_MEMBERS = 40.0  # the weight of the typical covariance in each component's own
_FLAT = 1e-6  # the strength of a prior on the mean that is as good as flat
_CLOSEST = 3  # neighbours whose distances measure the spread around a point
_AROUND = 5  # points whose spreads give a point its own
_LEAST_SPREAD = 0.01  # squared distance; copies of one point have no less


@dataclass(frozen=True)
class Scales:
    centre: np.ndarray  # (d,) of the features
    whitening: np.ndarray  # (d, d) upper triangular, so the first coordinates depend on the first features alone
    anchors: np.ndarray  # (m, d) the coordinates of the points that it was learnt from
    log_spread: np.ndarray  # (m,) the variance around each anchor, beyond what its known noise explains
    log_volume: float  # of the region that the data fill

    def placed(self, features: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(F1): the coordinates (n, d) and weights (n,) of points whose known noise is in proportion to `variances`."""
        coordinates = (features - self.centre) @ self.whitening
        around = nearest(coordinates, self.anchors, _AROUND)[0]
        return coordinates, np.exp(-self.log_spread[around].sum(axis=1) / max(around.shape[1], 1)) / variances

    @property
    def likelihood(self) -> NormalInverseWishart:
        """(M4): a component's mean may lie anywhere in the volume, and its covariance is loosely the typical one."""
        d = len(self.centre)
        wide = NormalInverseWishart(np.zeros(d), _FLAT, d + _SHAPE_MEMBERS, _SHAPE_MEMBERS * np.eye(d))
        height = wide.log_prior_predictive(np.zeros((1, d)), np.ones(1))[0]
        return replace(wide, log_gain=float(-self.log_volume - height))


def learn_scales(features: np.ndarray, variances: np.ndarray, rng: np.random.Generator) -> Scales:
    """From features (n, d) in rough units, whose noise is known to be in proportion to `variances` (n,)."""
    count, d = features.shape
    if count <= 2 * _AROUND:
        return _scales(features, variances, np.eye(d), local=False)
    rough = _scales(features, variances, np.eye(d))
    weights = rough.placed(features, variances)[1]
    # Among few points, two families that share a table by chance widen the scales until they fit it. A mean of the
    # precisions of several chains hardly feels those that went that way.
    chains = np.clip(_STEADY_POINTS // count, 1, _MOST_CHAINS)
    whitenings = np.array([_pilot(features, weights, rough, rng) for _ in range(chains)])
    covariance = np.linalg.inv(np.mean(whitenings @ whitenings.mT, axis=0))
    return _scales(features, variances, _whitening_of(covariance))


def _pilot(features: np.ndarray, weights: np.ndarray, scales: Scales, rng: np.random.Generator) -> np.ndarray:
    """The whitening that one short chain arrives at, from rough `scales`."""
    count = len(features)
    for _ in range(2):
        cells = random_cells(features @ scales.whitening, weights, min(int(2 * np.sqrt(count)), count // 3), rng)
        scales = replace(scales, whitening=_whitening(features, weights, cells))
    model = ModelConfig(concentration=1.0, discount=0.0)
    neighbours = nearest_others(features @ scales.whitening, 10)[0]
    state = None
    for _ in range(_SWEEPS):
        coordinates = (features - scales.centre) @ scales.whitening
        likelihood = replace(scales, log_volume=_log_volume(coordinates)).likelihood
        encoded = encode(Points(coordinates, weights, np.zeros((count, 0))), likelihood, neighbours)
        state = sweep(state or start(encoded, model, rng), encoded, model)
        scales = replace(scales, whitening=_whitening(features, weights, state.seats))
    return scales.whitening


def _whitening(features: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(F4): of the covariance that the components have in common."""
    members = (labels == np.arange(labels.max() + 1)[:, None]) * weights
    residuals = features - (members @ features / members.sum(axis=1, keepdims=True))[labels]
    freedom = np.bincount(labels) - 1
    counted = np.minimum(freedom, _MOST_COUNTED)
    scatter = (residuals.T * (weights * (counted / np.maximum(freedom, 1))[labels])) @ residuals
    imagined = _UNCORRELATED_MEMBERS * np.diag(scatter) / max(counted.sum(), 1) + _UNIT_MEMBERS
    covariance = (scatter + np.diag(imagined)) / (counted.sum() + _UNCORRELATED_MEMBERS + _UNIT_MEMBERS)
    return _whitening_of(covariance)


def _whitening_of(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _scales(features: np.ndarray, variances: np.ndarray, whitening: np.ndarray, local: bool = True) -> Scales:
    """The weights have a geometric mean of 1."""
    centre = features.sum(axis=0) / max(len(features), 1)
    anchors = (features - centre) @ whitening
    log_spread = np.zeros(len(anchors))
    if local:
        rows, distances = nearest_others(anchors, _CLOSEST)
        log_spread = np.log(np.mean((distances**2 + _LEAST_SPREAD) / (variances[:, None] + variances[rows]), axis=1))
    log_spread -= np.sum(log_spread + np.log(variances)) / max(len(anchors), 1)
    return Scales(centre, whitening, anchors, log_spread, _log_volume(anchors))


def _log_volume(coordinates: np.ndarray) -> float:
    """The entropy of a Gaussian that is as wide as the data and one component together."""
    count, d = coordinates.shape
    covariance = coordinates.T @ coordinates / max(count, 1) + np.eye(d)
    return float((np.linalg.slogdet(2 * np.pi * covariance)[1] + d) / 2)
