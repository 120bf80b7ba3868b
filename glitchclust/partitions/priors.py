"""Gibbs-type priors on partitions. Equation numbers are those of docs/partitions.md."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from glitchclust.base.errors import GlitchclustError

MAX_ITEMS = 10_000_000  # for laws and draws whose cost is linear

_ROUNDING = 1e-14


def log_rising(x: ArrayLike, n: ArrayLike) -> np.ndarray:
    """Log of x (x + 1) ... (x + n - 1), or of Gamma(x + n) / Gamma(x), for positive x and x + n."""
    start, end = np.asarray(x, dtype=float), np.add(x, n)
    plain, large = gammaln(end) - gammaln(start), np.minimum(start, end) > 1e4
    if not large.any():
        return plain
    # Two large log-gammas cancel each other's digits; the difference of their Stirling series does not.
    series = (start - 0.5) * np.log1p(n / start) + (np.log(end) - 1 - 1 / (12 * start * end)) * n
    return np.where(large, series, plain)[()]


def log_partition_count(sizes: ArrayLike) -> float:
    """Log of the number of ways to part labelled items into clusters of these sizes."""
    distinct, repeats = np.unique(np.asarray(sizes), return_counts=True)
    return float(gammaln(repeats @ distinct + 1) - repeats @ gammaln(distinct + 1) - gammaln(repeats + 1).sum())


def whole_numbers(values: ArrayLike, name: str, least: int) -> np.ndarray:
    """A checked list of counts, as int64."""
    array = np.asarray(values, dtype=float)
    if array.ndim != 1 or not np.all((array >= least) & (array < 2**53) & (array == np.floor(array))):
        raise GlitchclustError(f"{name} must be a list of whole numbers, each at least {least}")
    return array.astype(np.int64)


def check_count(count: int, name: str, least: int, most: int) -> None:
    if not (isinstance(count, int | np.integer) and least <= count <= most):
        raise GlitchclustError(f"{name} must be a whole number from {least:,} to {most:,}, not {count}")


def split_mass(atoms: ArrayLike) -> tuple[np.ndarray, float]:
    """The checked masses of a base measure's atoms, and the diffuse mass that they leave."""
    masses = np.asarray(atoms, dtype=float)
    if masses.ndim != 1 or not np.all(masses >= 0) or masses.sum() > 1 + _ROUNDING:
        raise GlitchclustError("atoms must be a list of masses that are not negative and sum to at most 1")
    diffuse = 1 - float(masses.sum())
    return masses, diffuse if diffuse > _ROUNDING else 0.0


class GibbsPrior(ABC):
    """A law of the form (P1). A subclass gives its discount and its weights V(n, k)."""

    discount: float

    @abstractmethod
    def log_v(self, n: int, k: ArrayLike) -> np.ndarray:
        """Log V(n, k) for 1 <= k <= n, in the shape of k; V(0, 0) is 1."""

    @abstractmethod
    def new_cluster_probability(self, n: int, k: int) -> float:
        """V(n + 1, k + 1) / V(n, k): the chance that the next item, after n in k clusters, founds another."""

    def log_cluster_weights(self, sizes: ArrayLike) -> np.ndarray:
        """Log of each cluster's own factor in (P1)."""
        return log_rising(1 - self.discount, np.subtract(sizes, 1))

    def log_eppf(self, sizes: ArrayLike) -> float:
        """Log probability of one partition of labelled items into clusters of these sizes (P1)."""
        sizes = whole_numbers(sizes, "sizes", 1)
        return float(self.log_v(int(sizes.sum()), len(sizes)) + self.log_cluster_weights(sizes).sum())

    def log_multiplicities(self, multiplicities: ArrayLike) -> float:
        """Log probability of multiplicities[r - 1] clusters of each size r: the Ewens-Pitman formula (P4)."""
        counts = whole_numbers(multiplicities, "multiplicities", 0)
        check_count(counts.sum(), "the number of clusters", 0, MAX_ITEMS)
        sizes = np.repeat(np.arange(1, len(counts) + 1), counts)
        return log_partition_count(sizes) + self.log_eppf(sizes)

    def seating_probabilities(self, sizes: ArrayLike) -> np.ndarray:
        """The chance (k + 1,) that the next item joins each cluster or, last, founds a new one (P5)."""
        sizes = whole_numbers(sizes, "sizes", 1)
        if self.log_eppf(sizes) == -math.inf:
            raise GlitchclustError(f"{self} cannot give {len(sizes)} clusters")
        new, weights = self.new_cluster_probability(int(sizes.sum()), len(sizes)), sizes - self.discount
        return np.append((1 - new) * weights / weights.sum(), new)


@dataclass(frozen=True)
class PitmanYor(GibbsPrior):
    """The two-parameter law (P2).

    A discount of 0 is the Dirichlet process. A negative one is a symmetric Dirichlet distribution on
    -concentration / discount components, which must be a whole number.
    """

    concentration: float = 1.0
    discount: float = 0.0

    def __post_init__(self) -> None:
        if not (-math.inf < self.discount < 1 and -max(self.discount, 0) < self.concentration < math.inf):
            raise GlitchclustError(f"{self} needs a discount below 1 and a concentration above -max(discount, 0)")
        if self.discount < 0 and not math.isclose(self.components, -self.concentration / self.discount):
            raise GlitchclustError(f"{self} has a negative discount, so its concentration must be a multiple of it")

    @property
    def components(self) -> float:
        """The most clusters that there can be."""
        return round(-self.concentration / self.discount) if self.discount < 0 else math.inf

    def log_v(self, n: int, k: ArrayLike) -> np.ndarray:
        # A running sum, because the closed form in concentration / discount loses its digits near discount 0.
        k = np.asarray(k)
        steps = np.arange(1, min(k.max(initial=1), self.components))
        log_products = np.concatenate(
            [[0.0, 0.0], np.log(self.concentration + self.discount * steps), [-np.inf]]
        ).cumsum()
        return log_products.take(k, mode="clip") - log_rising(self.concentration + 1, max(n - 1, 0))

    def new_cluster_probability(self, n: int, k: int) -> float:
        if k >= self.components:
            return 0.0
        return (self.concentration + k * self.discount) / (self.concentration + n) if n else 1.0


@dataclass(frozen=True)
class MixtureOfFiniteMixtures(GibbsPrior):
    """Uniform Dirichlet weights on an unknown, finite number of components (P3).

    The prior chance of more than m components falls as m ** -tail, which lets the data decide and gives
    V(n, k) in closed form.
    """

    tail: float = 0.5
    discount = -1.0

    def __post_init__(self) -> None:
        if not 0 < self.tail < 1:
            raise GlitchclustError(f"{self} needs a tail between 0 and 1")

    def log_v(self, n: int, k: ArrayLike) -> np.ndarray:
        items = max(n, 1)
        clusters = np.clip(k, 1, items)
        above = gammaln(clusters) + log_rising(1 - self.tail, clusters - 1) + log_rising(self.tail, items - clusters)
        below = gammaln(items) + log_rising(1 + self.tail, items - 1)
        return np.where(np.greater(k, n), -np.inf, above - below)[()]

    def new_cluster_probability(self, n: int, k: int) -> float:
        return k * (k - self.tail) / (n * (n + self.tail)) if n else 1.0
