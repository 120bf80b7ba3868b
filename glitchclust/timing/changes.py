"""Have the latest runs moved away from those before? docs/history.md has the method.

Rates, medians and noise levels are all judged here, many at once: arrays are (rows, runs), with the latest run last.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

# A run's mark: it continues a level; a new level begins with it; it was an exception, and is in no baseline.
USUAL, FIRST, ODD = range(3)

WINDOWS = np.array([1, 2, 4, 7])  # numbers of latest runs that are compared with the rest of their level

_SCATTERS = 2.0 ** np.arange(-1.5, 3.6, 0.5)  # those that are weighed, as multiples of the expected one
_JUMPS = 0.1  # share of the steps between runs that are changes, and so say nothing of the usual scatter
_INDEPENDENT = 2 / 3  # of the steps, since neighbours share a run
_PLAIN_RETURN = 4.0  # twice the log of its likelihood ratio


class Mean(NamedTuple):
    """A weighted mean over some runs."""

    value: np.ndarray
    error: np.ndarray  # the variance of its measurement; for a rate, that variance over the rate
    share: np.ndarray  # of one run's scatter that is left in it, as a variance


# Of two means and the scatter from run to run: the square of their difference in standard deviations, and its variance.
Deviation = Callable[[Mean, Mean, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Model:
    """How a kind of figure differs between ordinary runs."""

    deviation: Deviation
    scatter: float | np.ndarray  # the standard deviation of its logarithm that is expected; a number, or (rows,)
    doubt: float  # the standard deviation of the logarithm of that

    def scatters(self, rows: int) -> np.ndarray:
        """(scatters, rows, 1)"""
        return np.multiply.outer(_SCATTERS, np.broadcast_to(self.scatter, rows))[..., None]


@dataclass(frozen=True)
class Track:
    """Figures from run to run."""

    model: Model
    value: np.ndarray  # (rows, runs) a rate, or a positive measure; NaN where a run did not give it
    error: np.ndarray  # as in Mean
    weight: np.ndarray

    def over(self, chosen: np.ndarray) -> Mean:
        """The means (rows, sets) over some sets of runs (rows, sets, runs); NaN for an empty one."""
        weight = np.where(chosen, self.weight[:, None], 0)
        total = weight.sum(axis=2, keepdims=True)
        weight /= np.where(total > 0, total, np.nan)
        value = np.einsum("rsn,rn->rs", weight, np.nan_to_num(self.value))
        error = np.einsum("rsn,rn->rs", weight**2, np.nan_to_num(self.error))
        return Mean(value, error, np.sum(weight**2, axis=2))

    def at(self, runs: np.ndarray) -> Mean:
        """Single runs (rows, sets)."""
        rows = np.arange(len(self.value))[:, None]
        return Mean(self.value[rows, runs], self.error[rows, runs], np.ones(runs.shape))


@dataclass(frozen=True)
class Comparison:
    """Each window of latest runs against its baseline. All arrays are (rows, windows)."""

    chance: np.ndarray  # of so great a difference between ordinary runs, in any window; NaN with no baseline
    now: np.ndarray  # the means
    before: np.ndarray
    first: np.ndarray  # the run with which the window begins
    typical: np.ndarray  # the run with the baseline's median figure
    baseline_runs: np.ndarray
    shift: np.ndarray  # the log ratio of the latest run to the typical one; 0 if the means differ the other way


def between_rates(now: Mean, before: Mean, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poisson's counts about log-normal rates, at the saddle point. The larger count sets what the smaller expects."""
    first = now.value / now.error
    second = before.value / before.error
    count = np.minimum(first, second)
    larger = np.maximum(first, second) + 0.5
    expected = larger * np.where(first < second, before.error / now.error, now.error / before.error)
    count += np.clip(expected - count, -0.5, 0.5)  # so that a tail includes the count itself
    variance = scatter**2 * (now.share + before.share) + 1 / larger
    likeliest = special.wrightomega(np.log(expected * variance) + count * variance) / variance
    square = 2 * special.kl_div(count, likeliest) + np.log(likeliest / expected) ** 2 / variance
    return square, variance + 1 / likeliest


