"""Mano's alternative: finite mixtures fitted by EM, with the number of components chosen by BIC (M12)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points
from glitchclust.mixture.posterior import Convergence, Posterior

_PATIENCE = 3  # components added without a better BIC before the search ends
_CANDIDATES = 32  # places tried for each new component
_TOLERANCE = 0.1  # gain in log likelihood at which EM stops; small beside the penalty of a component
_MOST_ITERATIONS = 100


@dataclass(frozen=True)
class _Fit:
    shares: np.ndarray  # (atoms + K, n) responsibilities
    log_density: np.ndarray  # (n,) under the whole mixture
    bic: float


def select_by_bic(
    data: Points, likelihood: Likelihood, seed: int, summarise: Callable[[np.ndarray], np.ndarray]
) -> Posterior:
    """The best mixture, as a posterior of one draw. The atoms are fixed components with free proportions."""
    n, atoms = data.atom_log_density.shape
    shares = _search(data, likelihood, np.random.default_rng(seed)).shares if n else np.zeros((atoms + 1, 0))
    owners = shares.argmax(axis=0)
    used = np.unique(owners[owners >= atoms])
    labels = np.where(owners < atoms, -1 - owners, np.searchsorted(used, owners))
    convergence = Convergence(
        traces={"components": np.full((1, 1), float(len(used)))},
        burn_in=0,
        rhat={},
        ess={},
        agreement=1.0,
        converged=True,
        outcome=f"Nothing was sampled: BIC chose a finite mixture, whose number of components is {len(used)}.",
    )
    return Posterior(labels[None, None], summarise(labels[None])[None], convergence)


def _search(data: Points, likelihood: Likelihood, rng: np.random.Generator) -> _Fit:
    """Grow the mixture one component at a time, from none if the atoms alone can explain every point."""
    n, atoms = data.atom_log_density.shape
    fits = []
    if np.isfinite(data.atom_log_density).any(axis=1).all():
        fits.append(_maximise(data, likelihood, np.full((atoms, n), 1 / atoms)))
    fits.append(fit := _maximise(data, likelihood, np.full((atoms + 1, n), 1 / (atoms + 1))))
    best, failures = min(fits, key=lambda each: each.bic), 0
    while failures < _PATIENCE and len(fit.shares) - atoms < n:
        fit = _maximise(data, likelihood, _grow(data, likelihood, fit, rng))
        best, failures = (fit, 0) if fit.bic < best.bic else (best, failures + 1)
    return best


def _grow(data: Points, likelihood: Likelihood, fit: _Fit, rng: np.random.Generator) -> np.ndarray:
    """Responsibilities with one more component: the best of some neighbourhoods of poorly explained points."""
    n = len(data.coordinates)
    surprise = fit.log_density.max() - fit.log_density + 1
    shares = np.zeros((_CANDIDATES, n))
    for share, centre in zip(shares, rng.choice(n, _CANDIDATES, p=surprise / surprise.sum()), strict=True):
        distances = np.square(data.coordinates - data.coordinates[centre]).sum(axis=1)
        share[np.argsort(distances)[: int((n / 2) ** rng.random()) or 1]] = 1
    for _ in range(2):  # EM for the newcomer alone
        proportions = np.clip(shares.mean(axis=1, keepdims=True), 0.5 / n, 1 - 0.5 / n)
        own = np.log(proportions) + _log_densities(data, likelihood, shares)
        total = np.logaddexp(own, np.log1p(-proportions) + fit.log_density)
        shares = np.exp(own - total)
    winner = shares[total.sum(axis=1).argmax()]
    return np.vstack([fit.shares * (1 - winner), winner])


def _maximise(data: Points, likelihood: Likelihood, shares: np.ndarray) -> _Fit:
    """EM from the given responsibilities."""
    (n, atoms), previous = data.atom_log_density.shape, -np.inf
    for _ in range(_MOST_ITERATIONS):
        joint = np.vstack([data.atom_log_density.T, _log_densities(data, likelihood, shares[atoms:])])
        with np.errstate(divide="ignore"):
            joint += np.log(shares.mean(axis=1, keepdims=True))
        top = joint.max(axis=0)
        relative = np.exp(joint - top)
        shares, log_density = relative / relative.sum(axis=0), top + np.log(relative.sum(axis=0))
        if log_density.sum() - previous < _TOLERANCE:
            break
        previous = log_density.sum()
    # Only the means are free: the prior holds each covariance near the common one.
    parameters = (len(shares) - atoms) * len(likelihood.mean) + len(shares) - 1
    return _Fit(shares, log_density, parameters * np.log(n) - 2 * log_density.sum())


def _log_densities(data: Points, likelihood: Likelihood, shares: np.ndarray) -> np.ndarray:
    """Log densities (K, n) under the most probable Gaussian and class for each row of responsibilities (K, n)."""
    gaussians = likelihood.mode(data.coordinates, data.weights, shares)
    log_suits = np.log(data.suits)
    return (gaussians.log_density(data.coordinates, data.weights) + log_suits[:, (shares @ log_suits).argmax(axis=1)]).T
