"""From points to families: sample the mixture, join each draw's components, and take the consensus."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from glitchclust.families.known import REFERENCES, Known, learn_families
from glitchclust.families.valleys import FREE, clouds_of, group_clouds, join_clouds
from glitchclust.mixture.chains import sample
from glitchclust.mixture.data import Data
from glitchclust.mixture.estimate import minimise_vi
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.posterior import Posterior
from glitchclust.settings import Config

NO_SIGNAL = -1  # the family of a false trigger
NO_FAMILY = -2  # of a point that fits no family
_PREDICTIVE_DRAWS = 4
_ESTABLISHED = 5  # members in the sample, for a family to stand without a second look
_BLOCK = 16384


@dataclass(frozen=True)
class Points:
    """What the model sees of each glitch."""

    points: np.ndarray  # (n, d)
    weights: np.ndarray  # (n,) precision
    log_noise: np.ndarray  # (n,) log density under the noise atom

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.points[rows], self.weights[rows], self.log_noise[rows])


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
    progress: Callable[[int], object] | None = None,
) -> Discovery:
    """Find the families in `data`. The references are members of the families known already, numbered from 0."""
    known = learn_families(likelihood, references.points, references.weights, reference_families)
    sampled = np.sort(np.random.default_rng(config.seed).permutation(len(data))[: config.sampler.max_glitches])
    seated = data.take(sampled)
    posterior = sample(
        _with_atoms(seated, known),
        likelihood,
        config.model,
        config.sampler,
        config.seed,
        config.workers,
        lambda labels: _join(labels, seated, likelihood, known, config.model.valley),
        progress,
    )
    draws = posterior.summaries.reshape(np.prod(posterior.summaries.shape[:2]), len(seated))
    consensus = minimise_vi(draws)
    family = np.where(consensus >= 0, consensus + known.families, -2 - consensus)
    agrees = np.array([_majority(draw, family) == family for draw in draws])
    nearest = np.argsort(-agrees.sum(axis=1), kind="stable")[:_PREDICTIVE_DRAWS]
    found = Discovery(
        family, agrees.mean(axis=0), posterior.labels.reshape(draws.shape)[nearest[0]], posterior, sampled
    )
    if len(seated) == len(data):
        return found
    found = _seat_the_rest(data, found, nearest, likelihood, known)
    return _look_again(data, found, likelihood, references, reference_families, config)


def classify(data: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest family (n,) and its probability (n,), with no sampling (F6).

    `sizes` holds the prior weight of a new family, of noise, and of each known family.
    """
    family, probability = np.empty(len(data), int), np.empty(len(data))
    for first in range(0, len(data), _BLOCK):
        rows = slice(first, first + _BLOCK)
        block = data.take(rows)
        new = likelihood.log_prior_predictive(block.points, block.weights)
        shares = softmax(np.column_stack([new, _with_atoms(block, known).atom_log_density]) + np.log(sizes), axis=1)
        family[rows], probability[rows] = shares.argmax(axis=1) + NO_FAMILY, shares.max(axis=1)
    return family, probability


def _with_atoms(data: Points, known: Known) -> Data:
    atoms = np.column_stack([data.log_noise, known.log_density(data.points, data.weights)])
    return Data(data.points, data.weights, atoms)


def _join(labels: np.ndarray, data: Points, likelihood: Likelihood, known: Known, valley: float) -> np.ndarray:
    """One draw's families. As in the sampler's labels, atom j is -1 - j, and the noise atom comes first."""
    clouds = clouds_of(likelihood, data.points, data.weights, labels)
    cells = len(known.owners)
    owners = np.r_[known.owners, np.full(len(clouds.size), FREE)]
    groups = group_clouds(join_clouds(known.clouds, clouds), owners, valley)[cells:]
    families = np.where(groups < cells, -2 - owners[groups], groups - cells)
    joined = labels.copy()
    joined[labels >= 0] = families[labels[labels >= 0]]
    return joined


def _majority(groups: np.ndarray, family: np.ndarray) -> np.ndarray:
    """For each item, the family that most of its group belongs to."""
    rows, (names, columns) = np.unique(groups, return_inverse=True)[1], np.unique(family, return_inverse=True)
    table = np.zeros((rows.max(initial=0) + 1, max(len(names), 1)), int)
    np.add.at(table, (rows, columns), 1)
    return names[table.argmax(axis=1)[rows]]


def _seat_the_rest(
    data: Points, found: Discovery, draws: np.ndarray, likelihood: Likelihood, known: Known
) -> Discovery:
    """Extend the sample's families to all points by the posterior predictive of some draws (F4)."""
    seated, posterior = data.take(found.sampled), found.posterior
    seatings = [seating for chain in posterior.seatings for seating in chain]
    columns = max(found.family.max() + 1, known.families) - NO_FAMILY
    models = []
    for draw in draws:
        labels, seating = posterior.labels.reshape(-1, len(seated))[draw], seatings[draw]
        # How each dish's members are shared among the families: first a new table, then the atoms, then the components.
        atoms = 2 + known.families
        to_family = np.eye(atoms + len(seating.components), columns)
        to_family[atoms:] = 0
        owner = _majority(labels, found.family)
        to_family[atoms + labels[labels >= 0], owner[labels >= 0] - NO_FAMILY] = 1
        log_weights = np.r_[seating.new, seating.atoms, seating.components]
        models.append((likelihood.fit(seated.points, seated.weights, labels), log_weights, to_family))

    family, probability, component = np.empty(len(data), int), np.empty(len(data)), np.empty(len(data), int)
    for first in range(0, len(data), _BLOCK):
        rows = slice(first, first + _BLOCK)
        block = data.take(rows)
        new = likelihood.log_prior_predictive(block.points, block.weights)
        fixed, shares = (
            np.column_stack([new, _with_atoms(block, known).atom_log_density]),
            np.zeros((len(new), columns)),
        )
        for components, log_weights, to_family in reversed(models):
            by_dish = softmax(np.c_[fixed, components.log_density(block.points, block.weights)] + log_weights, axis=1)
            shares += by_dish @ to_family / len(models)
        family[rows], probability[rows] = shares.argmax(axis=1) + NO_FAMILY, shares.max(axis=1)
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
        members = [found.sampled[found.family[found.sampled] == name] for name in kept]
        rows = np.concatenate([[], *(thin(rows, REFERENCES) for rows in members)]).astype(int)
        again = discover(
            data.take(~settled),
            likelihood,
            join_points(references, data.take(rows)),
            np.r_[reference_families, family[rows]],
            config,
        )
        family[~settled], probability[~settled] = again.family, again.probability
        component[~settled] = again.component - again.component.min() + component.max() + 1
    return replace(found, family=family, probability=probability, component=component)


def thin(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def join_points(first: Points, second: Points) -> Points:
    return Points(*(np.concatenate([getattr(first, name), getattr(second, name)]) for name in vars(first)))
