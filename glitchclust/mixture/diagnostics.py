"""Rank-normalised split R-hat and bulk effective sample size, as defined by Vehtari et al. (2021)."""

import numpy as np
from scipy.special import ndtri

from glitchclust.base import fft


def rhat(trace: np.ndarray) -> float:
    """The larger of the bulk and the folded R-hat of a trace (chains, sweeps); 1 if it is constant."""
    halves = _split(trace)
    return max(_scale_reduction(_normal_scores(part)) for part in (halves, np.abs(halves - np.median(halves))))


def effective_size(trace: np.ndarray) -> float:
    """Bulk effective sample size of a trace (chains, sweeps); all of its draws if it is constant."""
    scores = _normal_scores(_split(trace))
    length = scores.shape[1]
    if np.ptp(scores) == 0:
        return float(scores.size)
    spectrum = fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)
    covariance = fft.irfft(np.abs(spectrum) ** 2)[:, :length].mean(axis=0) / length
    within, pooled = _variances(scores)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    # Geyer's estimate: sum pairs of lags while they stay positive, and never let them rise.
    pairs = correlation[: 2 * max((length - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
    stop = np.append(np.flatnonzero(pairs <= 0), len(pairs) - 1)[0]
    time = 2 * np.minimum.accumulate(pairs[:stop]).sum() - 1 + max(correlation[2 * stop], 0)
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def _split(trace: np.ndarray) -> np.ndarray:
    half = trace.shape[1] // 2
    return np.concatenate([trace[:, :half], trace[:, -half:]])


def _normal_scores(values: np.ndarray) -> np.ndarray:
    _, inverse, ties = np.unique(values.ravel(), return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    return ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[inverse].reshape(values.shape)


def _variances(chains: np.ndarray) -> tuple[float, float]:
    """The variance within chains, and the estimate that adds the variance between them."""
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(ddof=1)


def _scale_reduction(chains: np.ndarray) -> float:
    if not np.ptp(chains, axis=1).any():
        return np.inf if np.ptp(chains) else 1.0
    within, pooled = _variances(chains)
    return float(np.sqrt(pooled / within))
