"""The two conjugate likelihoods and their posterior predictives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import gammaln

_BLOCK = 4096  # points at a time, so that the temporaries stay in cache


@dataclass(frozen=True)
class Components:
    """Posterior predictives, (M4) and (M5).

    A point of weight w follows a Student t with shape L diag(1 / w + mean_variance) L', where L L' = scale.
    """

    size: np.ndarray  # (K,) members
    mean: np.ndarray  # (K, d)
    scale: np.ndarray  # (K, d, d)
    mean_variance: np.ndarray  # (K, d), or (K, 1) when it is the same along every axis
    dof: np.ndarray  # (K,) inf for a Gaussian

    def log_density(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Log density (n, K) of points (n, d) with weights (n,)."""
        d = self.mean.shape[1]
        result = np.empty((len(points), len(self.size)))
        for start in range(0, len(points), _BLOCK):
            block = slice(start, start + _BLOCK)
            for k, whitener in enumerate(self._whiteners):
                white = (points[block] - self.mean[k]) @ whitener
                variance = 1 / weights[block, None] + self.mean_variance[k]
                log_det = self._log_dets[k] + np.log(variance).sum(axis=1) * (d / variance.shape[1])
                result[block, k] = _log_student(np.vecdot(white, white / variance), self.dof[k], d) - log_det / 2
        return result

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Squared (n, K), from each mean, in units of its scale."""
        white = (points - self.mean[:, None]) @ self._whiteners
        return np.vecdot(white, white).T

    @cached_property
    def _whiteners(self) -> np.ndarray:
        return np.linalg.inv(np.linalg.cholesky(self.scale)).mT

    @cached_property
    def _log_dets(self) -> np.ndarray:
        return -2 * np.log(np.linalg.diagonal(self._whiteners)).sum(axis=1)


def _log_student(distance: np.ndarray, dof: float, d: int) -> np.ndarray:
    """Log density of the standard d-variate t at a squared distance from its centre."""
    if np.isinf(dof):
        return -(distance + d * np.log(2 * np.pi)) / 2
    constant = gammaln((dof + d) / 2) - gammaln(dof / 2) - d / 2 * np.log(dof * np.pi)
    return constant - (dof + d) / 2 * np.log1p(distance / dof)


@dataclass(frozen=True)
class Likelihood(ABC):
    """A Gaussian component with a conjugate prior: the slab of the base measure."""

    mean: np.ndarray  # (d,)
    log_gain: float = field(
        default=0.0, kw_only=True
    )  # by which the prior on the mean is raised, as if cut to a region

    @abstractmethod
    def condition(self, points: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> Components:
        """Predictives of K components that own the shares (K, n), from 0 to 1, of the points (n, d)."""

    def fit(self, points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Components:
        """Predictives of the components 0..max(labels). Negative labels are ignored."""
        return self.condition(points, weights, np.arange(labels.max(initial=-1) + 1)[:, None] == labels)

    def mode(self, points: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> Components:
        """As `condition`, but each component is the one Gaussian at the mode of its posterior."""
        fitted = self.condition(points, weights, shares)
        shrinkage = 1 / (1 + (2 * len(self.mean) + 1) / fitted.dof)
        certain = np.zeros((len(shares), 1)), np.full(len(shares), np.inf)
        return Components(fitted.size, fitted.mean, fitted.scale * shrinkage[:, None, None], *certain)

    def log_prior_predictive(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Log density (n,) of each point as the first member of a component."""
        empty = self.condition(points[:0], weights[:0], np.empty((1, 0)))
        return empty.log_density(points, weights)[:, 0] + self.log_gain


@dataclass(frozen=True)
class NormalInverseWishart(Likelihood):
    """Sigma ~ inverse Wishart(dof, scale) and mu ~ N(mean, Sigma / mean_strength), with dof > d - 1."""

    mean_strength: float
    dof: float
    scale: np.ndarray  # (d, d)

    def condition(self, points: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> Components:
        centred, pulls, size = np.ascontiguousarray(points - self.mean), shares * weights, shares.sum(axis=1)
        strength = self.mean_strength + pulls.sum(axis=1, keepdims=True)
        shift = pulls @ centred / strength
        scatter = self.scale + self.mean_strength * shift[:, :, None] * shift[:, None, :]
        for own, pull, mean in zip(scatter, pulls, shift, strict=True):
            members = np.flatnonzero(pull)
            residuals = centred[members] - mean
            own += (residuals.T * pull[members]) @ residuals
        dof = size + (self.dof - len(self.mean) + 1.0)
        return Components(size, self.mean + shift, scatter / dof[:, None, None], 1 / strength, dof)


@dataclass(frozen=True)
class KnownVariance(Likelihood):
    """Sigma = I and mu ~ N(mean, diag(prior_variance))."""

    prior_variance: np.ndarray  # (d,)

    def condition(self, points: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> Components:
        pulls, count = shares * weights, len(shares)
        variance = self.prior_variance / (1 + self.prior_variance * pulls.sum(axis=1, keepdims=True))
        mean = self.mean + variance * (pulls @ (points - self.mean))
        identity = np.tile(np.eye(len(self.mean)), (count, 1, 1))
        return Components(shares.sum(axis=1), mean, identity, variance, np.full(count, np.inf))
