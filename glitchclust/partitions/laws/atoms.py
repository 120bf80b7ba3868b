"""Partitions when the base measure has atoms, after Bassetti and Ladelli: tables that share a dish merge.

Equation numbers are those of docs/partitions.md.
"""

from collections.abc import Iterator
from itertools import chain, product
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax, xlogy

from glitchclust.base.errors import GlitchclustError
from glitchclust.partitions.laws.counts import log_stirling
from glitchclust.partitions.laws.matching import sum_matchings
from glitchclust.partitions.priors import (
    GibbsPrior,
    PitmanYor,
    check_count,
    log_partition_count,
    log_rising,
    split_mass,
    whole_numbers,
)

MAX_WORK = 10**9  # see _check_work
MAX_ENUMERATED_ITEMS = 20
MAX_EVENTS = 12


class PartitionLaw(Protocol):
    def log_eppf(self, sizes: ArrayLike) -> float: ...


def log_tie_probability(tables: ArrayLike, atoms: ArrayLike) -> float:
    """Log chance that draws from the base measure agree within given groups, of these sizes, and only there (P13)."""
    tables = whole_numbers(tables, "tables", 1)
    masses, diffuse = split_mass(atoms)
    _check_work(np.ones_like(tables), len(masses))
    pairs = [list(xlogy(count, masses)[:, None]) for count in tables]
    return float(sum_matchings(pairs, np.where(tables == 1, xlogy(1, diffuse), -np.inf))[0])


def merged_log_eppf(prior: PartitionLaw, sizes: ArrayLike, atoms: ArrayLike) -> float:
    """Log probability of one partition by dish. `atoms` lists the atoms' masses, and the rest is diffuse.

    A Gibbs-type prior takes (P15); any other object with a `log_eppf` takes (P14), by enumeration.
    """
    sizes = np.sort(whole_numbers(sizes, "sizes", 1))
    masses, diffuse = split_mass(atoms)
    masses = masses[masses > 0]
    if not (len(masses) and len(sizes)):
        return prior.log_eppf(sizes)
    if not isinstance(prior, GibbsPrior):
        return _merged_by_enumeration(prior, sizes.tolist(), masses)
    pairs = _atom_polynomials(prior, sizes, masses)
    by_extra_tables = sum_matchings(pairs, xlogy(1, diffuse) + prior.log_cluster_weights(sizes))
    tables = len(sizes) + np.arange(len(by_extra_tables))
    return float(logsumexp(by_extra_tables + prior.log_v(int(sizes.sum()), tables)))


def spike_and_slab_log_eppf(prior: PartitionLaw, sizes: ArrayLike, mass: float) -> float:
    """The case of one atom (P16), where it is not known which cluster, if any, is the spike."""
    return merged_log_eppf(prior, sizes, [mass])


def spike_and_slab_predictive(prior: GibbsPrior, sizes: ArrayLike, spike_count: int, mass: float) -> np.ndarray:
    """The chance (k + 2,) that the next item joins each slab cluster, a new one or, last, the spike (P17)."""
    sizes = whole_numbers(sizes, "sizes", 1)
    _, slab = split_mass([mass])
    stirling = log_stirling(spike_count, prior.discount)
    n, spike_tables = int(sizes.sum()) + spike_count, np.arange(len(stirling))
    tables = len(sizes) + spike_tables
    log_joint = xlogy(len(sizes), slab) + xlogy(spike_tables, mass) + stirling + prior.log_v(n, tables)
    if log_joint.max() == -np.inf:
        raise GlitchclustError(f"{prior} with a spike of mass {mass} cannot give these clusters")
    posterior = softmax(log_joint)
    new_table = np.array([prior.new_cluster_probability(n, count) for count in tables.tolist()])
    per_weight = posterior * (1 - new_table) / ((n - tables * prior.discount) if n else 1)
    spike = mass * posterior @ new_table + per_weight @ (spike_count - spike_tables * prior.discount)
    return np.r_[per_weight.sum() * (sizes - prior.discount), slab * posterior @ new_table, spike]


