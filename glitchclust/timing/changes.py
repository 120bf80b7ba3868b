"""Where a rate changes, judged against its own scatter. docs/history.md has the method."""

import heapq
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import special

from glitchclust.timing.rates import Tally, tally

FEWEST = 8  # glitches; fewer cannot show a change

_FINE, _COARSE = 24, 6  # blocks of a steady stretch, among which its scatter is measured
_BORROWED = 6  # degrees of freedom that the fine blocks lend to the coarse ones
_SPELLS = 7  # the fewest in a series; otherwise a spell is a run
_WANDER = np.linspace(0, 0.5, 5)  # shares by which a steady rate may differ from spell to spell
_PLACES = 6  # independent places for a change, for each e-fold of the span over the shortest stretch
_NEGLIGIBLE = 9.0  # a gain in deviance that chance gives at Poisson's scatter
_RUNS_A_CHANGE = 4
_ALWAYS_SOUGHT = 3  # changes, however few the runs
_SHORTEST_SHARE = 1 / 12
_CLIPPED = 3  # times the median of the bins that are not empty


def without_bursts(counts: np.ndarray, seconds: np.ndarray) -> Tally:
    """Each bin counts for no more than a few usual ones, or bursts would drown the rate between them."""
    usual = np.median((counts / seconds)[counts > 0]) if counts.any() else 0
    return tally(np.minimum(counts, _CLIPPED * np.maximum(usual * seconds, 1)), seconds)


