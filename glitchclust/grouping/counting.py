"""The evidence for a valley among values on a line (G2)."""

import math

import numpy as np

from glitchclust.base.jit import inner, kernel


@kernel
def deepest_valley(lines: np.ndarray, low: float, high: float, resolution: float, crowding: float) -> tuple:
    """Among lines (count, n) of sorted values: the z, line and place of the best valley that reaches into low..high.

    A valley is a window whose density is below that of a window on each side, its rims. Its z is the lesser of the two
    likelihood ratio tests of equal density.
    """
    n, best, line, place = lines.shape[1], 0.0, 0, 0.0
    for number in range(len(lines)):
        values = lines[number]
        left, right = _densest_rims(values, resolution, crowding)
        steps = 1
        while steps <= max(1, n // 2):
            for first in range(0, n - steps, max(1, steps // 3)):
                last, inside = first + steps, steps - 1
                width = values[last] - values[first] - resolution
                expected = min(left[first], right[last]) * width
                # Pearson's statistic bounds the likelihood ratio, which rules out most windows without a logarithm.
                if expected <= inside or (expected - inside) ** 2 <= best * expected:
                    continue
                if values[last] < low or values[first] > high:
                    continue
                ratio = _best_rim(values, first, False, inside, width, resolution, crowding)
                if ratio > best:
                    ratio = min(ratio, _best_rim(values, last, True, inside, width, resolution, crowding))
                if ratio > best:
                    best, line, place = ratio, number, (values[first] + values[last]) / 2
            steps = steps * 3 // 2 + 1
    return math.sqrt(2 * best), line, place


@inner
def _densest_rims(values: np.ndarray, resolution: float, crowding: float) -> tuple[np.ndarray, np.ndarray]:
    """For each value, the highest density of a rim that ends there, and of one that starts there."""
    n, count = len(values), 1
    left, right = np.zeros(n), np.zeros(n)
    while count <= n:
        for first in range(n - count + 1):
            last = first + count - 1
            density = count / (values[last] - values[first] + resolution * (1 + crowding / count))
            right[first], left[last] = max(right[first], density), max(left[last], density)
        count = count * 3 // 2 + 1
    return left, right


@inner
def _best_rim(
    values: np.ndarray, edge: int, upwards: bool, inside: int, width: float, resolution: float, crowding: float
) -> float:
    """The greatest log likelihood ratio of a rim that runs outwards from `edge`, against the valley."""
    room, best, count = len(values) - edge if upwards else edge + 1, 0.0, 1
    while True:
        span = values[edge + count - 1] - values[edge] if upwards else values[edge] - values[edge - count + 1]
        span += resolution * (1 + crowding / count)
        if count * width > inside * span:
            even = (count + inside) / (span + width)
            of_valley = inside * math.log(inside / (even * width)) if inside else 0.0
            best = max(best, count * math.log(count / (even * span)) + of_valley)
        if count == room:
            return best
        count = min(count * 3 // 2 + 1, room)
