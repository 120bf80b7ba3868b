"""Sequentially allocated split-merge moves (M9).

Two anchor items are drawn. If they share a table, the second leaves for a new slab table and the other members
choose sides one by one. If not, and the second's table is a slab, it joins the first's, whatever that serves.
"""

import math

import numpy as np

from glitchclust.jit import kernel
from glitchclust.mixture.gibbs import Rules, free_table, occupancy
from glitchclust.mixture.tables import NOWHERE, SLAB, Items, Tables, appraise, clear, commit, copy

_MOST_CANDIDATES = 128


@kernel
def split_merge(
    items: Items, tables: Tables, rules: Rules, rng: np.random.Generator, proposals: int, effort: float
) -> None:
    """Make the proposals. One that involves m > effort items is tried with probability effort / m.

    A split and its reverse involve the same items, so this bounds the cost and leaves the posterior alone.
    """
    seats, heads, n = tables.seats, tables.heads, len(tables.seats)
    left, right, whole = n, n + 1, n + 2
    count = occupancy(heads, n)[0]
    order, sides = np.empty(n, np.int64), np.empty(n, np.int64)
    for _ in range(proposals if n > 1 else 0):
        i, j = _anchors(items.points, rng)
        first, second = seats[i], seats[j]
        splitting = first == second
        size = heads[first].members + (0 if splitting else heads[second].members)
        if rng.random() * size > effort or not (splitting or heads[second].dish == SLAB):
            continue
        _shuffle_members(seats, i, j, order, rng)
        threshold = math.log(rng.random())
        if splitting:
            gain = rules.log_opening[count] - _log_score(heads, rules, first)
        else:
            copy(tables, first, whole)
            for item in order[:size]:
                if seats[item] == second:
                    appraise(items, tables, item, whole, whole + 1, NOWHERE)
                    commit(items, tables, item, whole)
            gain = _log_score(heads, rules, whole) - rules.log_opening[count - 1]
            gain -= _log_score(heads, rules, first) + _log_score(heads, rules, second)
        # A merge needs a reverse proposal at least this likely, so most are refused without allocating.
        floor = -np.inf if splitting else threshold - gain
        log_proposal = _allocate(items, tables, rules.discount, order[:size], sides, floor, rng)
        if not splitting and log_proposal > floor:
            copy(tables, whole, first)
            heads[second].members = 0
            for item in order[:size]:
                seats[item] = first
            count -= 1
        elif (
            splitting
            and threshold < gain + _log_score(heads, rules, left) + _log_score(heads, rules, right) - log_proposal
        ):
            second = free_table(heads)
            copy(tables, left, first)
            copy(tables, right, second)
            for item in order[:size]:
                seats[item] = first if sides[item] == left else second
            count += 1


@kernel
def _anchors(points: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """A random item and the nearest of a log-uniform number of others: a law that ignores the partition."""
    n, d = points.shape
    i = int(rng.random() * n)
    nearest, shortest = i, np.inf
    for _ in range(int(min(n, _MOST_CANDIDATES) ** rng.random())):
        j = (i + 1 + int(rng.random() * (n - 1))) % n
        distance = 0.0
        for a in range(d):
            distance += (points[i, a] - points[j, a]) ** 2
        if distance <= shortest:
            nearest, shortest = j, distance
    return (i, nearest) if rng.random() < 0.5 else (nearest, i)


@kernel
def _shuffle_members(seats: np.ndarray, i: int, j: int, order: np.ndarray, rng: np.random.Generator) -> None:
    """Write i, j and then the other members of their tables, in random order, to the front of `order`."""
    order[0], order[1], size = i, j, 2
    for item in range(len(seats)):
        if (seats[item] == seats[i] or seats[item] == seats[j]) and item != i and item != j:
            place = 2 + int(rng.random() * (size - 1))
            order[size] = order[place]
            order[place] = item
            size += 1


@kernel
def _allocate(
    items: Items,
    tables: Tables,
    discount: float,
    order: np.ndarray,
    sides: np.ndarray,
    floor: float,
    rng: np.random.Generator,
) -> float:
    """Deal the items to the two spare tables and return the log probability of the deal, or stop below `floor`.

    If the anchors, order[:2], sit apart, the deal is the one that gives their present tables.
    """
    seats, heads = tables.seats, tables.heads
    left, right = len(seats), len(seats) + 1
    first, second = seats[order[0]], seats[order[1]]
    clear(items, tables, left, heads[first].dish)
    clear(items, tables, right, SLAB)
    log_proposal = 0.0
    for place, item in enumerate(order):
        if log_proposal <= floor:
            break
        appraise(items, tables, item, left, right + 1, NOWHERE)
        side = left + place
        if place > 1:
            log_odds = math.log((heads[right].members - discount) / (heads[left].members - discount))
            log_odds += heads[right].predictive - heads[left].predictive
            likelier, rarer = (right, left) if log_odds > 0 else (left, right)
            chance = 1 / (1 + math.exp(-abs(log_odds)))
            if first == second:
                side = likelier if rng.random() < chance else rarer
            else:
                side = left if seats[item] == first else right
            log_proposal += math.log(chance) - (abs(log_odds) if side == rarer else 0.0)
        commit(items, tables, item, side)
        sides[item] = side
    return log_proposal


@kernel
def _log_score(heads: np.ndarray, rules: Rules, t: int) -> float:
    """Table t's factor of the posterior (M3)."""
    head = heads[t]
    log_rising = math.lgamma(head.members - rules.discount) - math.lgamma(1 - rules.discount)
    return log_rising + rules.log_masses[head.dish] + head.evidence
