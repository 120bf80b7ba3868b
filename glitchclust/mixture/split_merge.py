"""Sequentially allocated split-merge moves (M9).

Two anchor points are drawn. If they share a table, the second leaves for a new slab table and the other members
choose sides one by one. If not, and the second's table is a slab, it joins the first's, whatever that serves.
"""

import math

import numpy as np
from numpy.random import Generator

from glitchclust.base.jit import inner, kernel
from glitchclust.mixture.gibbs import Rules, free_table, occupancy
from glitchclust.mixture.tables import NOWHERE, SLAB, Encoded, Tables, appraise, clear, commit, copy

_MOST_CANDIDATES = 128


@kernel
def split_merge(encoded: Encoded, tables: Tables, rules: Rules, rng: Generator, proposals: int, effort: float) -> None:
    """Make the proposals. One that involves m > effort points is tried with probability effort / m.

    A split and its reverse involve the same points, so this bounds the cost and leaves the posterior alone.
    """
    seats, heads, n = tables.seats, tables.heads, len(tables.seats)
    count = occupancy(heads, n)[0]
    order, sides = np.empty(n, np.int64), np.empty(n, np.int64)
    for _ in range(proposals if n > 1 else 0):
        i, j = _anchors(encoded.points, rng)
        together = seats[i] == seats[j]
        size = heads[seats[i]].members + (0 if together else heads[seats[j]].members)
        if rng.random() * size > effort:
            continue
        _shuffle_members(seats, i, j, order, rng)
        if together:
            count += _try_split(encoded, tables, rules, order[:size], sides, count, rng)
        elif heads[seats[j]].dish == SLAB:
            count -= _try_merge(encoded, tables, rules, order[:size], sides, count, rng)


@inner
def _try_split(
    encoded: Encoded, tables: Tables, rules: Rules, order: np.ndarray, sides: np.ndarray, count: int, rng: Generator
) -> bool:
    """Propose to split the table of the points in `order`, one of `count` tables; true if it was done."""
    seats, heads = tables.seats, tables.heads
    first, left, right = seats[order[0]], len(seats), len(seats) + 1
    log_proposal = _allocate(encoded, tables, rules.discount, order, sides, -np.inf, rng)
    apart = rules.log_opening[count] + _log_score(heads, rules, left) + _log_score(heads, rules, right)
    if math.log(rng.random()) >= apart - _log_score(heads, rules, first) - log_proposal:
        return False
    second = free_table(heads)
    copy(tables, left, first)
    copy(tables, right, second)
    for place, point in enumerate(order):
        seats[point] = first if sides[place] == left else second
    return True


@inner
def _try_merge(
    encoded: Encoded, tables: Tables, rules: Rules, order: np.ndarray, sides: np.ndarray, count: int, rng: Generator
) -> bool:
    """Propose to merge the two tables of the points in `order`; true if it was done."""
    seats, heads = tables.seats, tables.heads
    first, second, whole = seats[order[0]], seats[order[1]], len(seats) + 2
    copy(tables, first, whole)
    for point in order:
        if seats[point] == second:
            appraise(encoded, tables, point, whole, whole + 1, NOWHERE)
            commit(encoded, tables, point, whole)
    apart = rules.log_opening[count - 1] + _log_score(heads, rules, first) + _log_score(heads, rules, second)
    # The reverse split must be at least this likely, so most merges are refused before any point is dealt.
    floor = math.log(rng.random()) + apart - _log_score(heads, rules, whole)
    if _allocate(encoded, tables, rules.discount, order, sides, floor, rng) <= floor:
        return False
    copy(tables, whole, first)
    heads[second].members = 0
    for point in order:
        seats[point] = first
    return True


@inner
def _anchors(points: np.ndarray, rng: Generator) -> tuple[int, int]:
    """A random point and the nearest of a log-uniform number of others: a law that ignores the partition."""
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


@inner
def _shuffle_members(seats: np.ndarray, i: int, j: int, order: np.ndarray, rng: Generator) -> None:
    """Write i, j and then the other members of their tables, in random order, to the front of `order`."""
    order[0], order[1], size = i, j, 2
    for point in range(len(seats)):
        if (seats[point] == seats[i] or seats[point] == seats[j]) and point != i and point != j:
            place = 2 + int(rng.random() * (size - 1))
            order[size] = order[place]
            order[place] = point
            size += 1


@inner
def _allocate(
    encoded: Encoded,
    tables: Tables,
    discount: float,
    order: np.ndarray,
    sides: np.ndarray,
    floor: float,
    rng: Generator,
) -> float:
    """Deal the points to two spare tables. Returns the deal's log probability; `sides` gets each point's table.

    If the anchors, order[:2], sit apart, the deal is the one that gives their present tables. It is given up once
    its log probability falls to `floor`.
    """
    seats, heads = tables.seats, tables.heads
    left, right = len(seats), len(seats) + 1
    first, second = seats[order[0]], seats[order[1]]
    clear(encoded, tables, left, heads[first].dish)
    clear(encoded, tables, right, SLAB)
    log_proposal = 0.0
    for place, point in enumerate(order):
        if log_proposal <= floor:
            break
        appraise(encoded, tables, point, left, right + 1, NOWHERE)
        side = left + place
        if place > 1:
            log_odds = math.log((heads[right].members - discount) / (heads[left].members - discount))
            log_odds += heads[right].predictive - heads[left].predictive
            likelier, rarer = (right, left) if log_odds > 0 else (left, right)
            chance = 1 / (1 + math.exp(-abs(log_odds)))
            if first == second:
                side = likelier if rng.random() < chance else rarer
            else:
                side = left if seats[point] == first else right
            log_proposal += math.log(chance) - (abs(log_odds) if side == rarer else 0.0)
        commit(encoded, tables, point, side)
        sides[place] = side
    return log_proposal


@inner
def _log_score(heads: np.ndarray, rules: Rules, t: int) -> float:
    """Table t's factor of the posterior (M3)."""
    head = heads[t]
    log_rising = math.lgamma(head.members - rules.discount) - math.lgamma(1 - rules.discount)
    return log_rising + rules.log_masses[head.dish] + head.evidence
