"""From points to families: sample the mixture, join each draw's components, and take the consensus."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from glitchclust.config.sections import Config
from glitchclust.grouping.joining import Joiner
from glitchclust.grouping.known import Known, learn_families
from glitchclust.grouping.points import Dimmed, Points, concatenate_points
from glitchclust.mixture.chains import sample
from glitchclust.mixture.data import Data
from glitchclust.mixture.estimate import adjusted_rand_index, minimise_vi
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.posterior import Posterior

NO_SIGNAL = -1  # the family of a false trigger
NO_FAMILY = -2  # of a point that fits no family
_PREDICTIVE_DRAWS = 4
_ESTABLISHED = 5  # members in the sample, for a family to stand without a second look
_BLOCK = 8192


@dataclass(frozen=True)
class Discovery:
    family: np.ndarray  # (n,) the known families by their index, then the new ones; or NO_SIGNAL
    probability: np.ndarray  # (n,) of that family
    component: np.ndarray  # (n,) in the draw nearest to the consensus; arbitrary numbers
    posterior: Posterior
    sampled: np.ndarray  # the rows that the posterior is about


def discover(
    data: Points,
    likelihood: Likelihood,
    references: Points,
    reference_families: np.ndarray,
    config: Config,
    dim: Callable[[np.ndarray], Dimmed] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Discovery:
    """Find the families in `data`. The references are members of the families known already, numbered from 0.

    `dim` makes fainter copies among the rows that it is given.
    """
    known = learn_families(likelihood, references, reference_families)
    sampled = np.sort(np.random.default_rng(config.seed).permutation(len(data))[: config.sampler.max_glitches])
    seated = data.take(sampled)
    joiner = Joiner(seated, likelihood, known, config.model.valley, dim(sampled) if dim else None)
    settings = config.model, config.sampler, config.seed, config.workers
    posterior = sample(_with_atoms(seated, known), likelihood, *settings, joiner.families, progress)
    draws = posterior.summaries.reshape(-1, len(seated))
    consensus = minimise_vi(draws)
    family = np.where(consensus >= 0, consensus + known.families, -2 - consensus)
    agrees = np.array([_majority(draw, family) == family for draw in draws])
    nearest = np.argsort([-adjusted_rand_index(draw, family) for draw in draws], kind="stable")[:_PREDICTIVE_DRAWS]
    components = {draw: joiner.components(posterior.labels.reshape(draws.shape)[draw]) for draw in nearest}
    found = Discovery(family, agrees.mean(axis=0), components[nearest[0]], posterior, sampled)
    if len(seated) == len(data):
        return found
    found = _seat_the_rest(data, found, components, likelihood, known)
    return _look_again(data, found, likelihood, references, reference_families, config)


def classify(
    data: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray, noise_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest family (n,) and its probability (n,), given the families' sizes, with no sampling (F8)."""
    log_weights = np.log(np.r_[1 + np.sum(sizes == 1), 1 + noise_count, sizes])
    family, probability = np.empty(len(data), int), np.empty(len(data))
    for rows in _blocks(len(data)):
        shares = softmax(_without_components(data.take(rows), likelihood, known) + log_weights, axis=1)
        family[rows], probability[rows] = shares.argmax(axis=1) + NO_FAMILY, shares.max(axis=1)
    return family, probability


def _blocks(count: int) -> list[slice]:
    return [slice(first, first + _BLOCK) for first in range(0, count, _BLOCK)]


def _without_components(data: Points, likelihood: Likelihood, known: Known) -> np.ndarray:
    """Log densities (n, 2 + known families) under a new family, noise, and each known family."""
    # A new family may be related to a known one, or like nothing yet seen.
    anything = likelihood.log_prior_predictive(data.points, data.weights)
    new = np.logaddexp(anything, known.log_outskirts(data.points, data.weights)) - np.log(2)
    return np.column_stack([new, _with_atoms(data, known).atom_log_density])


