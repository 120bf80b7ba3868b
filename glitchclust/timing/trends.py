"""Whether a rate follows a slow channel, when neither is independent from one bin to the next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft, special

FEWEST_BINS = 12

_BIN_SECONDS = np.array([60, 120, 300, 600, 1200, 1800, 3600])
_WANTED_BINS = 200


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


def live_bins(live: np.ndarray) -> Bins:
    """Bins of a minute to an hour over sorted, disjoint segments (n, 2)."""
    lengths = np.diff(live)[:, 0]
    seconds = float(_BIN_SECONDS[np.argmin(np.abs(np.log(lengths.sum() / _WANTED_BINS / _BIN_SECONDS)))])
    start = live[0, 0] // 60 * 60  # where minute trends begin
    edges = np.arange(start, live[-1, 1] + seconds, seconds)
    elapsed = np.c_[np.cumsum(lengths) - lengths, np.cumsum(lengths)]
    return Bins(start, seconds, np.diff(np.interp(edges, live.ravel(), elapsed.ravel())).round(3))


def rank_correlation(first: np.ndarray, second: np.ndarray) -> tuple[float, float, int, float]:
    """Spearman's correlation of two series (bins,) with NaN for gaps, its p-value, the bins shared, and their worth.

    Their worth is the number of independent bins that would give the correlation the same scatter. Two slow swings
    are worth little, so what is new in each bin is tested as well. A series that is constant or short gives NaN.
    """
    shared = np.isfinite(first) & np.isfinite(second)
    count = int(shared.sum())
    ranks = np.zeros((2, len(first)))
    ranks[:, shared] = pd.DataFrame({0: first[shared], 1: second[shared]}).rank().to_numpy().T - (count + 1) / 2
    if count < FEWEST_BINS or not ranks.any(axis=1).all():
        return np.nan, np.nan, count, np.nan
    correlation, p_value, worth = _bartlett(ranks, shared)
    following = shared[1:] & shared[:-1]
    now, before = ranks[:, 1:] * following, ranks[:, :-1] * following
    if following.sum() >= FEWEST_BINS and before.any(axis=1).all():
        news = now - before * ((now * before).sum(axis=1) / (before**2).sum(axis=1))[:, None]
        news -= news.sum(axis=1, keepdims=True) / following.sum() * following
        if news.any(axis=1).all() and (quick := _bartlett(news, following))[0] * correlation > 0:
            p_value = min(p_value, quick[1])
    return correlation, min(2 * p_value, 1.0), count, worth


def _bartlett(series: np.ndarray, present: np.ndarray) -> tuple[float, float, float]:
    """The correlation of two centred series (2, bins), its p-value, and their worth by Bartlett's formula."""
    series = series / np.linalg.norm(series, axis=1, keepdims=True)
    correlation = float(series[0] @ series[1])
    one, other, pairs = fft.irfft(np.abs(fft.rfft(np.vstack([series, present]), 2 * len(present))) ** 2)
    variance = max(float((one * other / np.maximum(pairs, 1)).sum()), 1 / (present.sum() - 1))
    # Where a few bins carry the whole correlation, as for a rare family, it scatters more than a Gaussian's.
    variance *= max(float(np.var(present.sum() * series.prod(axis=0)[present])), 1)
    worth = 1 + 1 / variance
    p_value = special.betainc((worth - 2) / 2, 0.5, max(1 - correlation**2, 0)) if worth > 2 else 1.0
    return correlation, float(p_value), worth
