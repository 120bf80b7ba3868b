"""Whether a rate follows a slow channel, when neither is independent from one bin to the next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from glitchclust.base import fft

FEWEST_BINS = 12

_BIN_SECONDS = np.array([60, 120, 300, 600, 1200, 1800, 3600])
_WANTED_BINS = 200
_POOLED_BINS = 48  # in about so many, a slow swing shows best


@dataclass(frozen=True)
class Bins:
    """Equal bins of time, and the live part of each."""

    start: float
    seconds: float
    live: np.ndarray  # (bins,) seconds

    def sums(self, times: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """(bins,) of the values at live times; their number if there are no values."""
        return np.bincount(((times - self.start) // self.seconds).astype(int), values, len(self.live))

    def rate(self, times: np.ndarray) -> np.ndarray:
        """(bins,) of events at live times; NaN where less than half the bin is live."""
        return self.sums(times) / np.where(self.live >= self.seconds / 2, self.live, np.nan)


def live_seconds_before(live: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How much of the sorted, disjoint segments (n, 2) precedes each time."""
    lengths = np.diff(live)[:, 0]
    ends = np.cumsum(lengths)
    return np.interp(times, live.ravel(), np.column_stack([ends - lengths, ends]).ravel())


def live_bins(live: np.ndarray) -> Bins:
    """Bins of a minute to an hour over sorted, disjoint segments (n, 2)."""
    seconds = float(_BIN_SECONDS[np.argmin(np.abs(np.log(np.diff(live).sum() / _WANTED_BINS / _BIN_SECONDS)))])
    start = live[0, 0] // 60 * 60  # where minute trends begin
    edges = np.arange(start, live[-1, 1] + seconds, seconds)
    return Bins(start, seconds, np.diff(live_seconds_before(live, edges)).round(3))


class Correlations(NamedTuple):
    """Each is (series,)."""

    correlation: np.ndarray  # Spearman's; NaN if either series is constant or short
    p_value: np.ndarray
    bins: np.ndarray  # that both have
    independent_bins: np.ndarray  # that would give the correlation the same scatter


def rank_correlations(one: np.ndarray, others: np.ndarray) -> Correlations:
    """Of one series (bins,) with each of some others (series, bins). NaN marks gaps.

    Each is tested twice: in wider bins, which have less counting noise; and in what is new in each bin, as two slow
    swings are worth few independent bins.
    """
    present = np.isfinite(one) & np.isfinite(others)
    pairs = np.where(present, np.broadcast_arrays(one, others), 0)
    ranks = _centred_ranks(pairs, present)
    correlation, _, worth = _bartlett(ranks, present)
    p_value = np.where(np.isnan(correlation), np.nan, 1)
    for changed in _pooled(pairs, present), _innovations(ranks, present):
        own_correlation, own_p_value, _ = _bartlett(*changed)
        p_value = np.where(own_correlation * correlation > 0, np.minimum(p_value, 2 * own_p_value), p_value)
    return Correlations(correlation, p_value, present.sum(axis=1), worth)


def _centred_ranks(pairs: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Within each series of the pairs (2, series, bins). Ties share their mean rank, and an absent bin is 0."""
    values = np.where(present, pairs, np.nan).reshape(-1, present.shape[1])
    ranks = pd.DataFrame(values.T).rank().to_numpy().T.reshape(pairs.shape)
    return np.where(present, ranks - (present.sum(axis=1, keepdims=True) + 1) / 2, 0)


def _pooled(pairs: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks of the means of a few bins at a time, and which of those have any."""
    starts = np.arange(0, present.shape[1], max(present.any(axis=0).sum() // _POOLED_BINS, 1))
    counts = np.add.reduceat(present.astype(int), starts, axis=1)
    means = np.add.reduceat(pairs, starts, axis=2) / np.maximum(counts, 1)
    # Single precision keeps the rounding of the sums from ranking equal means.
    return _centred_ranks(means.astype(np.float32), counts > 0), counts > 0


def _innovations(ranks: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bin less what the one before it predicts, and which bins have one before them."""
    follows = present & np.roll(present, 1, axis=1)
    follows[:, 0] = False
    now = ranks * follows
    before = np.roll(ranks, 1, axis=2) * follows
    memory = (now * before).sum(axis=2) / np.maximum((before**2).sum(axis=2), 1e-9)
    news = now - before * memory[..., None]
    means = news.sum(axis=2) / np.maximum(follows.sum(axis=1), 1)
    return news - means[..., None] * follows, follows


def _bartlett(pairs: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The correlation of each centred pair (2, series, bins), its p-value, and its worth by Bartlett's formula."""
    counts = present.sum(axis=1)
    norms = np.linalg.norm(pairs, axis=2)
    is_tested = (counts >= FEWEST_BINS) & (norms > 1e-6).all(axis=0)
    counts = np.where(is_tested, counts, np.nan)
    pairs = pairs / np.where(is_tested, norms, np.nan)[..., None]
    products = pairs.prod(axis=0)
    correlation = products.sum(axis=1)
    length = fft.next_fast_len(2 * present.shape[1], real=True)
    spectra = fft.rfft(np.concatenate([pairs, present[None]], dtype=np.float32), length)
    one, other, overlaps = fft.irfft(spectra.real**2 + spectra.imag**2, length)
    variance = np.maximum((one * other / np.maximum(overlaps, 1)).sum(axis=1), 1 / (counts - 1))
    # Where a few bins carry the whole correlation, as for a rare family, it scatters more than a Gaussian's.
    variance *= np.maximum(counts * (products**2).sum(axis=1) - correlation**2, 1)
    worth = 1 + 1 / variance
    p_value = special.betainc((worth - 2) / 2, 0.5, np.maximum(1 - correlation**2, 0))
    return correlation, np.where(worth > 2, p_value, 1), worth