def between_measures(now: Mean, before: Mean, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Normal logarithms. The errors are those of the logarithms."""
    variance = scatter**2 * (now.share + before.share) + now.error + before.error
    return np.log(now.value / before.value) ** 2 / variance, variance


def measures(model: Model, value: np.ndarray, error: np.ndarray) -> Track:
    return Track(model, value, error, 1 / (error + np.reshape(model.scatter, (-1, 1)) ** 2))


def together(some: np.ndarray, among: np.ndarray, share: float = 0.75, fewest: int = 3) -> np.ndarray:
    """Whether these rows are such a share of those, and no fewer than `fewest`."""
    count = np.sum(some & among, axis=0)
    return (count >= fewest) & (count >= share * among.sum(axis=0))


def settled(track: Track, marks: np.ndarray) -> np.ndarray:
    """The marks, once the latest run has shown which changes were the exception of a single run."""
    level = _level(track, marks)
    level[:, -1] = False
    lone = level & (marks == FIRST) & (level.sum(axis=1, keepdims=True) == 1)
    if not lone.any():
        return marks
    former = _level(track, np.where(lone, ODD, marks))
    former[:, -1] = False
    latest = track.at(np.full((len(marks), 1), -1))
    scatter = np.reshape(track.model.scatter, (-1, 1))
    square, variance = track.model.deviation(latest, track.over(np.stack([lone, former], axis=1)), scatter)
    gain = (square + np.log(variance)) @ [1, -1]
    returned = gain > 0
    if together(gain > _PLAIN_RETURN, former.any(axis=1) & np.isfinite(latest.value[:, 0]), share=0.6, fewest=2):
        returned |= np.isfinite(gain)  # those that stay away from their former level are news again
    return np.where(lone & returned[:, None], ODD, marks)


def compare(track: Track, marks: np.ndarray) -> Comparison:
    level = _level(track, marks)
    level &= level[:, -1:]
    age = level[:, ::-1].cumsum(axis=1)[:, None, ::-1]
    window = level[:, None] & (age <= WINDOWS[:, None])
    baseline = level[:, None] & ~window
    now = track.over(window)
    before = track.over(baseline)
    square, _ = track.model.deviation(now, before, track.model.scatters(len(marks)))
    chance = np.einsum("sr,srw->rw", _belief(track, marks), special.erfc(np.sqrt(np.abs(square) / 2)))
    sizes = baseline.sum(axis=2)
    rising = now.value > before.value
    # Of two middle runs, the one nearer to the present is quoted.
    order = np.where(baseline, track.value[:, None], np.inf).argsort(axis=2, kind="stable")
    typical = np.take_along_axis(order, (np.maximum(sizes - 1, 0) + rising)[..., None] // 2 * (sizes > 0)[..., None], 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = np.log(track.value[:, -1:] / track.at(typical[..., 0]).value)
    return Comparison(
        chance=chance * np.sum(sizes > 0, axis=1, keepdims=True),
        now=now.value,
        before=before.value,
        first=window.argmax(axis=2),
        typical=typical[..., 0],
        baseline_runs=sizes,
        shift=np.where((sizes > 0) & np.where(rising, shift > 0, shift < 0), shift, 0),
    )


def significant(comparison: Comparison, worthy: np.ndarray, level: float) -> dict[int, tuple[int, float]]:
    """For each row that changed, its surest window of those worth telling, and the chance of that in any row."""
    tested = np.isfinite(comparison.chance)
    chance = np.where(worthy & tested, comparison.chance * tested.any(axis=1).sum(), np.inf)
    return {int(row): (int(chance[row].argmin()), chance[row].min()) for row in np.flatnonzero(chance.min(1) < level)}


def _level(track: Track, marks: np.ndarray) -> np.ndarray:
    """The runs since the latest change that give a figure, and are no exception."""
    since = (marks == FIRST)[:, ::-1].cumsum(axis=1)[:, ::-1] - (marks == FIRST) == 0
    return since & np.isfinite(track.value) & (marks != ODD)


def _belief(track: Track, marks: np.ndarray) -> np.ndarray:
    """The posterior (scatters, rows) of each row's scatter, from the steps between the runs before the latest."""
    rows, runs = marks.shape
    usable = np.isfinite(track.value) & (marks != ODD)
    previous = np.maximum.accumulate(np.where(usable, np.arange(runs), -1), axis=1)[:, :-2]
    steps = track.at(np.broadcast_to(np.arange(1, runs - 1), previous.shape))
    square, variance = track.model.deviation(steps, track.at(previous), track.model.scatters(rows))
    density = np.exp(-square / 2) / np.sqrt(variance) + 1e-300
    evidence = np.log((1 - _JUMPS) * density + _JUMPS * density.mean(axis=0))
    prior = -((np.log(_SCATTERS) / track.model.doubt) ** 2) / 2
    return special.softmax(prior[:, None] + _INDEPENDENT * np.nansum(evidence * (previous >= 0), axis=2), axis=0)
