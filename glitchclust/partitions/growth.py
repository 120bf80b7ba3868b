"""How the number of clusters grows, with atoms in the base measure. Equation numbers: docs/partitions.md."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions.priors import PitmanYor, log_rising, split_mass


def growth_scale(prior: PitmanYor, n: float) -> float:
    """The sequence c(n) in proportion to which the number of tables grows."""
    if prior.discount < 0:
        raise GlitchclustError(f"the tables of {prior} do not grow past {prior.components}")
    if not n >= 1:
        raise GlitchclustError(f"the number of items must be at least 1, not {n}")
    return n**prior.discount if prior.discount else math.log(n)


def diversity_moment(prior: PitmanYor, power: float = 1) -> float:
    """The mean of S ** power, where the diversity S is the limit of the number of tables over c(n) (P18)."""
    if not power >= 0:
        raise GlitchclustError(f"the power must not be negative, not {power}")
    if prior.discount <= 0:
        return (prior.components if prior.discount else prior.concentration) ** power
    rising = log_rising(prior.concentration / prior.discount + 1, power)
    return float(np.exp(rising - log_rising(prior.concentration + 1, power * prior.discount)))


def asymptotic_clusters(prior: PitmanYor, n: float, atoms: ArrayLike = ()) -> float:
    """The leading term of the expected number of clusters (P19)."""
    masses, diffuse = split_mass(atoms)
    tables = growth_scale(prior, n) * diversity_moment(prior)
    return diffuse * tables if diffuse else float(np.count_nonzero(masses))


def asymptotic_atoms_seen(prior: PitmanYor, n: float, heavy_atoms: Callable[[float], float], index: float) -> float:
    """The same for a base measure of infinitely many atoms and nothing else (P20).

    heavy_atoms(x) counts the atoms of mass at least 1 / x, and varies regularly with this index.
    """
    if not 0 <= index < 1:
        raise GlitchclustError(f"the index must be at least 0 and below 1, not {index}")
    return math.gamma(1 - index) * diversity_moment(prior, index) * heavy_atoms(growth_scale(prior, n))


def asymptotic_clusters_of_size(prior: PitmanYor, n: float, size: int, atoms: ArrayLike = ()) -> float:
    """The leading term of the expected number of clusters with exactly this many members (P21)."""
    if size < 1:
        raise GlitchclustError(f"the size must be at least 1, not {size}")
    _, diffuse = split_mass(atoms)
    tables = growth_scale(prior, n) * diversity_moment(prior)
    singletons = prior.discount * tables if prior.discount else prior.concentration
    return diffuse * singletons * float(np.exp(log_size_weight(prior.discount, size)))


def log_size_weight(discount: float | np.ndarray, size: int | np.ndarray) -> np.ndarray:
    """Log of the number of clusters of this size for each singleton, in a large sample."""
    return log_rising(1 - discount, size - 1) - log_rising(1, size)
