"""Least squares in which each term must pay for itself: explain more energy than its price."""

import numpy as np


def select(gram: np.ndarray, overlaps: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, float]:
    """Solve the normal equations, drop the term that pays worst, solve again, and so on.

    Gives the amplitudes, and the profit: the energy explained, less the prices paid.
    """
    covariance, kept = np.linalg.inv(gram), np.ones(len(prices), bool)
    amplitudes = covariance @ overlaps
    while len(rows := np.flatnonzero(kept)):
        margins = np.abs(amplitudes[rows]) ** 2 / covariance[rows, rows].real - prices[rows]
        if margins.min() >= 0:
            break
        worst = rows[margins.argmin()]
        share = covariance[:, worst] / covariance[worst, worst]
        amplitudes -= share * amplitudes[worst]
        covariance -= np.outer(share, covariance[worst])
        kept[worst] = False
    return amplitudes * kept, float(np.vdot(overlaps, amplitudes).real - prices[kept].sum())