def log_joint_probability(prior: GibbsPrior, events: ArrayLike, masses: ArrayLike) -> float:
    """Log chance that each item's dish lies in its own set (P12).

    The space is cut into cells with the base measure's `masses` (cells,); events[i, c] says whether the set of
    item i holds cell c.
    """
    masses, _ = split_mass(masses)
    events = np.asarray(events, dtype=bool)
    if events.ndim != 2 or events.shape[1] != len(masses):
        raise GlitchclustError("events must have a row for each item and a column for each mass")
    n = len(events)
    check_count(n, "the number of events", 1, MAX_EVENTS)
    subsets = np.arange(2**n)  # of the items, as bit masks
    by_tables = np.full((2**n, n + 1), -np.inf)
    by_tables[0, 0] = 0
    as_one_table = np.empty(2**n)
    for subset in subsets[1:]:
        members = events[subset >> np.arange(n) & 1 == 1]
        as_one_table[subset] = prior.log_cluster_weights(len(members)) + xlogy(1, masses @ members.all(axis=0))
        first_tables = subsets[(subsets & ~subset == 0) & (subsets & subset & -subset > 0)]
        terms = as_one_table[first_tables, None] + by_tables[subset - first_tables, :-1]
        by_tables[subset, 1:] = np.logaddexp.reduce(terms)
    return float(logsumexp(by_tables[-1] + prior.log_v(n, np.arange(n + 1))))


def _atom_polynomials(prior: GibbsPrior, sizes: np.ndarray, masses: np.ndarray) -> list[list[np.ndarray]]:
    """For each cluster and atom, log(mass ** m * S(size, m)) for m = 1, 2, ... tables."""
    if isinstance(prior, PitmanYor) and prior.discount == 0:
        # Every further table multiplies V by the concentration, so the sum over m is done here, in closed form.
        _check_work(np.ones_like(sizes), len(masses))
        sums = np.log(masses) + log_rising(prior.concentration * masses + 1, sizes[:, None] - 1)
        return [list(row) for row in sums[..., None]]
    _check_work(sizes, len(masses))
    by_size = {
        size: list(log_stirling(size, prior.discount)[1:] + np.outer(np.log(masses), np.arange(1, size + 1)))
        for size in np.unique(sizes)[::-1].tolist()  # largest first, so that a refusal comes at once
    }
    return [by_size[size] for size in sizes.tolist()]


def _check_work(lengths: np.ndarray, atoms: int) -> None:
    """Refuse a sum over matchings, with a polynomial of each of these ascending lengths, that would take long."""
    matched = min(len(lengths), atoms)
    partial_product = int(lengths[::-1][: max(matched - 1, 0)].sum())
    # The constants are the interpreter's overhead, in operations on one coefficient.
    products = 2**matched // 2 * atoms * (partial_product + 150) * int((lengths + 4).sum())
    stirling = sum(length**2 for length in np.unique(lengths).tolist()) // 10
    if products + stirling > MAX_WORK:
        raise GlitchclustError(
            f"the exact law of {len(lengths):,} clusters of these sizes with {atoms:,} atoms "
            f"needs more than the limit of {MAX_WORK:,} steps"
        )


def _merged_by_enumeration(law: PartitionLaw, sizes: list[int], masses: np.ndarray) -> float:
    check_count(sum(sizes), "the number of items, for a law that is not of Gibbs type,", 0, MAX_ENUMERATED_ITEMS)
    ties: dict[tuple[int, ...], float] = {}
    terms = []
    for splits in product(*(_integer_partitions(size, size) for size in sizes)):
        tables = tuple(sorted(map(len, splits)))
        if tables not in ties:
            ties[tables] = log_tie_probability(tables, masses)
        terms.append(ties[tables] + sum(map(log_partition_count, splits)) + law.log_eppf(list(chain(*splits))))
    return float(logsumexp(terms))


def _integer_partitions(n: int, largest: int) -> Iterator[tuple[int, ...]]:
    if n == 0:
        yield ()
    for first in range(1, min(n, largest) + 1):
        yield from ((first, *rest) for rest in _integer_partitions(n - first, first))
