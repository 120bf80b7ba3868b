"""Borders between classes that no valley parts: a mixture fitted to all points, then bent towards the examples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from glitchclust.base.neighbours import distances, nearest_others
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.claims import Examples
from glitchclust.mixture.likelihoods import Components
from glitchclust.mixture.points import Points
from glitchclust.mixture.students import fit_students

_STEPS = 15
_UNLABELLED = 120.0  # for each class, the weight of all unlabelled points together: the mixture is only roughly true
_OWN_COMPONENT = 3  # examples in a further family, from which a class has a component there
_REACH = 0.5  # of an example's pull on the border, against the distance between neighbours
_STIFFNESS = 0.6  # against the pull of one example
_STRAIGHT = 100.0  # the pooling of covariances that keeps a border from bending further in each later run
_MOST_FITTED = 3000
_MOST_PULLING = 1000
_BLOCK = 4096


@dataclass(frozen=True)
class Borders:
    """Taught borders as later runs draw them, from the members on each side."""

    families: np.ndarray  # (classes,) between which they run
    precision: float
    students: list[Components]  # (classes,) in each view

    def redrawn(self, log_density: np.ndarray, points: Points) -> np.ndarray:
        """The log densities (n, families), with what these families have together shared out anew."""
        chances = [
            softmax(students.log_density(view, np.ones(len(view))) / _temperature(view), axis=1)
            for students, view in zip(self.students, _joint_and_seen(points, self.precision), strict=True)
        ]
        together = logsumexp(log_density[:, self.families], axis=1, keepdims=True)
        log_density[:, self.families] = together + np.log(np.mean(chances, axis=0) + 1e-300)
        return log_density


def learn_borders(members: Points, family: np.ndarray) -> Borders:
    families, label = np.unique(family, return_inverse=True)
    precision = float(np.median(members.weights))
    students = [
        fit_students(view, np.eye(len(families))[label], pooling=_STRAIGHT)
        for view in _joint_and_seen(members, precision)
    ]
    return Borders(families, precision, students)


def views_of(points: Points, precision: float) -> list[np.ndarray]:
    """All the coordinates, in units of the spread at this `precision`; and the features that are seen at a glance."""
    return [view for view in (points.coordinates * np.sqrt(precision), points.seen) if view.shape[1]]


def mixture_chances(
    coordinates: np.ndarray, family: np.ndarray, examples: Examples, claims: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """The probability (n, classes) of each class under Student components, with each point's own `prior` of them.

    Every example is of a class that claims its family.
    """
    homes, owners = np.nonzero(_components(claims))
    classes = np.eye(claims.shape[1])[owners]
    unlabelled = np.setdiff1d(np.arange(len(family)), examples.rows)
    examples = examples.take(_spread(examples, _MOST_FITTED))
    count = len(examples.rows)
    fitted = np.r_[examples.rows, thin(unlabelled, _MOST_FITTED)]
    points = coordinates[fitted]
    weight = np.full(len(fitted), min(1, _UNLABELLED * len(set(owners)) / len(fitted)))
    weight[:count] = examples.weight
    allowed = np.log(prior[fitted][:, owners] + 1e-300)
    allowed[:count] = np.where(examples.label[:, None] == owners, 0, -np.inf)
    shares = np.zeros(allowed.shape)
    shares[:count] = softmax(allowed[:count] + 10 * (family[examples.rows, None] == homes), axis=1)
    temperature = _temperature(points)
    students = None
    for _ in range(_STEPS):
        members = shares * weight[:, None] + 1e-9
        students = fit_students(points, members, students)
        # The examples say nothing of how common a class is, so all count alike.
        log_shares = np.log(members.sum(axis=0) / (members.sum(axis=0) @ classes)[owners])
        shares = softmax(
            students.log_density(points, np.ones(len(points))) / temperature + log_shares + allowed, axis=1
        )
    assert students is not None
    log_density = students.log_density(coordinates, np.ones(len(coordinates))) / temperature + log_shares
    return softmax(log_density + np.log(prior[:, owners] + 1e-300), axis=1) @ classes


def bent(chances: np.ndarray, coordinates: np.ndarray, examples: Examples, targets: np.ndarray) -> np.ndarray:
    """The chances (n, classes) plus a smooth fit to how the examples' `targets` differ. None is moved by itself."""
    chosen = _spread(examples, _MOST_PULLING)
    examples = examples.take(chosen)
    spacing = np.median(nearest_others(thin(coordinates, _MOST_PULLING), 1)[1])
    scaled = coordinates / (_REACH * spacing + 1e-9)
    pulling = scaled[examples.rows]
    inverse = np.linalg.inv(_kernel(pulling, pulling) + np.diag(_STIFFNESS / np.maximum(examples.weight, 1e-3)))
    surprise = targets[chosen] - chances[examples.rows]
    pulls = inverse @ surprise
    shift = np.concatenate([_kernel(scaled[at : at + _BLOCK], pulling) @ pulls for at in range(0, len(scaled), _BLOCK)])
    shift[examples.rows] = surprise - pulls / np.diag(inverse)[:, None]
    return np.maximum(chances + shift, 0)


def _joint_and_seen(points: Points, precision: float) -> list[np.ndarray]:
    views = views_of(points, precision)
    return [np.hstack(views), *views[1:]]


def _temperature(points: np.ndarray) -> float:
    """A log density is overconfident by about the root of the dimension, since no class is truly of this shape."""
    return max(np.sqrt(points.shape[1]) / 2, 1)


def _components(claims: np.ndarray) -> np.ndarray:
    """Which claims (families, classes) get a component. The odd example elsewhere is a stray from its class's own."""
    strength = claims**2 / np.maximum(claims.sum(axis=1, keepdims=True), 1e-9)
    chosen = claims >= np.maximum(_OWN_COMPONENT, claims.max(axis=1, keepdims=True) / 3)
    chosen[strength.argmax(axis=0), np.arange(claims.shape[1])] = True
    bare = np.flatnonzero(~(chosen & (claims > 0)).any(axis=1))
    chosen[bare, claims[bare].argmax(axis=1)] = True
    return chosen & (claims > 0)


def _spread(examples: Examples, most: int) -> np.ndarray:
    """About so many of the examples at most; rare classes, and those that are typed, go last."""
    groups = rows_by_label(2 * examples.label + examples.typed).values()
    turn = np.zeros(len(examples.rows))
    for own in groups:
        turn[own] = np.random.default_rng(0).permutation(len(own))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distance = distances(first, second)
    return (1 + distance) * np.exp(-distance)