def _with_atoms(data: Points, known: Known) -> Data:
    atoms = np.column_stack([data.log_noise, known.log_density(data.points, data.weights)])
    return Data(data.points, data.weights, atoms)


def _majority(groups: np.ndarray, family: np.ndarray) -> np.ndarray:
    """For each item, the family that most of its group belongs to."""
    rows, (names, columns) = np.unique(groups, return_inverse=True)[1], np.unique(family, return_inverse=True)
    table = np.zeros((rows.max(initial=0) + 1, max(len(names), 1)), int)
    np.add.at(table, (rows, columns), 1)
    return names[table.argmax(axis=1)[rows]]


def _seat_the_rest(
    data: Points, found: Discovery, draws: dict[int, np.ndarray], likelihood: Likelihood, known: Known
) -> Discovery:
    """Extend the sample's families to all points by the posterior predictive of some draws (F9)."""
    seated, posterior = data.take(found.sampled), found.posterior
    seatings = [seating for chain in posterior.seatings for seating in chain]
    columns = max(found.family.max() + 1, known.families) - NO_FAMILY
    models = []
    for draw, labels in draws.items():
        seating, fitted = seatings[draw], likelihood.fit(seated.points, seated.weights, labels)
        # How each dish's members are shared among the families: first a new table, then the atoms, then the components.
        atoms = 2 + known.families
        to_family = np.eye(atoms + len(fitted.size), columns)
        to_family[atoms:] = 0
        owner = _majority(labels, found.family)
        to_family[atoms + labels[labels >= 0], owner[labels >= 0] - NO_FAMILY] = 1
        log_weights = np.r_[seating.new, seating.atoms, np.log(fitted.size / len(seated))]
        models.append((fitted, log_weights, to_family))

    family, probability, component = np.empty(len(data), int), np.empty(len(data)), np.empty(len(data), int)
    for rows in _blocks(len(data)):
        block = data.take(rows)
        fixed, shares = _without_components(block, likelihood, known), np.zeros((len(block), columns))
        for components, log_weights, to_family in reversed(models):
            by_dish = softmax(np.c_[fixed, components.log_density(block.points, block.weights)] + log_weights, axis=1)
            shares += by_dish @ to_family / len(models)
        family[rows], probability[rows] = shares.argmax(axis=1) + NO_FAMILY, shares.max(axis=1) / shares.sum(axis=1)
        dish = (by_dish * to_family.T[shares.argmax(axis=1)]).argmax(axis=1)
        component[rows] = np.where(dish < fixed.shape[1], -dish, dish - fixed.shape[1])
    family[found.sampled], probability[found.sampled] = found.family, found.probability
    component[found.sampled] = found.component
    return replace(found, family=family, probability=probability, component=component)


def _look_again(
    data: Points,
    found: Discovery,
    likelihood: Likelihood,
    references: Points,
    reference_families: np.ndarray,
    config: Config,
) -> Discovery:
    """Sample again among the points that fit no established family: a family may be too rare for the first sample."""
    known = reference_families.max(initial=-1) + 1
    names, sizes = np.unique(found.family[found.sampled], return_counts=True)
    established = names[(names >= known) & (sizes >= _ESTABLISHED)]
    settled = np.isin(found.family, np.r_[NO_SIGNAL:known, established])
    settled[found.sampled] |= not settled.any()  # with nothing but one-offs, the rest must still shrink
    family, probability, component = found.family.copy(), found.probability.copy(), found.component.copy()
    kept, family[settled & (family >= known)] = np.unique(family[settled & (family >= known)], return_inverse=True)
    family[settled & (found.family >= known)] += known
    if not settled.all():
        rows = found.sampled[np.isin(found.family[found.sampled], kept)]
        again = discover(
            data.take(~settled),
            likelihood,
            concatenate_points(references, data.take(rows)),
            np.r_[reference_families, family[rows]],
            config,
        )
        family[~settled], probability[~settled] = again.family, again.probability
        component[~settled] = again.component - again.component.min() + component.max() + 1
    return replace(found, family=family, probability=probability, component=component)
