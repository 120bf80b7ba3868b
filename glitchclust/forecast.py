"""How many families are still to come. The method is in docs/partitions.md."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions.priors import whole_numbers
from glitchclust.partitions.unseen import draw_unseen

RARE_SIZE = 3  # a new family is rare if it gains at most this many members
MAX_GLITCHES = 10**10

_DRAWS = 3000
_CURVE_STEPS = 32


@dataclass(frozen=True)
class Estimate:
    """An expected count and its 90% interval."""

    mean: float
    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.mean:,.1f} (90% interval {self.low:,} to {self.high:,})"


@dataclass(frozen=True)
class Forecast:
    glitches: int  # how far ahead, false triggers included
    new_families: Estimate
    rare_families: Estimate  # those of the new ones with at most RARE_SIZE members
    next_is_new: float
    # New families against further glitches, from 0 to `glitches`.
    curve_glitches: np.ndarray
    curve_mean: np.ndarray
    curve_low: np.ndarray
    curve_high: np.ndarray

    def summary(self) -> str:
        percent = np.format_float_positional(100 * self.next_is_new, precision=2, fractional=False, trim="-")
        return (
            f"New families expected in the next {self.glitches:,} glitches: {self.new_families}. "
            f"Rare ones among them, with at most {RARE_SIZE} members: {self.rare_families}. "
            f"The chance that the next glitch is of a new kind is {percent}%."
        )


def forecast(family_sizes: ArrayLike, noise_count: int, glitches: int, seed: int = 0) -> Forecast:
    """Forecast from the size of every family, one-offs included, and the number of false triggers.

    Families of size 0 are ignored, so "new" means new to this run.
    """
    sizes = whole_numbers(family_sizes, "family sizes", 0)
    noise_count, glitches = whole_numbers([noise_count, glitches], "the counts of glitches", 0).tolist()
    if glitches > MAX_GLITCHES:
        raise GlitchclustError(f"a forecast reaches at most {MAX_GLITCHES:,} glitches ahead, not {glitches:,}")
    rng = np.random.default_rng(seed)
    unseen = draw_unseen(sizes, _DRAWS, rng)
    seen = sizes.sum() + noise_count + 1  # the 1 keeps an empty run finite

    # A glitch founds at most one family, so each step's births are binomial. Arrays are (steps, draws).
    ahead = np.unique(np.rint(glitches * np.linspace(0, 1, _CURVE_STEPS + 1) ** 2).astype(np.int64))
    expected, step = unseen.new_clusters(ahead[:, None] / seen), np.diff(ahead)[:, None]
    chance = np.clip(np.diff(expected, axis=0) / step, 0, 1)
    means, counts = _running_total(step * chance), _running_total(rng.binomial(step, chance))
    curve = [_estimate(mean, count) for mean, count in zip(means, counts, strict=True)]

    rare = sum(unseen.new_clusters_of_size(size, glitches / seen) for size in range(1, RARE_SIZE + 1))
    rare_share = np.minimum(rare / np.maximum(expected[-1], np.finfo(float).tiny), 1)
    return Forecast(
        glitches=glitches,
        new_families=curve[-1],
        rare_families=_estimate(means[-1] * rare_share, rng.binomial(counts[-1], rare_share)),
        next_is_new=float(np.minimum(unseen.new_clusters(1 / seen), 1).mean()),
        curve_glitches=ahead,
        curve_mean=np.array([point.mean for point in curve]),
        curve_low=np.array([point.low for point in curve]),
        curve_high=np.array([point.high for point in curve]),
    )


def _running_total(per_step: np.ndarray) -> np.ndarray:
    return np.pad(per_step.cumsum(axis=0), ((1, 0), (0, 0)))


def _estimate(means: np.ndarray, counts: np.ndarray) -> Estimate:
    """From each posterior draw's expected count, whose average is the steadier, and its drawn count."""
    low, high = np.quantile(counts, [0.05, 0.95], method="inverted_cdf")
    return Estimate(float(means.mean()), int(low), int(high))
