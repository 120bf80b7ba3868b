"""Raw data continued beyond its ends, so that its seismic swing and its lines do not stop with a click."""

import numpy as np

from glitchclust.base.jit import kernel
from glitchclust.signal.periodogram import flat_top

_MEMORY_SECONDS = 1 / 8  # about one seismic swing
_EXTRA_SECONDS = 0.5
_FIT_SECONDS = 1.0
_FIT_SHARE = 0.45  # of a row at each end; the glitch is in the middle


def continued(rows: np.ndarray, rate: float) -> np.ndarray:
    """(S15): rows (n, length) -> the same with each row's own linear prediction fading out at each end."""
    extra = round(_EXTRA_SECONDS * rate)
    fit = int(min(_FIT_SHARE * rows.shape[1], _FIT_SECONDS * rate))
    order = max(int(min(_MEMORY_SECONDS * rate, fit / 3)), 1)
    longer = np.pad(rows.astype(float), [(0, 0), (extra, extra)])
    for row, whole in zip(rows, longer, strict=True):
        ends = np.array([row[:fit], row[-fit:]], float)
        weights = _burg(ends, ends.copy(), order)
        for _ in "forwards", "backwards":
            _predict(whole, weights, extra)
            whole[:] = whole[::-1]
    return longer * flat_top(longer.shape[1], extra, float)


@kernel
def _burg(forward: np.ndarray, backward: np.ndarray, order: int) -> np.ndarray:
    """The weights (order,) of past samples, oldest first, by Burg's method with a parabolic taper.

    Both arrays start as the data (stretches, length), and end as the errors of prediction.
    """
    error_filter = np.zeros(order + 1)
    error_filter[0] = 1
    for lag in range(1, order + 1):
        cross, power, count = 0.0, 1e-300, forward.shape[1] - lag
        for stretch in range(len(forward)):
            ahead, behind = forward[stretch, lag:], backward[stretch]
            for index in range(count):
                taper = (index + 1.0) * (count - index)
                cross += taper * ahead[index] * behind[index]
                power += taper * (ahead[index] * ahead[index] + behind[index] * behind[index])
        reflection = -2 * cross / power
        for stretch in range(len(forward)):
            ahead, behind = forward[stretch, lag:], backward[stretch]
            for index in range(count):
                first, second = ahead[index], behind[index]
                ahead[index], behind[index] = first + reflection * second, second + reflection * first
        for index in range(lag // 2 + 1):
            first, second = error_filter[index], error_filter[lag - index]
            error_filter[index], error_filter[lag - index] = first + reflection * second, second + reflection * first
    weights = np.empty(order)
    for index in range(order):
        weights[index] = -error_filter[order - index]
    return weights


@kernel
def _predict(samples: np.ndarray, weights: np.ndarray, count: int) -> None:
    """Fill in the last `count` samples."""
    for index in range(len(samples) - count, len(samples)):
        past, value = samples[index - len(weights) :], 0.0
        for lag in range(len(weights)):
            value += weights[lag] * past[lag]
        samples[index] = value
