"""The two Gibbs moves: a seat for each point, and a dish for each table."""

import math
from typing import NamedTuple

import numpy as np

from glitchclust.base.jit import inner, kernel
from glitchclust.mixture.tables import NOWHERE, SLAB, Encoded, Tables, appraise, clear, commit

_ANYWHERE = 0.05  # the chance that a point chooses among all the tables
_NEGLIGIBLE = -37.0  # a weight this far (in log) below the largest is lost to rounding in their sum


class Rules(NamedTuple):
    """The prior (M3), with its hyperparameters held still."""

    discount: float
    log_opening: np.ndarray  # (n,) log V(n, k + 1) / V(n, k), the weight of a new table beside k others
    log_masses: np.ndarray  # (1 + atoms,) of the dishes


@kernel
def reseat(encoded: Encoded, tables: Tables, rules: Rules, rng: np.random.Generator) -> None:
    """Draw each point's table given all the others, by (M7).

    Mostly a point chooses only among the atoms' tables and those of its neighbours, and stays if its own is not one of
    them. Those tables do not depend on its seat, so the posterior is the same.
    """
    seats, heads = tables.seats, tables.heads
    n, dishes = encoded.dish_log_density.shape
    count, span = occupancy(heads, n)
    log_weights, log_sizes = np.empty(n + dishes), np.empty(n + 1)
    for size in range(1, n + 1):
        log_sizes[size] = math.log(size - rules.discount)
    offered = np.empty(n, np.int64)  # to which point each table was last offered by a neighbour
    for t in range(n):
        offered[t] = NOWHERE
    for i in range(n):
        home = seats[i]
        alone = heads[home].members == 1
        anywhere = rng.random() < _ANYWHERE
        for column in range(encoded.neighbours.shape[1]):
            offered[seats[encoded.neighbours[i, column]]] = i
        if not (anywhere or alone or offered[home] == i or heads[home].dish != SLAB):
            continue
        for dish in range(dishes):
            log_weights[dish] = rules.log_opening[count - alone] + rules.log_masses[dish]
            log_weights[dish] += encoded.dish_log_density[i, dish]
        for t in range(span):
            others = heads[t].members - (t == home)
            if others and heads[t].dish != SLAB:
                log_weights[dishes + t] = log_sizes[others] + encoded.dish_log_density[i, heads[t].dish]
            elif others and (anywhere or offered[t] == i):
                appraise(encoded, tables, i, t, t + 1, home)
                log_weights[dishes + t] = log_sizes[others] + heads[t].predictive
            else:
                log_weights[dishes + t] = -np.inf
        choice = _choose(log_weights, dishes + span, rng.random())
        target = choice - dishes
        if target == home:
            continue
        if alone:
            heads[home].members = 0
            count -= 1
        else:
            appraise(encoded, tables, i, home, home + 1, home)
            commit(encoded, tables, i, home)
        if target < 0:
            target = free_table(heads)
            clear(encoded, tables, target, choice)
            count += 1
            span = max(span, target + 1)
        appraise(encoded, tables, i, target, target + 1, NOWHERE)
        commit(encoded, tables, i, target)
        seats[i] = target


@kernel
def serve(encoded: Encoded, tables: Tables, rules: Rules, rng: np.random.Generator) -> None:
    """Draw each table's dish given its members, by (M8)."""
    n, dishes = encoded.dish_log_density.shape
    span = occupancy(tables.heads, n)[1]
    evidence, log_weights = np.zeros((span, dishes)), np.empty(dishes)
    for i in range(n):
        t = tables.seats[i]
        for dish in range(dishes):
            evidence[t, dish] += encoded.dish_log_density[i, dish]
    for t in range(span):
        head = tables.heads[t]
        if head.members:
            evidence[t, SLAB] = head.slab_evidence
            for dish in range(dishes):
                log_weights[dish] = rules.log_masses[dish] + evidence[t, dish]
            head.dish = _choose(log_weights, dishes, rng.random())
            head.evidence = evidence[t, head.dish]


@inner
def occupancy(heads: np.ndarray, n: int) -> tuple[int, int]:
    """The number of tables in use, and one past the last of them."""
    count = span = 0
    for t in range(n):
        if heads[t].members:
            count, span = count + 1, t + 1
    return count, span


@inner
def free_table(heads: np.ndarray) -> int:
    t = 0
    while heads[t].members:
        t += 1
    return t


@inner
def _choose(log_weights: np.ndarray, options: int, uniform: float) -> int:
    """An index below `options`, drawn by its weight. Overwrites the log weights with running sums."""
    top = -np.inf
    for k in range(options):
        top = max(top, log_weights[k])
    total = 0.0
    for k in range(options):
        if log_weights[k] - top > _NEGLIGIBLE:
            total += math.exp(log_weights[k] - top)
        log_weights[k] = total
    for k in range(options - 1):
        if uniform * total < log_weights[k]:
            return k
    return options - 1
