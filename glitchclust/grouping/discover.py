"""From points to families: sample the mixture, join each draw's components, and take the consensus."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.config.sections import Config
from glitchclust.grouping.borders import learn_borders
from glitchclust.grouping.cutting import FEWEST, valley_within
from glitchclust.grouping.draws import Offshoot, chance_of_parting, doubts, level_at, quantiles, support, with_offshoots
from glitchclust.grouping.graph import Graph, graph_of
from glitchclust.grouping.joining import FREE, join, roots
from glitchclust.grouping.known import Known, learn_families
from glitchclust.grouping.labels import NEW, NO_SIGNAL, as_known, as_new, is_known, known_label
from glitchclust.grouping.oddness import chance_of_belonging, drifted, local_support
from glitchclust.mixture.chains import sample
from glitchclust.mixture.estimate import minimise_vi
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points, concatenate_points
from glitchclust.mixture.posterior import Posterior

_BLOCK = 8192
_EM_STEPS = 5
_ABSENT = 0.5  # members that a known family counts as having when it has none
_LINKED_REFERENCES = 2000  # that take part in the graph

# Given the seated rows, a graph that begins with them, a draw of their components, and the families of the graph's
# points: further groups that may be families.
Proposer = Callable[[np.ndarray, Graph, np.ndarray, np.ndarray], list[Offshoot]]


@dataclass(frozen=True)
class References:
    """Members of the families that are known already."""

    points: Points
    family: np.ndarray  # (n,) index from 0; negative for a point that is to be ignored
    part: np.ndarray  # (n,) parts of one family are learnt apart
    bordering: tuple[int, ...] = ()  # the families whose borders were taught

    def learnt(self, likelihood: Likelihood) -> Known:
        known = learn_families(self.points, likelihood, self.family, self.part)
        if len(self.bordering) < 2:
            return known
        rows = np.flatnonzero(np.isin(self.family, self.bordering))
        return replace(known, borders=learn_borders(self.points.take(rows), self.family[rows]))

    def extended(self, points: Points, family: np.ndarray) -> "References":
        parts = np.r_[self.part, np.zeros(len(points), int)]
        return replace(
            self, points=concatenate_points(self.points, points), family=np.r_[self.family, family], part=parts
        )

    def thinned(self, most: int) -> "References":
        """About so many at most. Small families keep all theirs."""
        groups = [rows for family, rows in rows_by_label(self.family).items() if family >= 0]
        each = max(most // max(len(groups), 1), FEWEST)
        rows = np.concatenate([np.zeros(0, int), *(thin(rows, each) for rows in groups)])
        return replace(self, points=self.points.take(rows), family=self.family[rows], part=self.part[rows])


def no_references(like: Points) -> References:
    return References(like.take(slice(0)), np.zeros(0, int), np.zeros(0, int))


@dataclass(frozen=True)
class Discovery:
    family: np.ndarray  # (n,) see grouping.labels
    probability: np.ndarray  # (n,) of that family
    posterior: Posterior
    sampled: np.ndarray  # the rows that the posterior is about


def discover(
    points: Points,
    likelihood: Likelihood,
    references: References,
    config: Config,
    propose: Proposer | None = None,
    progress: Callable[[int], object] | None = None,
) -> Discovery:
    """Find the families. The points' only atom is noise; the known families are added here."""
    order = np.random.default_rng(config.seed).permutation(len(points))
    sampled, rest = (np.sort(rows) for rows in np.split(order, [config.sampler.max_glitches]))
    seated = points.take(sampled)
    known = references.learnt(likelihood)
    older = known.families
    earlier = known_label(references.family)
    linked = references.thinned(_LINKED_REFERENCES)
    graph = graph_of(concatenate_points(seated, linked.points))
    known_density = known.log_density(seated)
    posterior = sample(
        replace(seated, atom_log_density=np.c_[seated.atom_log_density, known_density]),
        likelihood,
        config.model,
        config.sampler,
        config.seed,
        config.workers,
        partial(_joined, graph, linked, config.model.valley),
        progress,
    )
    consensus = _consensus(posterior.summaries)
    offshoots = cuts_within(seated, _coarsened(posterior.summaries, consensus), config.model.valley)
    offshoots += drifted(seated.coordinates, consensus, linked.points.coordinates, known_label(linked.family))
    proposed = []
    if propose:
        divided = with_offshoots(consensus[None, None], offshoots)[0, 0]
        proposed = propose(sampled, graph, posterior.labels[0, -1], np.r_[divided, known_label(linked.family)])
        offshoots += proposed
    if offshoots:
        posterior = replace(posterior, summaries=with_offshoots(posterior.summaries, offshoots))
        consensus = _consensus(posterior.summaries)

    family = np.empty(len(points), int)
    probability = np.empty(len(points))
    for offshoot in offshoots:
        if offshoot.label is not None and offshoot.probability > 0.5:
            _pin(known_density, offshoot.rows, offshoot.label)
    _rule_out_strangers(known_density, seated, consensus, linked)
    draws, family[sampled], probability[sampled] = _settled(posterior.summaries, consensus, known_density)
    most = local_support(graph.neighbours, np.r_[family[sampled], known_label(linked.family)])[: len(sampled)]
    for offshoot in proposed:  # their evidence is not in the features
        most[offshoot.rows] = 1
    probability[sampled] = np.minimum(probability[sampled], most)
    if len(rest):
        # From here on the new families are known too.
        extended = references.extended(seated, np.where(consensus >= NEW, consensus + older, -1))
        family[sampled] = as_known(family[sampled], older)
        family[rest], probability[rest] = _extrapolated(
            points.take(rest), likelihood, extended, family[sampled], config
        )
        family = as_new(family, older)
    probability *= chance_of_belonging(points.coordinates, family, references.points.coordinates, earlier)
    return Discovery(family, probability, replace(posterior, summaries=draws), sampled)


