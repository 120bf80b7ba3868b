"""The restaurant as the compiled moves see it: items, and tables that take or lose one item at a time.

A Normal-inverse-Wishart table keeps the packed inverse of the matrix M of (M6), so a predictive is one dot
product and a move is one rank-one update. A known-variance table keeps the mean and variance of its mu.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from glitchclust.jit import kernel
from glitchclust.mixture.data import Data
from glitchclust.mixture.likelihoods import KnownVariance, Likelihood, NormalInverseWishart

SLAB = 0  # the dish of a table that is a component of its own; atom j is dish j + 1
SPARE_TABLES = 3  # the last tables are where moves build their proposals
JOIN, LEAVE = 1.0, -1.0
_LANES = 16  # packed rows are padded to whole vector registers

_TABLE = np.dtype(
    [
        ("members", np.int64),
        ("dish", np.int64),
        ("slab_evidence", np.float64),  # log marginal likelihood of the members as one component
        ("evidence", np.float64),  # the same under the table's own dish
        ("strength", np.float64),  # kappa of (M4)
        ("log_det", np.float64),  # log |Psi| of (M4)
    ]
)


class Items(NamedTuple):
    """Data and likelihood, in the form that the kernels read."""

    points: np.ndarray  # (n, d) less the prior mean
    weights: np.ndarray  # (n,)
    dish_log_density: np.ndarray  # (n, 1 + atoms) of the item alone at a table
    constants: np.ndarray  # (n,) the item's own term of the log predictive
    prior_row: np.ndarray  # (width,) the row of an empty table
    wishart: bool  # the rest serves only the Normal-inverse-Wishart likelihood
    products: np.ndarray = np.empty((0, 0))  # (n, width) such that products[i] @ row = w y' inv(M) y
    log_gammas: np.ndarray = np.empty(0)  # (n + 1,) the predictive's ratio of gamma functions, by table size
    dof: float = 0.0
    strength: float = 0.0
    log_det: float = 0.0


class Tables(NamedTuple):
    """Room for n tables and the spare ones. A table without members is free."""

    seats: np.ndarray  # (n,) table of each item
    heads: np.ndarray  # (n + spare,) records of _TABLE
    rows: np.ndarray  # (n + spare, width)
    work: np.ndarray  # (2, d + 1)


def encode(data: Data, likelihood: Likelihood) -> Items:
    n, d = data.points.shape
    points = np.ascontiguousarray(data.points - likelihood.mean, dtype=float)
    weights = np.array(data.weights, dtype=float)
    alone = likelihood.log_prior_predictive(data.points, weights)
    common = points, weights, np.ascontiguousarray(np.column_stack([alone, data.atom_log_density]))
    if isinstance(likelihood, KnownVariance):
        row = np.concatenate([np.zeros(d), likelihood.prior_variance])
        return Items(*common, d / 2 * np.log(weights / (2 * np.pi)), row, wishart=False)
    assert isinstance(likelihood, NormalInverseWishart)
    first, second = np.tril_indices(d + 1)
    padding = (0, -len(first) % _LANES)
    inverse = np.pad(np.linalg.inv(likelihood.scale), (0, 1))
    inverse[d, d] = 1 / likelihood.mean_strength
    extended = np.column_stack([points, np.ones(n)])
    products = extended[:, first] * extended[:, second] * np.where(first == second, 1, 2) * weights[:, None]
    dof = likelihood.dof + np.arange(n + 1)
    return Items(
        *common,
        constants=d / 2 * np.log(weights / np.pi),
        prior_row=np.pad(inverse[first, second], padding),
        wishart=True,
        products=np.ascontiguousarray(np.pad(products, ((0, 0), padding))),
        log_gammas=gammaln((dof + 1) / 2) - gammaln((dof + 1 - d) / 2),
        dof=float(likelihood.dof),
        strength=float(likelihood.mean_strength),
        log_det=float(np.linalg.slogdet(likelihood.scale)[1]),
    )


def lay_tables(items: Items, seats: np.ndarray, dishes: np.ndarray) -> Tables:
    """Tables with dishes (tables,) and the items at seats (n,). Laying them afresh clears rounding errors."""
    n, d = items.points.shape
    room = n + SPARE_TABLES
    tables = Tables(seats.copy(), np.zeros(room, _TABLE), np.empty((room, len(items.prior_row))), np.ones((2, d + 1)))
    _fill(items, tables, dishes)
    return tables


@kernel
def _fill(items: Items, tables: Tables, dishes: np.ndarray) -> None:
    for t in range(len(dishes)):
        clear(items, tables, t, dishes[t])
    for i in range(len(tables.seats)):
        update(items, tables, i, tables.seats[i], JOIN)


@kernel
def clear(items: Items, tables: Tables, t: int, dish: int) -> None:
    """Make t an empty table that serves the dish."""
    head = tables.heads[t]
    head.members, head.dish, head.slab_evidence, head.evidence = 0, dish, 0.0, 0.0
    head.strength, head.log_det = items.strength, items.log_det
    for p in range(len(items.prior_row)):
        tables.rows[t, p] = items.prior_row[p]


@kernel
def copy(tables: Tables, source: int, target: int) -> None:
    tables.heads[target] = tables.heads[source]
    for p in range(tables.rows.shape[1]):
        tables.rows[target, p] = tables.rows[source, p]


@kernel
def log_predictive(items: Items, tables: Tables, i: int, t: int, sign: float) -> float:
    """Log density of item i given the other members of table t, which it is about to JOIN or LEAVE."""
    dish = tables.heads[t].dish
    if dish != SLAB:
        return items.dish_log_density[i, dish]
    if items.wishart:
        return _wishart_predictive(items, tables, i, t, sign)[0]
    return _known_predictive(items, tables, i, t, sign)


@kernel
def update(items: Items, tables: Tables, i: int, t: int, sign: float) -> None:
    """Let item i JOIN or LEAVE table t. The caller records its seat."""
    slab = _wishart_update(items, tables, i, t, sign) if items.wishart else _known_update(items, tables, i, t, sign)
    head = tables.heads[t]
    head.members += int(sign)
    head.slab_evidence += sign * slab
    head.evidence += sign * (slab if head.dish == SLAB else items.dish_log_density[i, head.dish])


@kernel
def _wishart_predictive(items: Items, tables: Tables, i: int, t: int, sign: float) -> tuple[float, float, float]:
    """The log predictive (M6), the factor by which |M| changes and the change of log |Psi|."""
    head = tables.heads[t]
    leverage = 0.0
    for p in range(tables.rows.shape[1]):
        leverage += items.products[i, p] * tables.rows[t, p]
    growth = max(1 + sign * leverage, 1e-300)  # rounding must not take a remote outlier's factor below zero
    log_strengthening = math.log(1 + sign * items.weights[i] / head.strength)
    stretch = math.log(growth) - log_strengthening
    others = head.members - (sign < 0)
    change = items.points.shape[1] * log_strengthening + (items.dof + head.members + sign) * stretch
    return items.constants[i] + items.log_gammas[others] - (head.log_det + sign * change) / 2, growth, stretch


@kernel
def _wishart_update(items: Items, tables: Tables, i: int, t: int, sign: float) -> float:
    """The Sherman-Morrison update of inv(M); returns the log predictive."""
    predictive, growth, stretch = _wishart_predictive(items, tables, i, t, sign)
    rows, work, d = tables.rows, tables.work, items.points.shape[1]
    for a in range(d):
        work[0, a] = items.points[i, a]
    p = 0
    for a in range(d + 1):
        total, own = 0.0, work[0, a]
        for b in range(a):
            total += rows[t, p + b] * work[0, b]
            work[1, b] += rows[t, p + b] * own
        work[1, a] = total + rows[t, p + a] * own
        p += a + 1
    p = 0
    for a in range(d + 1):
        step = sign * items.weights[i] / growth * work[1, a]
        for b in range(a + 1):
            rows[t, p + b] -= step * work[1, b]
        p += a + 1
    head = tables.heads[t]
    head.strength += sign * items.weights[i]
    head.log_det += stretch
    return predictive


@kernel
def _known_predictive(items: Items, tables: Tables, i: int, t: int, sign: float) -> float:
    """The log predictive (M5)."""
    rows, weight, d = tables.rows, items.weights[i], items.points.shape[1]
    distance, volume = 0.0, 1.0
    for a in range(d):
        growth = 1 + sign * weight * rows[t, d + a]
        distance += (items.points[i, a] - rows[t, a]) ** 2 / growth
        volume *= growth
    log_volume = math.log(volume)
    if not 1e-300 < volume < 1e300:  # one logarithm serves for all axes unless the product overflows
        log_volume = 0.0
        for a in range(d):
            log_volume += math.log(1 + sign * weight * rows[t, d + a])
    return items.constants[i] - (weight * distance + sign * log_volume) / 2


@kernel
def _known_update(items: Items, tables: Tables, i: int, t: int, sign: float) -> float:
    """The update of mu's mean and variance; returns the log predictive."""
    predictive = _known_predictive(items, tables, i, t, sign)
    rows, pull, d = tables.rows, sign * items.weights[i], items.points.shape[1]
    for a in range(d):
        rows[t, d + a] /= 1 + pull * rows[t, d + a]
        rows[t, a] += pull * rows[t, d + a] * (items.points[i, a] - rows[t, a])
    return predictive
