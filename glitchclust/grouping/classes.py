"""Which of some given classes each point is of, if any. The classes are atoms, and the slab is all else (N1 to N3)."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logsumexp, softmax

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.mixture.likelihoods import Components
from glitchclust.mixture.students import fit_students, leading_part

_FLOOR = 1.2  # variance that is added to a class along each axis, since its members are only a model of it
_FINE_FLOOR = 0.3  # the same where a class is weighed against the slab
_TAILS = 6.0
_HEAVY_TAILS = 3.0
_SLAB_TAILS = 1.0
_TEMPERATURE = 2.0  # the features say much the same several times over
_ROUNDS = 4
_EM_STEPS = 8
_SHIFT = 50.0  # members from which a class's mean moves half of the way to theirs
_MOST_SHIFTING = 60.0
_RUN_MEMBERS = 3.0  # imagined in each family, with the shares of the whole run
_KNOWN_OR_NOT = np.array([1.0, 1.0])  # imagined in each family, which may be new however usual the others are
_POOLING = 0.7  # the power of its family's shares that is a point's prior
_OWN_SHAPE = 13.0  # by which a family's own log density may beat that of its class, and still be of it
_OWN_SHAPE_COST = 100.0  # and in all, for a small family
_ANYTHING = -2.0  # log weight of the slab's broad part
_STRANGER = 4.0  # and its further weight, where no family can show that it is tighter than a class
_MOST_FITTED = 1500
_BLOCK = 8192


def lone_chances(points: np.ndarray, members: np.ndarray, label: np.ndarray, leading: int) -> np.ndarray:
    """(N4): as `class_chances`, but before there are families. The points (n, d) only shift and weigh the classes."""
    classes = fit_students(members, np.eye(label.max() + 1)[label], pooling=0)
    fine = _widened(classes, _FINE_FLOOR, _HEAVY_TAILS).log_density(points, np.ones(len(points)))
    known = expit((fine.max(axis=1) - _log_anything(points, members) - _STRANGER) / _TEMPERATURE)[:, None]
    some = thin(np.argsort(points[:, 0], kind="stable"), _MOST_FITTED)
    shifted = wide = _widened(classes, _FLOOR, _TAILS)
    log_shares = np.zeros(len(classes.size))
    for _ in range(_ROUNDS):
        weights = known[some] * softmax(_log_densities(shifted, points[some], leading) + log_shares, axis=1)
        shifted = _shifted(wide, points[some], weights)
        log_shares = np.log(weights.sum(axis=0) + _RUN_MEMBERS)
    return np.c_[known * softmax(_log_densities(shifted, points, leading) + log_shares, axis=1), 1 - known]


def class_chances(
    points: np.ndarray, family: np.ndarray, members: np.ndarray, label: np.ndarray, leading: int
) -> np.ndarray:
    """The probabilities (n, classes + 1) of each class and, last, of none, for points (n, d) in families (n,) from 0.

    `members` (m, d) with their `label` (m,) define the classes. The `leading` axes count twice, as in teaching.
    """
    classes = fit_students(members, np.eye(label.max() + 1)[label], pooling=0)
    rows = np.sort(thin(np.argsort(family, kind="stable"), _MOST_FITTED))
    rows = np.union1d(rows, np.unique(family, return_index=True)[1])
    some, own = points[rows], family[rows]
    slab = _log_slab(points, family, members)
    shifted = wide = _widened(classes, _FLOOR, _TAILS)
    fine = _widened(classes, _FINE_FLOOR, _HEAVY_TAILS)
    for turn in range(_ROUNDS):
        chances, shares = _with_shares(_log_densities(shifted, some, leading), own, _POOLING)
        if not turn:  # before any class has moved towards a family that is not of it
            mixes = shares
            known, known_shares = _with_shares(_known_or_not(fine, some, mixes[own], slab[rows]), own, 1, _KNOWN_OR_NOT)
        shifted = _shifted(wide, some, chances * known[:, :1])
    result = np.empty((len(points), len(classes.size) + 1))
    for first in range(0, len(points), _BLOCK):
        block = slice(first, first + _BLOCK)
        some, own = points[block], family[block]
        chances = softmax(_log_densities(shifted, some, leading) + _POOLING * np.log(shares[own]), axis=1)
        known = softmax(_known_or_not(fine, some, mixes[own], slab[block]) + np.log(known_shares[own]), axis=1)
        result[block] = np.c_[chances * known[:, :1], known[:, 1]]
    return result


def _shifted(classes: Components, points: np.ndarray, weights: np.ndarray) -> Components:
    """Part of the way towards the points (n, d), which have these weights (n, classes) in each."""
    # As in a Student's own EM, or a family of no class would drag one away by sheer distance.
    weights = weights * np.minimum((_TAILS + points.shape[1]) / (_TAILS + classes.distances(points)), 1)
    counts = weights.sum(axis=0)[:, None] + 1e-9
    pull = 1 / (1 + _SHIFT / np.minimum(counts, _MOST_SHIFTING))
    return replace(classes, mean=classes.mean + pull * (weights.T @ points / counts - classes.mean))


def _widened(components: Components, floor: float, tails: float) -> Components:
    scale = components.scale + floor * np.eye(components.mean.shape[1])
    return replace(components, scale=scale, dof=np.full(len(scale), tails))


def _log_densities(classes: Components, points: np.ndarray, leading: int) -> np.ndarray:
    ones = np.ones(len(points))
    whole = classes.log_density(points, ones) / _TEMPERATURE
    return (whole + leading_part(classes, leading).log_density(points[:, :leading], ones)) / 2


def _known_or_not(classes: Components, points: np.ndarray, mixes: np.ndarray, slab: np.ndarray) -> np.ndarray:
    """Log densities (n, 2) under the classes, in each point's family's mix, and under the slab."""
    known = logsumexp(classes.log_density(points, np.ones(len(points))) + np.log(mixes + 0.01), axis=1)
    return np.c_[known, slab] / _TEMPERATURE


def _log_anything(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    broad = fit_students(members, np.ones((len(members), 1)), pooling=0)
    broad = replace(broad, scale=broad.scale * np.eye(points.shape[1]))
    return _widened(broad, _FLOOR, _SLAB_TAILS).log_density(points, np.ones(len(points)))[:, 0] + _ANYTHING


def _log_slab(points: np.ndarray, family: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(N2): a point is like nothing at all, or its family is far tighter than any class that it lies in."""
    slab = _log_anything(points, members)
    for rows in rows_by_label(family).values():
        if len(rows) > 2:
            own = _widened(fit_students(points[rows], np.ones((len(rows), 1)), pooling=0), _FINE_FLOOR, _HEAVY_TAILS)
            density = own.log_density(points[rows], np.ones(len(rows)))[:, 0]
            slab[rows] = np.logaddexp(slab[rows], density - _OWN_SHAPE - _OWN_SHAPE_COST / len(rows))
    return slab


def _with_shares(
    log_density: np.ndarray, family: np.ndarray, power: float, imagined: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """(N3): probabilities (n, K), and each family's shares (families, K), by EM. No point vouches for itself.

    Each family has some `imagined` members (K,), by default with the shares of the whole run.
    """
    from_others: np.ndarray | float = 1.0
    counts = np.zeros((family.max() + 1, log_density.shape[1]))
    for _ in range(_EM_STEPS):
        chances = softmax(log_density + power * np.log(from_others), axis=1)
        overall = (chances.sum(axis=0) + 0.3) / (len(chances) + 0.3 * chances.shape[1])
        prior = _RUN_MEMBERS * overall if imagined is None else imagined
        counts = np.column_stack([np.bincount(family, column) for column in chances.T])
        from_others = np.maximum(counts[family] - chances, 0) + prior
    shares = counts * (1 - 1 / np.bincount(family))[:, None] + prior
    return chances, shares / shares.sum(axis=1, keepdims=True)
