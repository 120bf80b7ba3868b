"""Whether a rate follows a slow channel, when neither is independent from one bin to the next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, special

FEWEST_BINS = 12

_BIN_SECONDS = np.array([60, 120, 300, 600, 1200, 1800, 3600])
_WANTED_BINS = 200
_POOLED_BINS = 48  # in about so many, a slow swing shows best
_MOST_POOLED = 4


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


class Correlation(NamedTuple):
    correlation: float  # Spearman's
    p_value: float
    bins: int  # that both series have
    independent_bins: float  # that would give the correlation the same scatter


def rank_correlation(first: np.ndarray, second: np.ndarray) -> Correlation:
    """Of two series (bins,) with NaN for gaps. It is NaN if either is constant or short.

    It is tested twice: in wider bins, which have less counting noise; and in what is new in each bin, as two slow
    swings are worth few independent bins.
    """
    shared = np.isfinite(first) & np.isfinite(second)
    count = int(shared.sum())
    series = np.where(shared, [first, second], 0)
    ranks = _centred_ranks(series, shared)
    if count < FEWEST_BINS or not ranks.any(axis=1).all():
        return Correlation(np.nan, np.nan, count, np.nan)
    correlation, _, worth = _bartlett(ranks, shared)
    p_value = 1.0
    for changed, present in _pooled(series, shared), _innovations(ranks, shared):
        if present.sum() >= FEWEST_BINS and changed.any(axis=1).all():
            own_correlation, own_p_value, _ = _bartlett(changed, present)
            if own_correlation * correlation > 0:
                p_value = min(p_value, 2 * own_p_value)
    return Correlation(correlation, p_value, count, worth)


def _centred_ranks(series: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Of each of the series (2, bins); ties share their mean rank, and an absent bin is 0."""
    ranks = np.zeros(series.shape)
    for own, values in zip(ranks, series[:, present], strict=True):
        _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
        own[present] = (np.cumsum(sizes) - (sizes + len(values)) / 2)[groups]
    return ranks


def _pooled(series: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks of the means of a few bins at a time, and which of those have any."""
    starts = np.arange(0, len(present), np.clip(present.sum() // _POOLED_BINS, 1, _MOST_POOLED))
    counts = np.add.reduceat(present.astype(int), starts)
    means = np.add.reduceat(series, starts, axis=1) / np.maximum(counts, 1)
    # Single precision keeps the rounding of the sums from ranking equal means.
    return _centred_ranks(means.astype(np.float32), counts > 0), counts > 0


def _innovations(ranks: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bin less what the one before it predicts, and which bins have one before them."""
    follows = present[1:] & present[:-1]
    now = ranks[:, 1:] * follows
    before = ranks[:, :-1] * follows
    memory = (now * before).sum(axis=1) / np.maximum((before**2).sum(axis=1), 1e-9)
    news = now - before * memory[:, None]
    return news - news.sum(axis=1, keepdims=True) / max(follows.sum(), 1) * follows, follows


def _bartlett(series: np.ndarray, present: np.ndarray) -> tuple[float, float, float]:
    """The correlation of two centred series (2, bins), its p-value, and their worth by Bartlett's formula."""
    series = series / np.linalg.norm(series, axis=1, keepdims=True)
    correlation = float(series[0] @ series[1])
    length = fft.next_fast_len(2 * len(present), real=True)
    one, other, pairs = fft.irfft(np.abs(fft.rfft(np.vstack([series, present]), length)) ** 2, length)
    variance = max(float((one * other / np.maximum(pairs, 1)).sum()), 1 / (present.sum() - 1))
    # Where a few bins carry the whole correlation, as for a rare family, it scatters more than a Gaussian's.
    variance *= max(float(np.var(present.sum() * series.prod(axis=0)[present])), 1)
    worth = 1 + 1 / variance
    p_value = special.betainc((worth - 2) / 2, 0.5, max(1 - correlation**2, 0)) if worth > 2 else 1.0
    return correlation, float(p_value), worth
