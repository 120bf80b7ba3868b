"""Clustering laws by brute force, from their definitions and with none of the package's formulas."""

import itertools
import math
from collections import Counter, defaultdict
from functools import cache

from glitchclust.partitions import MixtureOfFiniteMixtures, PitmanYor

PRIORS = [
    PitmanYor(concentration=1.7, discount=0),
    PitmanYor(concentration=2, discount=0.3),
    PitmanYor(concentration=-0.4, discount=0.75),
    PitmanYor(concentration=0, discount=0.5),
    PitmanYor(concentration=2.1, discount=-0.7),
    PitmanYor(concentration=1, discount=-1),
    MixtureOfFiniteMixtures(tail=0.3),
]


def canonical(labels):
    """Labels renumbered in order of appearance."""
    order = {}
    return tuple(order.setdefault(label, len(order)) for label in labels)


def sizes_of(labels):
    return list(Counter(labels).values())


def seating_weights(prior, sizes):
    """Each table's weight, then a new one's, in the restaurants of Pitman and of Gnedin."""
    n, k = sum(sizes), len(sizes)
    if isinstance(prior, MixtureOfFiniteMixtures):
        return [(size + 1) * (n - k + prior.tail) for size in sizes] + [k * (k - prior.tail)]
    return [size - prior.discount for size in sizes] + [max(round(prior.concentration + k * prior.discount, 14), 0)]


@cache
def table_law(prior, n):
    """The probability of every partition of n items, by following every way of seating them."""
    if n == 1:
        return {(0,): 1.0}
    law = {}
    for labels, chance in table_law(prior, n - 1).items():
        weights = seating_weights(prior, sizes_of(labels))
        law.update({(*labels, table): chance * weight / sum(weights) for table, weight in enumerate(weights)})
    return law


@cache
def menu_law(tables, atoms):
    """The probability of every way to serve the tables: an atom's index, or a negative dish of its own."""
    masses = [*atoms, max(1 - math.fsum(atoms), 0)]
    return {
        tuple(pick if pick < len(atoms) else -1 - table for table, pick in enumerate(picks)): math.prod(
            masses[pick] for pick in picks
        )
        for picks in itertools.product(range(len(masses)), repeat=tables)
    }


@cache
def tie_law(tables, atoms):
    law = defaultdict(float)
    for menu, chance in menu_law(tables, atoms).items():
        law[canonical(menu)] += chance
    return law


def dish_law(tables, atoms):
    """The law of the partition by dish, from a law of the partition by table."""
    law = dict.fromkeys(tables, 0.0)
    for labels, chance in tables.items():
        for ties, tied in tie_law(max(labels) + 1, atoms).items():
            law[tuple(ties[table] for table in labels)] += chance * tied
    return law
