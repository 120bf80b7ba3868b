"""The restaurant as the compiled moves see it: points, and tables that take or lose one point at a time.

A Normal-inverse-Wishart table keeps the packed inverse of the matrix M of (M6), so a predictive is one dot
product and a move is one rank-one update. A known-variance table keeps the mean and variance of its mu.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.jit import inner, kernel
from glitchclust.mixture.likelihoods import KnownVariance, Likelihood, NormalInverseWishart
from glitchclust.mixture.points import Points

SLAB = 0  # the dish of a table that is a component of its own; atom j is dish j + 1
SPARE_TABLES = 3  # the last tables are where moves build their proposals
NOWHERE = -1  # the home of a point that sits at none of the tables in question
_FARTHEST = 1e6  # prior scales from the prior mean; rank-one updates lose the square of this in precision
_LANES = 16  # packed rows are padded to whole vector registers

_TABLE = np.dtype(
    [
        ("members", np.int64),
        ("dish", np.int64),
        ("slab_evidence", np.float64),  # log marginal likelihood of the members as one component
        ("evidence", np.float64),  # the same under the table's own dish
        ("strength", np.float64),  # kappa of (M4)
        ("log_det", np.float64),  # log |Psi| of (M4)
        # What `appraise` found for the point at hand, and `commit` applies:
        ("sign", np.int64),  # 1 if the point would join, -1 if it would leave
        ("slab_predictive", np.float64),  # its log density given the other members
        ("predictive", np.float64),  # the same under the table's own dish
        ("growth", np.float64),  # the factor by which |M| would change
        ("stretch", np.float64),  # the change of log |Psi|
    ]
)


class Encoded(NamedTuple):
    """Data and likelihood, in the form that the kernels read."""

    points: np.ndarray  # (n, d) less the prior mean
    weights: np.ndarray  # (n,)
    dish_log_density: np.ndarray  # (n, 1 + atoms) of the point alone at a table
    suits: np.ndarray  # (n, 3, classes) the chance of each class against the likeliest: its log, itself, its inverse
    constants: np.ndarray  # (n,) the point's own term of the log predictive
    prior_row: np.ndarray  # (width,) the row of an empty table
    log_gain: float  # of each table, as in `Likelihood`
    neighbours: np.ndarray  # (n, any) the points near each, which guide the moves
    wishart: bool  # the rest serves only the Normal-inverse-Wishart likelihood
    products: np.ndarray = np.empty((0, 0))  # (n, width) such that products[i] @ row = w y' inv(M) y
    log_gammas: np.ndarray = np.empty(0)  # (n + 1,) the predictive's ratio of gamma functions, by table size
    dof: float = 0.0
    strength: float = 0.0
    log_det: float = 0.0


class Tables(NamedTuple):
    """Room for n tables and the spare ones. A table without members is free."""

    seats: np.ndarray  # (n,) table of each point
    heads: np.ndarray  # (n + spare,) records of _TABLE
    rows: np.ndarray  # (n + spare, width)
    classes: np.ndarray  # (n + spare, 2, classes) the log of each one's term in (M13), and its share of their sum
    work: np.ndarray  # (d + 1,)


def encode(data: Points, likelihood: Likelihood, neighbours: np.ndarray) -> Encoded:
    """Work out once all that does not depend on the partition."""
    n, d = data.coordinates.shape
    points = np.ascontiguousarray(data.coordinates - likelihood.mean, dtype=float)
    weights = np.array(data.weights, dtype=float)
    suits = data.suits
    alone = likelihood.log_prior_predictive(data.coordinates, weights) + np.log(suits.sum(axis=1))
    dishes = np.ascontiguousarray(np.column_stack([alone, data.atom_log_density]))
    common = points, weights, dishes, np.stack([np.log(suits), suits, 1 / suits], axis=1)
    if isinstance(likelihood, KnownVariance):
        row = np.concatenate([np.zeros(d), likelihood.prior_variance])
        return Encoded(
            *common, d / 2 * np.log(weights / (2 * np.pi)), row, likelihood.log_gain, neighbours, wishart=False
        )
    assert isinstance(likelihood, NormalInverseWishart)
    first, second = np.tril_indices(d + 1)
    padding = (0, -len(first) % _LANES)
    inverse = np.pad(np.linalg.inv(likelihood.scale), (0, 1))
    inverse[d, d] = 1 / likelihood.mean_strength
    extended = np.column_stack([points, np.ones(n)])
    products = np.zeros((n, len(first) + padding[1]))
    for a in range(d + 1):
        own = products[:, a * (a + 1) // 2 :][:, : a + 1]
        np.multiply(extended[:, : a + 1], (2 * weights * extended[:, a])[:, None], out=own)
        own[:, a] /= 2
    if (weights * np.vecdot(points @ inverse[:d, :d], points) > _FARTHEST**2).any():
        raise GlitchclustError(f"a point lies more than {_FARTHEST:g} scales from the prior mean; rescale the features")
    dof = likelihood.dof + np.arange(n + 1)
    return Encoded(
        *common,
        constants=d / 2 * np.log(weights / np.pi),
        prior_row=np.pad(inverse[first, second], padding),
        log_gain=likelihood.log_gain,
        neighbours=neighbours,
        wishart=True,
        products=products,
        log_gammas=gammaln((dof + 1) / 2) - gammaln((dof + 1 - d) / 2),
        dof=float(likelihood.dof),
        strength=float(likelihood.mean_strength),
        log_det=float(np.linalg.slogdet(likelihood.scale)[1]),
    )


def lay_tables(encoded: Encoded, seats: np.ndarray, dishes: np.ndarray) -> Tables:
    """Tables with dishes (tables,) and the points at seats (n,). Laying them afresh clears rounding errors."""
    n, d = encoded.points.shape
    room = n + SPARE_TABLES
    rows = np.empty((room, len(encoded.prior_row)))
    classes = np.empty((room, 2, encoded.suits.shape[2]))
    tables = Tables(seats.copy(), np.zeros(room, _TABLE), rows, classes, np.empty(d + 1))
    _fill(encoded, tables, dishes)
    return tables


@kernel
def _fill(encoded: Encoded, tables: Tables, dishes: np.ndarray) -> None:
    for t in range(len(dishes)):
        clear(encoded, tables, t, dishes[t])
    for i in range(len(tables.seats)):
        t = tables.seats[i]
        appraise(encoded, tables, i, t, t + 1, NOWHERE)
        commit(encoded, tables, i, t)


@inner
def clear(encoded: Encoded, tables: Tables, t: int, dish: int) -> None:
    """Make t an empty table that serves the dish."""
    head = tables.heads[t]
    head.members, head.dish, head.slab_evidence, head.evidence = 0, dish, 0.0, 0.0
    head.strength, head.log_det = encoded.strength, encoded.log_det
    for p in range(len(encoded.prior_row)):
        tables.rows[t, p] = encoded.prior_row[p]
    for c in range(tables.classes.shape[2]):
        tables.classes[t, 0, c], tables.classes[t, 1, c] = 0.0, 1.0


@inner
def copy(tables: Tables, source: int, target: int) -> None:
    tables.heads[target] = tables.heads[source]
    for p in range(tables.rows.shape[1]):
        tables.rows[target, p] = tables.rows[source, p]
    for c in range(tables.classes.shape[2]):
        tables.classes[target, 0, c] = tables.classes[source, 0, c]
        tables.classes[target, 1, c] = tables.classes[source, 1, c]


@inner
def appraise(encoded: Encoded, tables: Tables, i: int, start: int, stop: int, home: int) -> None:
    """Find the log predictive of point i, which sits at `home`, at each table from `start` to before `stop`."""
    points, products, rows = encoded.points, encoded.products, tables.rows
    weight, d = encoded.weights[i], points.shape[1]
    for t in range(start, stop):
        head = tables.heads[t]
        head.sign = sign = -1 if t == home else 1
        if encoded.wishart:  # (M6)
            leverage = 0.0
            for p in range(rows.shape[1]):
                leverage += products[i, p] * rows[t, p]
            head.growth = max(1 + sign * leverage, 1e-300)  # rounding could take a remote outlier's below zero
            strengthening = math.log(1 + sign * weight / head.strength)
            head.stretch = math.log(head.growth) - strengthening
            change = d * strengthening + (encoded.dof + head.members + sign) * head.stretch
            own = encoded.log_gammas[head.members - (t == home)] - (head.log_det + sign * change) / 2
        else:  # (M5)
            distance, volume = 0.0, 1.0
            for a in range(d):
                growth = 1 + sign * weight * rows[t, d + a]
                distance += (points[i, a] - rows[t, a]) ** 2 / growth
                volume *= growth
            log_volume = math.log(volume)
            if not 1e-300 < volume < 1e300:  # one logarithm serves for all axes unless the product overflows
                log_volume = 0.0
                for a in range(d):
                    log_volume += math.log(1 + sign * weight * rows[t, d + a])
            own = -(weight * distance + sign * log_volume) / 2
        agreement = 0.0
        for c in range(tables.classes.shape[2]):  # (M13)
            agreement += tables.classes[t, 1, c] * encoded.suits[i, 1 + (t == home), c]
        own += sign * math.log(agreement)
        if t == home and head.members == 1:  # an empty table's terms are not shares, and sum to their number
            own += math.log(tables.classes.shape[2])
        head.slab_predictive = encoded.constants[i] + own + (encoded.log_gain if head.members == (t == home) else 0.0)
        head.predictive = head.slab_predictive if head.dish == SLAB else encoded.dish_log_density[i, head.dish]


@inner
def commit(encoded: Encoded, tables: Tables, i: int, t: int) -> None:
    """Let point i join or leave table t, as just appraised. The caller records its seat."""
    head, points, rows, work = tables.heads[t], encoded.points, tables.rows, tables.work
    pull, d = head.sign * encoded.weights[i], points.shape[1]
    head.members += head.sign
    head.slab_evidence += head.sign * head.slab_predictive
    head.evidence += head.sign * head.predictive
    classes, top, total = tables.classes, -np.inf, 0.0
    for c in range(classes.shape[2]):
        classes[t, 0, c] += head.sign * encoded.suits[i, 0, c]
        top = max(top, classes[t, 0, c])
    for c in range(classes.shape[2]):
        classes[t, 1, c] = math.exp(max(classes[t, 0, c] - top, -100.0))
        total += classes[t, 1, c]
    for c in range(classes.shape[2]):
        classes[t, 1, c] /= total
    if encoded.wishart:  # the Sherman-Morrison formula, with work = inv(M) y
        head.strength += pull
        head.log_det += head.stretch
        for a in range(d + 1):
            # Unsigned indices spare the check for negative ones.
            row, own = np.uint64(a * (a + 1) // 2), points[i, a] if a < d else 1.0
            total = rows[t, row + np.uint64(a)] * own
            for b in range(np.uint64(a)):
                total += rows[t, row + b] * points[i, b]
                work[b] += rows[t, row + b] * own
            work[a] = total
        for a in range(d + 1):
            row, step = np.uint64(a * (a + 1) // 2), pull / head.growth * work[a]
            for b in range(np.uint64(a + 1)):
                rows[t, row + b] -= step * work[b]
    else:
        for a in range(d):
            rows[t, d + a] /= 1 + pull * rows[t, d + a]
            rows[t, a] += pull * rows[t, d + a] * (points[i, a] - rows[t, a])
