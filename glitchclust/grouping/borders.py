"""Borders between classes that no valley parts: a mixture fitted to all points, then bent towards the examples."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import softmax

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.claims import Examples

_STEPS = 30
_UNLABELLED = 120.0  # for each class, the weight of all unlabelled points together: the mixture is only roughly true
_TAILS = 7.0
_POOLED = 3.0  # imagined members of each component, with the scatter that all have in common
_FLOOR = 0.4  # the least variance along any axis
_OWN_COMPONENT = 3  # examples in a further family, from which a class has a component there
_TELLING = 4.0  # the squared difference between two classes' examples that noise alone may give in a detail
_REACH = 4.0  # of an example's pull on the border
_STIFFNESS = 0.6  # against the pull of one example
_DETAIL = 0.5  # what a detail counts for in that reach
_MOST_FITTED, _MOST_PULLING, _BLOCK = 3000, 1000, 4096


@dataclass(frozen=True)
class View:
    """Points in units of their noise."""

    main: np.ndarray  # (n, d) the axes along which classes are expected to differ
    details: np.ndarray  # (n, any) further axes, which count where the examples differ in them

    def take(self, rows: np.ndarray) -> "View":
        return View(self.main[rows], self.details[rows])

    @property
    def whole(self) -> np.ndarray:
        return np.c_[self.main, _DETAIL * self.details]


def mixture_chances(
    view: View, family: np.ndarray, examples: Examples, claims: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """The probability (n, classes) of each class under Student components, with each point's own `prior` of them.

    Every example is of a class that claims its family.
    """
    coordinates = np.c_[view.main, view.details[:, _telling(view, family, examples)]]
    homes, owners = np.nonzero(_components(claims))
    unlabelled = np.setdiff1d(np.arange(len(family)), examples.rows)
    examples = examples.take(_spread(examples, _MOST_FITTED))
    fitted, count = np.r_[examples.rows, thin(unlabelled, _MOST_FITTED)], len(examples.rows)
    points, classes = coordinates[fitted], np.eye(claims.shape[1])[owners]
    weight = np.full(len(fitted), min(1, _UNLABELLED * len(set(owners)) / len(fitted)))
    weight[:count] = examples.weight
    allowed = np.log(prior[fitted][:, owners] + 1e-300)
    allowed[:count] = np.where(examples.label[:, None] == owners, 0, -np.inf)
    shares = np.zeros(allowed.shape)
    shares[:count] = softmax(allowed[:count] + 10 * (family[examples.rows, None] == homes), axis=1)
    residuals = np.concatenate([points[own] - points[own].mean(0) for own in rows_by_label(family[fitted]).values()])
    usual, pulls = residuals.T @ residuals / len(residuals), np.ones(shares.shape)
    for _ in range(_STEPS):
        members = shares * weight[:, None] + 1e-9
        means, scales = _moments(points, members, pulls, usual)
        # The examples say nothing of how common a class is, so all count alike.
        log_shares = np.log(members.sum(axis=0) / (members.sum(axis=0) @ classes)[owners])
        log_density, pulls = _student(points, means, scales)
        shares = softmax(log_density + log_shares + allowed, axis=1)
    log_density = _student(coordinates, means, scales)[0] + log_shares
    return softmax(log_density + np.log(prior[:, owners] + 1e-300), axis=1) @ classes


def bent(chances: np.ndarray, view: View, examples: Examples, targets: np.ndarray) -> np.ndarray:
    """The chances (n, classes) plus a smooth fit to how the examples' `targets` differ. None is moved by itself."""
    chosen, whole = _spread(examples, _MOST_PULLING), view.whole
    examples = examples.take(chosen)
    pulling = whole[examples.rows]
    inverse = np.linalg.inv(_kernel(pulling, pulling) + np.diag(_STIFFNESS / np.maximum(examples.weight, 1e-3)))
    surprise = targets[chosen] - chances[examples.rows]
    pulls = inverse @ surprise
    shift = np.concatenate([_kernel(whole[at : at + _BLOCK], pulling) @ pulls for at in range(0, len(whole), _BLOCK)])
    shift[examples.rows] = surprise - pulls / np.diag(inverse)[:, None]
    return np.maximum(chances + shift, 0)


def _components(claims: np.ndarray) -> np.ndarray:
    """Which claims (families, classes) get a component. The odd example elsewhere is a stray from its class's own."""
    strength = claims**2 / np.maximum(claims.sum(axis=1, keepdims=True), 1e-9)
    chosen = claims >= np.maximum(_OWN_COMPONENT, claims.max(axis=1, keepdims=True) / 3)
    chosen[strength.argmax(axis=0), np.arange(claims.shape[1])] = True
    bare = np.flatnonzero(~(chosen & (claims > 0)).any(axis=1))
    chosen[bare, claims[bare].argmax(axis=1)] = True
    return chosen & (claims > 0)


def _telling(view: View, family: np.ndarray, examples: Examples) -> np.ndarray:
    """The details in which two classes of one family differ about as much as along the main axes."""
    telling = np.zeros(view.details.shape[1], bool)
    for own in rows_by_label(family[examples.rows]).values():
        groups = [view.take(examples.rows[own[one]]) for one in rows_by_label(examples.label[own]).values()]
        centres = [(np.median(one.main, axis=0), np.median(one.details, axis=0)) for one in groups]
        for (main, details), (other_main, other_details) in combinations(centres, 2):
            telling |= (details - other_details) ** 2 > np.sum((main - other_main) ** 2) / 2 + _TELLING
    return telling


def _spread(examples: Examples, most: int) -> np.ndarray:
    """About so many of the examples at most; rare classes, and those that are typed, go last."""
    groups = rows_by_label(2 * examples.label + examples.typed).values()
    turn = np.zeros(len(examples.rows))
    for own in groups:
        turn[own] = np.random.default_rng(0).permutation(len(own))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _moments(points: np.ndarray, members: np.ndarray, pulls: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, ...]:
    """Means (k, d) and scale matrices (k, d, d), from the shares (n, k) of the points and their Student weights."""
    weights, sizes = (members * pulls).T, members.sum(axis=0)
    means = weights @ points / weights.sum(axis=1, keepdims=True)
    scatter = np.array([((points - mean).T * own) @ (points - mean) for mean, own in zip(means, weights, strict=True)])
    pooled = (scatter.sum(axis=0) + _POOLED * usual) / (sizes.sum() + _POOLED)
    return means, (scatter + _POOLED * pooled) / (sizes + _POOLED)[:, None, None] + _FLOOR * np.eye(points.shape[1])


def _student(points: np.ndarray, means: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log densities (n, k) but for a constant, and the weight (n, k) that each point has in each fit."""
    whiteners, power = np.linalg.inv(np.linalg.cholesky(scales)), _TAILS + points.shape[1]
    white = ((points - mean) @ whitener.T for mean, whitener in zip(means, whiteners, strict=True))
    distance = np.array([np.einsum("nd,nd->n", one, one) for one in white]).T
    return -(power * np.log1p(distance / _TAILS) + np.linalg.slogdet(scales)[1]) / 2, power / (_TAILS + distance)


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist  # slow to import, and most runs do without

    distance = cdist(first, second) / _REACH
    return (1 + distance) * np.exp(-distance)
