"""Random partitions and random weights. Equation numbers are those of docs/partitions.md."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions.priors import MAX_ITEMS, GibbsPrior, PitmanYor, check_count, split_mass, whole_numbers

MAX_GAMMA_CONCENTRATION = 100_000

_E_FOLDS = 45  # jumps this much smaller than the first are lost in the rounding of the total


def draw_crp(prior: GibbsPrior, n: int, rng: Generator) -> np.ndarray:
    """Tables (n,) numbered in order of appearance, by the Chinese restaurant process (P5)."""
    check_count(n, "the number of items", 0, MAX_ITEMS)
    tables: list[int] = []
    joiners: list[int] = []  # the tables of those who did not found one
    for seated, (founding, where) in enumerate(rng.random((n, 2)).tolist()):
        count = seated - len(joiners)
        if founding < prior.new_cluster_probability(seated, count):
            tables.append(count)
            continue
        # A table weighs 1 for each joiner and 1 - discount for its founder, so no search is needed.
        beyond = where * (seated - count * prior.discount) - len(joiners)
        table = joiners[int(-beyond) % len(joiners)] if beyond < 0 else int(beyond / (1 - prior.discount)) % count
        tables.append(table)
        joiners.append(table)
    return np.array(tables, dtype=np.int64)


def draw_sticks(prior: PitmanYor, count: int, rng: Generator) -> np.ndarray:
    """The first weights (count,) of a stick-breaking (P9); fewer if the prior has fewer components."""
    check_count(count, "the number of sticks", 1, MAX_ITEMS)
    index = np.arange(1, min(count, prior.components) + 1)
    fractions, broken = np.ones(len(index)), index < prior.components  # a last component takes all that is left
    fractions[broken] = rng.beta(1 - prior.discount, prior.concentration + prior.discount * index[broken])
    return fractions * np.cumprod(np.r_[1, 1 - fractions[:-1]])


def draw_gamma_process(concentration: float, rng: Generator) -> tuple[np.ndarray, float]:
    """The gamma process's jumps (P10) over their total, largest first, which are Dirichlet-process weights.

    The total comes second.
    """
    if not 0 < concentration <= MAX_GAMMA_CONCENTRATION:
        raise GlitchclustError(f"the concentration must be above 0 and at most {MAX_GAMMA_CONCENTRATION:,}")
    # Arrivals are counted from the first, whose own factor can underflow.
    arrivals = np.r_[0, rng.uniform(0, _E_FOLDS, rng.poisson(_E_FOLDS * concentration))]
    jumps = np.sort(np.exp(-arrivals) * rng.exponential(size=len(arrivals)))[::-1]
    return jumps / jumps.sum(), float(jumps.sum() * np.exp(-rng.exponential(1 / concentration)))


def draw_labels(weights: ArrayLike, n: int, rng: Generator) -> np.ndarray:
    """Independent picks (n,) among weights. The mass that they leave is diffuse: each pick of it is a new label."""
    check_count(n, "the number of items", 0, MAX_ITEMS)
    masses, diffuse = split_mass(weights)
    labels = rng.choice(len(masses) + 1, n, p=np.append(masses, diffuse))
    fresh = labels == len(masses)
    labels[fresh] += np.arange(fresh.sum())
    return labels


def draw_dishes(tables: ArrayLike, atoms: ArrayLike, rng: Generator) -> np.ndarray:
    """Each item's dish (n,), one draw for each table (P11). Dishes below len(atoms) are the atoms."""
    distinct, seats = np.unique(whole_numbers(tables, "tables", 0), return_inverse=True)
    return draw_labels(atoms, len(distinct), rng)[seats]
