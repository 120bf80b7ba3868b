"""Fisher's exact test for a periodicity."""

import numpy as np

# Past this first term, p is within exp(-15) of one and the alternating sum is only rounding error.
_CERTAIN = 15.0
_TERMS = 64  # term k is at most 15**k / k!


def fisher_test(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(S2): periodograms (n, bins) -> the chance (n,) that white noise peaks as high, and the peak's bin (n,).

    Leave out the bins at zero and at the Nyquist frequency, and any that the noise does not fill.
    """
    bins = power.shape[1]
    peak = power.argmax(axis=1)
    total = power.sum(axis=1, dtype=float)
    if bins == 1:
        return np.ones(len(power)), peak
    share = np.divide(power[np.arange(len(power)), peak], total, out=np.zeros_like(total), where=total > 0)
    k = np.arange(1, min(bins, _TERMS) + 1)
    log_binomial = np.cumsum(np.log((bins - k + 1) / k))
    with np.errstate(divide="ignore"):
        log_terms = log_binomial + (bins - 1) * np.log1p(-np.minimum(k * share[:, None], 1))
    summable = log_terms[:, 0] < np.log(_CERTAIN)
    p = np.ones(len(power))
    p[summable] = (np.exp(log_terms[summable]) * (-1.0) ** (k - 1)).sum(axis=1)
    return p.clip(0, 1), peak
