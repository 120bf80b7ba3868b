"""Sort measured glitches into named families, by sampling or against a catalogue."""

from collections.abc import Callable

import numpy as np

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.config.sections import Config
from glitchclust.families.catalog import Catalog
from glitchclust.families.faint import with_faint_ends
from glitchclust.families.outcome import Clustering, Sampling
from glitchclust.families.space import Space
from glitchclust.grouping.discover import Discovery, References, classify, discover
from glitchclust.grouping.labels import NEW, NO_SIGNAL, as_known, largest_first
from glitchclust.grouping.standing import standings
from glitchclust.grouping.tree import grow_tree
from glitchclust.mixture.points import Points
from glitchclust.waveform.measure import Glitches


def cluster_glitches(
    glitches: Glitches,
    episode: np.ndarray,
    space: Space,
    catalog: Catalog,
    config: Config,
    progress: Callable[[int], object] | None = None,
) -> tuple[Clustering, Points]:
    """Families of the catalogue keep their names, and new ones are numbered from the largest down."""
    space, older = space.extended(glitches), len(catalog.names)
    points = space.embed(glitches, config.workers)
    if not len(glitches):
        return classify_glitches(glitches, episode, space, catalog, 0)
    leaders, leader_of = leaders_of(glitches, episode)
    leading = points.take(leaders)
    found = discover(leading, space.likelihood, references_of(space, catalog), config, progress)
    probability = found.probability * _certainty(leading, found.family, config.model.valley)
    family = with_faint_ends(glitches.take(leaders), leading, found.family, space, config)[leader_of]
    by_size = np.argsort(-np.bincount(family[family >= NEW]), kind="stable")
    fresh = dict(zip(by_size.tolist(), catalog.fresh_names(), strict=False))
    names = [*catalog.names, *(fresh[number] for number in range(len(fresh)))]
    sampling = _sampling(found, leaders)
    return _clustering(points, space, catalog, names, as_known(family, older), probability[leader_of], sampling), points


def classify_glitches(
    glitches: Glitches, episode: np.ndarray, space: Space, catalog: Catalog, noise_count: int
) -> tuple[Clustering, Points]:
    """Each glitch goes to a family of the catalogue, to noise, or to `unknown`."""
    points, (leaders, leader_of) = space.embed(glitches), leaders_of(glitches, episode)
    known = references_of(space, catalog).learnt()
    label, probability = classify(points.take(leaders), space.likelihood, known, catalog.sizes, noise_count)
    return _clustering(points, space, catalog, catalog.names, label[leader_of], probability[leader_of], None), points


def references_of(space: Space, catalog: Catalog) -> References:
    return References(space.embed(catalog.references), catalog.family, catalog.part)


def leaders_of(glitches: Glitches, episode: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row that stands for each episode, and each row's place among those.

    They are in order of loudness, so that the order and the times of the input do not matter.
    """
    order = np.argsort(-glitches["log_evidence"], kind="stable")
    leaders = order[np.sort(np.unique(episode[order], return_index=True)[1])]
    return leaders, np.argsort(episode[leaders])[episode]


def _certainty(points: Points, label: np.ndarray, level: float) -> np.ndarray:
    """The probability (n,) that each point is in no part of a family that is wrongly merged or split."""
    families, certainty = largest_first(label), np.ones(len(points))
    for number, (name, standing) in enumerate(zip(families, standings(points, list(families.values())), strict=True)):
        if name >= NEW:  # a known family stands as it was handed on
            is_lesser = standing.neighbour is not None and standing.neighbour < number
            certainty[standing.halves[0]], certainty[standing.halves[1]] = standing.certainty(level, is_lesser)
    return certainty


def _clustering(
    points: Points,
    space: Space,
    catalog: Catalog,
    names: list[str],
    label: np.ndarray,
    probability: np.ndarray,
    sampling: Sampling | None,
) -> Clustering:
    """`label` counts all the named families as known."""
    leaf, tree = grow_tree(points, [rows for name, rows in largest_first(label).items() if name != NEW])
    cluster = np.array([UNKNOWN, NOISE, *names], object)[-label]
    return Clustering(cluster, probability, leaf, tree, space, catalog, sampling)


def _sampling(found: Discovery, leaders: np.ndarray) -> Sampling:
    posterior = found.posterior
    counts = np.array([len(set(draw.tolist()) - {NO_SIGNAL}) for chain in posterior.summaries for draw in chain])
    return Sampling(
        **vars(posterior.convergence),
        family_counts=counts,
        rows=leaders[found.sampled],
        components=posterior.labels.astype(np.int32),
        families=posterior.summaries.astype(np.int32),
    )
