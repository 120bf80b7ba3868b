"""Let examples name, merge and divide families. docs/model.md describes the steps."""

from dataclasses import dataclass

import numpy as np

from glitchclust.grouping.borders import bent, mixture_chances, views_of
from glitchclust.grouping.claims import Examples, find_claims, rehoused
from glitchclust.grouping.discover import shares
from glitchclust.grouping.known import learn_families
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points

MAX_CLASSES = 200
UNTAUGHT = -1

_BLUR = 0.1  # the power of a family's odds that is the prior of its classes, which need not end at its valleys
_IGNORANCE = 0.6  # the examples' worth of doubt that any border keeps
_UNHEARD_OF = 1e-4  # the least chance of a class, before its label is heard
_TRUST = np.linspace(0.5, 0.99, 50)  # the shares of its stated confidence that a machine may deserve


@dataclass(frozen=True)
class Taught:
    label: np.ndarray  # (n,) the class, or UNTAUGHT for a point that stays where it was
    probability: np.ndarray  # (n,) of that class
    bordering: np.ndarray  # (classes,) whether it shares a family, so that only the examples say where it ends


def teach(points: Points, likelihood: Likelihood, family: np.ndarray, examples: Examples) -> Taught:
    """`family` (n,) counts from 0 with no gap, and is negative for points in none.

    Classes are as likely to differ in the few features that are `seen` at a glance as in all the coordinates.
    """
    shape = int(family.max(initial=-1)) + 1, int(examples.label.max(initial=-1)) + 1
    label, probability, bordering = np.full(len(family), UNTAUGHT), np.zeros(len(family)), np.zeros(shape[1], bool)
    if min(shape):
        family = family.copy()
        views = views_of(points, float(np.median(points.weights)))
        odds = _odds(points, likelihood, family, examples)
        claims = find_claims(points.coordinates, family[examples.rows], examples, shape)
        family[examples.rows] = rehoused(family[examples.rows], examples, claims, odds[examples.rows])
        claims = find_claims(points.coordinates, family[examples.rows], examples, shape)
        bordering = (claims[(claims > 0).sum(axis=1) > 1] > 0).any(axis=0)
        if len(pool := np.flatnonzero(np.r_[claims.any(axis=1), False][family])):
            inside = examples.take(np.isin(examples.rows, pool))
            inside = Examples(np.searchsorted(pool, inside.rows), inside.label, inside.confidence)
            chances = _chances([view[pool] for view in views], family[pool], inside, claims, bordering, odds[pool, :-1])
            label[pool], probability[pool] = chances.argmax(axis=1), chances.max(axis=1)
    typed = examples.take(examples.typed)
    label[typed.rows], probability[typed.rows] = typed.label, 1
    return Taught(label, probability, bordering)


def _odds(points: Points, likelihood: Likelihood, family: np.ndarray, examples: Examples) -> np.ndarray:
    """The probability (n, families + 1) of each family, and of none. A lone example does not vouch for itself."""
    others = family.copy()
    others[examples.rows[np.bincount(examples.label)[examples.label] == 1]] = -1
    others = np.where(np.isin(family, others), others, family)
    chances = shares(
        points, likelihood, learn_families(points, likelihood, others), np.bincount(family[family >= 0]), 0
    )
    return np.c_[chances[:, 2:], chances[:, 0]] + 1e-300


def _chances(
    views: list[np.ndarray],
    family: np.ndarray,
    examples: Examples,
    claims: np.ndarray,
    bordering: np.ndarray,
    odds: np.ndarray,
) -> np.ndarray:
    """Of each class (n, classes), for the members of families that are claimed."""
    odds, claimed = odds / odds.sum(axis=1, keepdims=True), claims > 0
    odds[np.arange(len(family)), family] += 1  # the clustering saw more than the densities do
    odds, heard = odds / 2, examples.take(~examples.typed)
    chances = odds @ (claims / np.maximum(claims.sum(axis=1, keepdims=True), 1e-9))
    if bordering.any():
        prior = np.column_stack([(odds[:, own] ** _BLUR).max(axis=1, initial=0) for own in claimed.T])
        credible = examples.take(claimed[family[examples.rows], examples.label])
        fitted = np.mean([mixture_chances(view, family, credible, claims, prior) for view in views], axis=0)
        targets = np.eye(len(bordering))[examples.label]
        targets[~examples.typed] = _judged(fitted[heard.rows], heard)  # or the border would bend to the errors too
        drawn = bent(fitted, np.hstack(views), examples, targets)
        doubt = _IGNORANCE / (_IGNORANCE + claims.sum(axis=0)[bordering].mean())
        evenly = claimed[family] / claimed[family].sum(axis=1, keepdims=True)
        drawn = (1 - doubt) * drawn / np.maximum(drawn.sum(axis=1, keepdims=True), 1e-9) + doubt * evenly
        chances = drawn * (odds @ claimed.any(axis=1))[:, None]
    # A class that shares no family ends where its families do, but for the points that bear its label.
    judged = _judged(chances[heard.rows], heard)
    chances *= claimed[family] | bordering
    chances[heard.rows] = judged
    return chances


def _judged(chances: np.ndarray, examples: Examples) -> np.ndarray:
    """The chances (examples, classes) once each machine label is heard, trusted as far as all bear the machine out.

    A machine errs towards one likely class, so its odds of being right are not multiplied by the number of classes.
    """
    chances = (chances + _UNHEARD_OF) / (chances + _UNHEARD_OF).sum(axis=1, keepdims=True)
    places, others = (np.arange(len(chances)), examples.label), max(chances.shape[1] - 1, 1)
    agreed, stated = chances[places], examples.confidence
    fits = [np.log(trust * stated * agreed + (1 - trust * stated) * (1 - agreed) / others).sum() for trust in _TRUST]
    right = _TRUST[np.argmax(fits)] * stated
    chances[places] *= np.maximum(right / (1 - right), 1)
    return chances / chances.sum(axis=1, keepdims=True)