def find_changes(tally: Tally, runs: int, level: float) -> tuple[list[int], list[float]]:
    """The bins at which a new rate begins, and the chance of each in a steady series, which is below `level`."""
    span = tally.seconds[-1]
    shortest = span * min(_SHORTEST_SHARE, 0.5 / runs)
    places = _PLACES * np.log(span / shortest)
    edges = _proposed(tally, shortest, max(_ALWAYS_SOUGHT, runs // _RUNS_A_CHANGE))
    judge = _Judge(tally, runs)
    while len(edges) > 2:
        bursts, wandering = judge.chances(edges)
        chances = np.maximum(places * bursts, max(runs, _SPELLS) * wandering)
        if chances.max() < level:
            return edges[1:-1], chances.tolist()
        del edges[weakest := int(chances.argmax()) + 1]
        for at in range(max(weakest - 1, 1), min(weakest + 1, len(edges) - 1)):
            edges[at] = _best_split(tally, edges[at - 1], edges[at + 1], shortest)[1]
    return [], []


def chance_of_change(tally: Tally, runs: int, split: int) -> float:
    """Of so great a difference between the bins before `split` and the rest, if the rate is steady."""
    return float(np.max(_Judge(tally, runs).chances([0, split, len(tally.counts) - 1])))


def exact_place(events: np.ndarray, start: float, end: float, near: np.ndarray, favoured: np.ndarray) -> float:
    """The likeliest time between `near` (2,) for one change of rate among sorted events from `start` to `end`.

    A `favoured` time is taken if it is nearly as likely.
    """
    events = events[(events >= start) & (events <= end)]
    places = np.r_[events, events, favoured, near]
    before = np.r_[np.arange(len(events)), np.arange(len(events)) + 1, events.searchsorted(np.r_[favoured, near])]
    bonus = np.r_[np.zeros(2 * len(events)), np.full(len(favoured), 4.0), 0, 0]
    allowed = (places >= near[0]) & (places <= near[1])
    places, before = places[allowed], before[allowed]
    gains = _gain(before, places - start, len(events) - before, end - places)
    return float(places[(gains + bonus[allowed]).argmax()])


def _proposed(tally: Tally, shortest: float, most: int) -> list[int]:
    """The edges of the stretches that binary segmentation gives, as if the counts were Poisson's."""
    edges, queue = [0, len(tally.counts) - 1], list[tuple[float, int, int, int]]()
    stretches = [(0, edges[1])]
    while len(edges) - 2 < most:
        for start, stop in stretches:
            gain, split = _best_split(tally, start, stop, shortest)
            if gain > _NEGLIGIBLE:
                heapq.heappush(queue, (-gain, start, split, stop))
        if not queue:
            break
        _, start, split, stop = heapq.heappop(queue)
        edges.append(split)
        stretches = [(start, split), (split, stop)]
    edges.sort()
    for at in range(1, len(edges) - 1):
        edges[at] = _best_split(tally, edges[at - 1], edges[at + 1], shortest)[1]
    return edges


def _best_split(tally: Tally, start: int, stop: int, shortest: float) -> tuple[float, int]:
    counts, seconds = (total[start : stop + 1] - total[start] for total in (tally.counts, tally.seconds))
    splits = np.flatnonzero(np.minimum(seconds, seconds[-1] - seconds) >= shortest * (1 - 1e-6))
    if not len(splits):
        return 0.0, start
    gains = _gain(counts[splits], seconds[splits], counts[-1] - counts[splits], seconds[-1] - seconds[splits])
    return float(gains.max()), start + int(splits[gains.argmax()])


def _gain(first: np.ndarray, first_seconds: np.ndarray, second: np.ndarray, second_seconds: np.ndarray) -> np.ndarray:
    """Twice the log of Poisson's likelihood ratio, of two rates against one."""
    apart = special.rel_entr(first, first_seconds) + special.rel_entr(second, second_seconds)
    return np.maximum(2 * (apart - special.rel_entr(first + second, first_seconds + second_seconds)), 0)


class _Judge:
    """Gives the chance of each change in a steady series, from the scatter within the stretches between them."""

    def __init__(self, tally: Tally, runs: int) -> None:
        self._tally, self._spell = tally, tally.seconds[-1] / max(runs, _SPELLS)
        self._scatter = cache(self._measure)

    def _measure(self, start: int, stop: int) -> np.ndarray:
        spells = round((self._tally.seconds[stop] - self._tally.seconds[start]) / self._spell)
        return np.ravel([self._tally.scatter(start, stop, blocks) for blocks in (_FINE, _COARSE, max(spells, 1))])

    def chances(self, edges: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """For each inner edge, taken as given: that bursts made its difference, and that a wandering rate did."""
        fine, _, coarse, freedom, slow, slow_freedom = np.array([self._scatter(*pair) for pair in pairwise(edges)]).T
        counts, seconds = np.diff(self._tally.counts[edges]), np.diff(self._tally.seconds[edges])
        gains = _gain(counts[:-1], seconds[:-1], counts[1:], seconds[1:])

        floor, rough = (_relevant(scatter, counts / seconds**2, seconds * freedom) for scatter in (fine, coarse))
        floor, freedom = np.maximum(floor, 1), freedom[:-1] + freedom[1:] + _BORROWED
        scatter = floor + np.maximum(rough - floor, 0) * (1 - _BORROWED / freedom)
        bursts = special.fdtrc(1, freedom, gains / scatter)

        spells = np.maximum(seconds / self._spell, 1)
        expected = np.maximum(fine, 1) + _WANDER[:, None] ** 2 * counts / spells
        belief = special.softmax(-(slow / expected + np.log(expected)) @ slow_freedom / 2)
        steps = np.diff(np.log((counts + 0.5) / seconds)) ** 2
        variance = steps * floor / np.maximum(gains, 1e-9) + _WANDER[:, None] ** 2 * (1 / spells[:-1] + 1 / spells[1:])
        return bursts, belief @ special.chdtrc(1, steps / np.maximum(variance, 1e-300))


def _relevant(scatter: np.ndarray, variance: np.ndarray, knowledge: np.ndarray) -> np.ndarray:
    """For each pair of stretches: their scatter as it enters their difference, or that of all if it is greater."""
    weighted, variance = scatter * (variance + 1e-300), variance + 1e-300
    local = (weighted[:-1] + weighted[1:]) / (variance[:-1] + variance[1:])
    return np.maximum(local, np.average(scatter, weights=knowledge + 1e-300))
