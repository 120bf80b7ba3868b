"""Generalised Stirling numbers and the number of clusters. Equation numbers are those of docs/partitions.md."""

import math

import numpy as np
from scipy.special import gammaln, softmax

from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions.priors import MAX_ITEMS, GibbsPrior, PitmanYor, check_count, log_rising

MAX_STIRLING_ITEMS = 200_000
MAX_STIRLING_CELLS = 50_000**2


def log_stirling(n: int, discount: float, most: int | None = None) -> np.ndarray:
    """Log S(n, k) of (P6), indexed by k from 0 to n, or to `most` if that is smaller."""
    check_count(n, "the number of items", 0, MAX_STIRLING_ITEMS)
    most = n if most is None else min(most, n)
    check_count(most, "the most clusters", min(n, 1), n)
    if not -math.inf < discount < 1:
        raise GlitchclustError(f"the discount must be below 1, not {discount}")
    if n == 0:
        return np.zeros(1)
    if discount == -1:  # the Lah numbers
        k = np.arange(1, most + 1)
        return np.r_[-np.inf, log_rising(k, n - k) + log_rising(k + 1, n - k) - gammaln(n - k + 1)]
    if int(n) * int(most) > MAX_STIRLING_CELLS:
        raise GlitchclustError(f"Stirling numbers of {n:,} items reach at most {MAX_STIRLING_CELLS // n:,} clusters")
    log_falls = np.log(_stirling_ratios(n, discount, most)[1:])
    return np.r_[-np.inf, log_rising(1 - discount, n - 1) - np.cumsum(np.r_[0, log_falls])]


def _stirling_ratios(n: int, discount: float, most: int) -> np.ndarray:
    """S(n, k - 1) / S(n, k) for k from 1. Ratios never overflow, so the recurrence needs no logarithms."""
    ratios, discounts = np.zeros(most), discount * np.arange(1, most + 1)
    for items in range(1, n):
        row = ratios[:items]
        growth = row + (items - discounts[:items])  # S(items + 1, k) / S(items, k)
        row[1:] *= growth[:-1] / growth[1:]
        if items < most:
            ratios[items] = growth[-1]
    return ratios


def log_cluster_count_pmf(prior: GibbsPrior, n: int, most: int | None = None) -> np.ndarray:
    """Log probability of k clusters among n items (P7), indexed by k from 0 to n, or to `most`."""
    stirling = log_stirling(n, prior.discount, most)
    return prior.log_v(n, np.arange(len(stirling))) + stirling


def cluster_count_moments(prior: GibbsPrior, n: int) -> tuple[float, float]:
    """Mean and variance of the number of clusters among n items."""
    if isinstance(prior, PitmanYor):
        return _pitman_yor_moments(prior, n)
    pmf, counts = softmax(log_cluster_count_pmf(prior, n)), np.arange(n + 1)
    mean = pmf @ counts
    return float(mean), float(pmf @ (counts - mean) ** 2)


def _pitman_yor_moments(prior: PitmanYor, n: int) -> tuple[float, float]:
    """(P8), which holds through discount 0, where the closed forms are 0 / 0."""
    check_count(n, "the number of items", 0, MAX_ITEMS)
    totals = prior.concentration + np.arange(1, n)
    founds = np.cumprod((totals - 1 + prior.discount) / totals)  # the chance that item 2, 3, ... founds a cluster
    later_gain = np.cumprod(np.r_[1, 1 + 2 * prior.discount / totals[:0:-1]])[::-1]
    return min(n, 1) + float(founds.sum()), float(np.sum(founds * (1 - founds) * later_gain))
