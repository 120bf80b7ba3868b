"""Event times of steady sources that are bursty in several ways."""

import numpy as np
from scipy.signal import lfilter

HOUR = 3600.0
DAY = 86400.0
START = 1238166018.0
_STEP = 60.0


def poisson(rng, count, span):
    return rng.uniform(0, span, rng.poisson(count))


def _clumps(rng, count, span, mean, sizes, width):
    centres = poisson(rng, count / mean, span)
    centres = centres.repeat(sizes(len(centres)))
    return (centres + rng.exponential(width, len(centres))) % span


def _modulated(rng, count, span, weight):
    """Poisson's, at a rate that is `weight(times)` times the mean."""
    starts = np.arange(0, span, _STEP)
    starts = starts.repeat(rng.poisson(count / len(starts) * weight(starts)))
    return starts + rng.uniform(0, _STEP, len(starts))


def _weather(rng, memory, spread):
    def weight(times):
        kept = np.exp(-_STEP / memory)
        walk = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=len(times)), zi=[kept * rng.normal()])[0]
        return np.exp(spread * walk - spread**2 / 2)

    return weight


def _cascades(rng, count, span):
    generations = [poisson(rng, 0.3 * count, span)]
    while len(parents := generations[-1]):
        parents = parents.repeat(rng.poisson(0.7, len(parents)))
        generations.append(parents + rng.exponential(600, len(parents)))
    return np.concatenate(generations) % span


def _storms(rng, count, span):
    """Twenty times the quiet rate for about an hour, about three times a day."""

    def weight(times):
        flips = np.cumsum(rng.exponential([7 * HOUR, HOUR], (int(span / HOUR) + 20, 2))) - 48 * HOUR
        return (1 + 19 * (np.searchsorted(flips, times) % 2)) / (1 + 19 / 8)

    return _modulated(rng, count, span, weight)


KINDS = {
    "Poisson": poisson,
    "trains of 5": lambda rng, n, span: _clumps(rng, n, span, 5, lambda k: rng.geometric(0.2, k), 30),
    "heavy-tailed bursts": lambda rng, n, span: _clumps(rng, n, span, 4, lambda k: rng.zipf(2, k).clip(1, 300), 300),
    "cascades": _cascades,
    "storms": _storms,
    "weather of 1 h": lambda rng, n, span: _modulated(rng, n, span, _weather(rng, HOUR, 1.0)),
    "weather of 6 h": lambda rng, n, span: _modulated(rng, n, span, _weather(rng, 6 * HOUR, 0.5)),
    "day and night": lambda rng, n, span: _modulated(
        rng, n, span, lambda t: 1 + 0.6 * np.sin(2 * np.pi * (t / DAY + rng.uniform()))
    ),
    "each day its own, ±30%": lambda rng, n, span: _modulated(
        rng, n, span, lambda t: rng.gamma(11, 1 / 11, int(span / DAY) + 1)[(t // DAY).astype(int)]
    ),
}


def steady(kind, rng, daily, days):
    """Sorted seconds from 0."""
    return np.sort(KINDS[kind](rng, daily * days, days * DAY))


def stepped(kind, rng, before, after, when, days):
    """The daily rate changes at `when` seconds."""
    first = steady(kind, rng, before, days)
    second = steady(kind, rng, after, days)
    return np.r_[first[first < when], second[second >= when]]
