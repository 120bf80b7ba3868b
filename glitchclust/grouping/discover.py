"""From points to families: sample the mixture, group each draw's components, and take the consensus."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from glitchclust.config.sections import Config
from glitchclust.grouping.families import families_of
from glitchclust.grouping.known import Known, learn_families
from glitchclust.grouping.labels import NEW, NO_SIGNAL, as_known, as_new, is_known, known_label
from glitchclust.mixture.chains import sample
from glitchclust.mixture.estimate import contingency, minimise_vi
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points, concatenate_points
from glitchclust.mixture.posterior import Posterior

_BLOCK = 8192
_EM_STEPS = 5
_ABSENT = 0.5  # members that a known family counts as having when it has none


@dataclass(frozen=True)
class References:
    """Members of the families that are known already."""

    points: Points
    family: np.ndarray  # (n,) index from 0; negative for a point that is to be ignored
    part: np.ndarray  # (n,) parts of one family are learnt apart

    def learnt(self) -> Known:
        return learn_families(self.points, self.family, self.part)

    def extended(self, points: Points, family: np.ndarray) -> "References":
        parts = np.r_[self.part, np.zeros(len(points), int)]
        return References(concatenate_points(self.points, points), np.r_[self.family, family], parts)


def no_references(like: Points) -> References:
    return References(like.take(slice(0)), np.zeros(0, int), np.zeros(0, int))


@dataclass(frozen=True)
class Discovery:
    family: np.ndarray  # (n,) see grouping.labels
    probability: np.ndarray  # (n,) of that family, if the families are right
    posterior: Posterior
    sampled: np.ndarray  # the rows that the posterior is about


def discover(
    points: Points,
    likelihood: Likelihood,
    references: References,
    config: Config,
    progress: Callable[[int], object] | None = None,
) -> Discovery:
    """Find the families. The points' only atom is noise; the known families are added here."""
    order, most = np.random.default_rng(config.seed).permutation(len(points)), config.sampler.max_glitches
    sampled, rest, known = np.sort(order[:most]), np.sort(order[most:]), references.learnt()
    seated, older = points.take(sampled), known.families
    posterior = sample(
        replace(seated, atom_log_density=np.c_[seated.atom_log_density, known.log_density(seated)]),
        likelihood,
        config.model,
        config.sampler,
        config.seed,
        config.workers,
        partial(families_of, seated, known, config.model.valley),
        progress,
    )
    draws = posterior.summaries.reshape(-1, len(seated))
    consensus = minimise_vi(draws)

    # From here on the new families are known too.
    references = references.extended(seated, np.where(consensus >= 0, consensus + older, -1))
    known, labels = references.learnt(), as_known(consensus, older)
    sizes = np.bincount(known_label(labels[is_known(labels)]), minlength=known.families).astype(float)
    if len(familiar := np.flatnonzero(is_known(consensus))):
        # A person may have drawn their borders where no valley runs, so their densities decide among them.
        chances = _shared_out(known.log_density(seated.take(familiar))[:, :older])
        labels[familiar], sizes[:older] = known_label(chances.argmax(axis=1)), chances.sum(axis=0)
    sizes, noise_count = np.maximum(sizes, _ABSENT), int(np.sum(labels == NO_SIGNAL))
    scores = _log_odds(seated, likelihood, known, sizes, noise_count)
    scores[:, -NEW] = -np.inf
    # Chains that differ only in the known family have been overruled.
    steady = [np.maximum(each, known_label(0)) for each in (consensus, *draws)]
    agreement = np.mean([_majority(draw, steady[0]) == steady[0] for draw in steady[1:]], axis=0)

    family, probability = np.empty(len(points), int), np.empty(len(points))
    family[sampled] = labels
    probability[sampled] = softmax(scores, axis=1)[np.arange(len(labels)), -labels] * agreement
    family[rest], probability[rest] = classify(points.take(rest), likelihood, known, sizes, noise_count)
    # A family may be too rare for the sample, so whatever fits none is clustered again.
    if len(strays := np.flatnonzero(family == NEW)):
        again = discover(points.take(strays), likelihood, references, config)
        family[strays], probability[strays] = as_known(again.family, known.families), again.probability
    return Discovery(as_new(family, older), probability, posterior, sampled)


def classify(
    points: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray, noise_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest label (n,) and its probability (n,), with no sampling. NEW stands for any new family."""
    label, probability = np.empty(len(points), int), np.empty(len(points))
    for first in range(0, len(points), _BLOCK):
        rows = slice(first, first + _BLOCK)
        chances = shares(points.take(rows), likelihood, known, sizes, noise_count)
        label[rows], probability[rows] = -chances.argmax(axis=1), chances.max(axis=1)
    return label, probability


def shares(points: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray, noise_count: int) -> np.ndarray:
    """(G7): the probabilities (n, 2 + families) of a new family, noise, and each known one. Column k is label -k."""
    return softmax(_log_odds(points, likelihood, known, sizes, noise_count), axis=1)


def _log_odds(points: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray, noise_count: int) -> np.ndarray:
    # A new family may be related to a known one, or like nothing yet seen.
    anything = likelihood.log_prior_predictive(points.coordinates, points.weights)
    new = np.logaddexp(anything, known.log_outskirts(points)) - np.log(2)
    log_weights = np.log(np.r_[1 + np.sum(sizes == 1), 1 + noise_count, sizes])
    return np.c_[new, points.atom_log_density, known.log_density(points)] + log_weights


def _shared_out(log_density: np.ndarray) -> np.ndarray:
    """The probabilities (n, families) of points with these log densities, once EM has fitted the families' sizes."""
    chances = softmax(log_density, axis=1)
    for _ in range(_EM_STEPS):
        chances = softmax(log_density + np.log(chances.sum(axis=0) + _ABSENT), axis=1)
    return chances


def _majority(groups: np.ndarray, family: np.ndarray) -> np.ndarray:
    """For each point, the family that most of its group belongs to."""
    return np.unique(family)[contingency(groups, family).argmax(axis=1)][np.unique(groups, return_inverse=True)[1]]