def cuts_within(points: Points, family: np.ndarray, valley: float) -> list[Offshoot]:
    """The far sides of the valleys within each new family, and within each side in turn."""
    offshoots = []
    waiting = [(rows, 1.0) for label, rows in rows_by_label(family).items() if label >= NEW]
    while waiting:
        rows, standing = waiting.pop()
        if len(rows) < FEWEST:
            continue
        found = valley_within(points.plain[rows], points.coordinates[rows])
        probability = min(float(chance_of_parting(found.depth, valley)), standing)
        if probability > 0.05:
            smaller, larger = sorted((rows[side == found.beyond(points.plain[rows])] for side in (0, 1)), key=len)
            offshoots.append(Offshoot(smaller, probability))
            waiting += [(smaller, probability), (larger, probability)] * (probability > 0.5)
    return offshoots


def classify(
    points: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray, noise_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest label (n,) and its probability (n,), with no sampling. NEW stands for any new family."""
    label = np.empty(len(points), int)
    probability = np.empty(len(points))
    for first in range(0, len(points), _BLOCK):
        rows = slice(first, first + _BLOCK)
        chances = shares(points.take(rows), likelihood, known, sizes, noise_count)
        label[rows] = -chances.argmax(axis=1)
        probability[rows] = chances.max(axis=1)
    return label, probability


def shares(points: Points, likelihood: Likelihood, known: Known, sizes: np.ndarray, noise_count: int) -> np.ndarray:
    """(G7): the probabilities (n, 2 + families) of a new family, noise, and each known one. Column k is label -k."""
    # A new family may be related to a known one, or like nothing yet seen.
    anything = likelihood.log_prior_predictive(points.coordinates, points.weights)
    # That prior is flat, and the noise atom is measured against it, but neither can beat a point's own spread.
    densest = points.coordinates.shape[1] / 2 * (np.log(points.weights / (2 * np.pi)) - 1)
    excess = np.maximum(anything - densest, 0)
    noise = points.atom_log_density - excess[:, None]
    new = np.logaddexp(anything - excess, known.log_outskirts(points)) - np.log(2)
    log_weights = np.log(np.r_[1 + np.sum(sizes == 1), 1 + noise_count, sizes])
    return softmax(np.c_[new, noise, known.log_density(points)] + log_weights, axis=1)


def _joined(graph: Graph, references: References, valley: float, components: np.ndarray) -> np.ndarray:
    """The families (draws, n) of a chain's draws of components. The references end the graph's points."""
    # The middle of a merged family may lie between its parts, so each of those is a group too.
    parts = [
        (int(known_label(label)), components.shape[1] + rows[own])
        for label, rows in rows_by_label(references.family).items()
        if len(set(references.part[rows])) > 1
        for own in rows_by_label(references.part[rows]).values()
    ]
    whole = np.r_[components[0], known_label(references.family)]
    for _, rows in parts:
        whole[rows] = NO_SIGNAL
    families = np.full(components.shape, NO_SIGNAL)
    for family, draw, quantile in zip(families, components, quantiles(len(components)), strict=True):
        whole[: len(draw)] = draw
        labelled = [*(group for group in rows_by_label(whole).items() if group[0] != NO_SIGNAL), *parts]
        labels = np.array([label for label, _ in labelled], int)
        groups = [rows for _, rows in labelled]
        steps = join(graph, groups, float(level_at(quantile, valley)), np.minimum(labels, FREE))
        for rows, label in zip(groups, labels[roots(len(labels), steps)], strict=True):
            family[rows[rows < len(draw)]] = label
    return families


def _consensus(draws: np.ndarray) -> np.ndarray:
    return minimise_vi(draws.reshape(-1, draws.shape[-1]))


def _coarsened(draws: np.ndarray, consensus: np.ndarray) -> np.ndarray:
    """With each new family joined to any that it may belong with, so that a valley between them is sought too."""
    count = consensus.max(initial=-1) + 1
    partners = doubts(np.concatenate(draws), consensus, count)[1]
    groups = np.arange(count)
    for family in np.flatnonzero(partners >= 0):
        groups[groups == groups[family]] = groups[partners[family]]
    return np.where(consensus >= NEW, np.r_[groups, 0][consensus.clip(-1)], consensus)


def _rule_out_strangers(known_density: np.ndarray, points: Points, consensus: np.ndarray, linked: References) -> None:
    """Far out, densities are mere guesses. So none may take a point from its family, if no member is like it."""
    if not known_density.size:
        return
    likeliest = known_label(known_density.argmax(axis=1))
    rows = np.flatnonzero(is_known(consensus) & (likeliest != consensus))
    chance = chance_of_belonging(
        points.coordinates[rows], likeliest[rows], linked.points.coordinates, known_label(linked.family)
    )
    strangers = rows[chance < 0.5]
    _pin(known_density, strangers, consensus[strangers])


def _pin(known_density: np.ndarray, rows: np.ndarray, label: np.ndarray | int) -> None:
    """Leave these points no known family but the one of their label."""
    known_density[rows] = -np.inf
    known_density[rows, known_label(label)] = 0


def _settled(draws: np.ndarray, consensus: np.ndarray, known_density: np.ndarray) -> tuple[np.ndarray, ...]:
    """The draws, labels and probabilities, once the known families' densities have decided among them.

    A person may have drawn their borders where no valley runs.
    """
    labels = consensus.copy()
    certainty = np.ones(len(labels))
    familiar = np.flatnonzero(is_known(consensus))
    if len(familiar):
        chances = _with_fitted_shares(known_density[familiar])
        labels[familiar] = known_label(chances.argmax(axis=1))
        certainty[familiar] = chances.max(axis=1)
        draws = np.where(is_known(draws) & is_known(labels), labels, draws)
    return draws, labels, certainty * support(draws.reshape(-1, len(labels)), labels)


def _with_fitted_shares(log_density: np.ndarray) -> np.ndarray:
    """The probabilities (n, families) of points with these log densities, once EM has fitted the families' sizes."""
    chances = softmax(log_density, axis=1)
    for _ in range(_EM_STEPS):
        chances = softmax(log_density + np.log(chances.sum(axis=0) + _ABSENT), axis=1)
    return chances


def _extrapolated(
    points: Points, likelihood: Likelihood, references: References, seated: np.ndarray, config: Config
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and probabilities of the points beyond the sample, whose labels count every family as known."""
    known = references.learnt(likelihood)
    sizes = np.maximum(np.bincount(known_label(seated[is_known(seated)]), minlength=known.families), _ABSENT)
    family, probability = classify(points, likelihood, known, sizes, int(np.sum(seated == NO_SIGNAL)))
    # A family may be too rare for the sample, so whatever fits none is clustered again.
    strays = np.flatnonzero(family == NEW)
    if len(strays):
        again = discover(points.take(strays), likelihood, references, config)
        family[strays] = as_known(again.family, known.families)
        probability[strays] = again.probability
    return family, probability
