"""Sort measured glitches into named families, by sampling or against a catalogue."""

from collections.abc import Callable

import numpy as np

from glitchclust.families.catalog import Catalog
from glitchclust.families.discover import NO_FAMILY, Discovery, Points, classify, discover
from glitchclust.families.known import learn_families
from glitchclust.families.space import Space
from glitchclust.families.valleys import Tree, clouds_of, family_tree
from glitchclust.records import NOISE, UNKNOWN
from glitchclust.results import Partition, Sampling
from glitchclust.settings import Config
from glitchclust.waveform.measure import Glitches


def cluster_glitches(
    glitches: Glitches, space: Space, catalog: Catalog, config: Config, progress: Callable[[int], object] | None = None
) -> tuple[Partition, Points]:
    """Families of the catalogue keep their names, and new ones are numbered from the largest down."""
    space = space.extended(glitches)
    data = space.embed(glitches)
    if not len(glitches):
        return _partition(data, space, catalog, config, [], np.zeros(0, int), np.zeros(0), np.zeros(0, int), None), data
    # In order of loudness, so that the order and the times of the input do not matter.
    order = np.argsort(-glitches["snr"], kind="stable")
    references = space.embed(catalog.references)
    found = discover(data.take(order), space.likelihood, references, catalog.family, config, progress)
    back, known = np.argsort(order), len(catalog.names)
    sizes = np.bincount(found.family[found.family >= known] - known)
    fresh = dict(zip(np.argsort(-sizes, kind="stable"), catalog.fresh_names(), strict=False))
    names = [*catalog.names, *(fresh[family] for family in range(len(sizes)))]
    per_glitch = found.family[back], found.probability[back], found.component[back]
    return _partition(data, space, catalog, config, names, *per_glitch, _sampling(found, order)), data


def classify_glitches(
    glitches: Glitches, space: Space, catalog: Catalog, noise_count: int, config: Config
) -> tuple[Partition, Points]:
    """Each glitch goes to a family of the catalogue, to noise, or to `unknown`."""
    data, references = space.embed(glitches), space.embed(catalog.references)
    known = learn_families(space.likelihood, references.points, references.weights, catalog.family)
    family, probability = classify(data, space.likelihood, known, np.r_[1, 1 + noise_count, catalog.sizes])
    return _partition(data, space, catalog, config, catalog.names, family, probability, family, None), data


def _partition(
    data: Points,
    space: Space,
    catalog: Catalog,
    config: Config,
    names: list[str],
    family: np.ndarray,
    probability: np.ndarray,
    component: np.ndarray,
    sampling: Sampling | None,
) -> Partition:
    leaf, tree = _inner_structure(data, space, family, component, config.model.valley)
    cluster = np.array([UNKNOWN, NOISE, *names], object)[family - NO_FAMILY]
    return Partition(cluster, probability, leaf, tree, space, catalog, sampling)


def _inner_structure(
    data: Points, space: Space, family: np.ndarray, component: np.ndarray, valley: float
) -> tuple[np.ndarray, Tree]:
    """Each glitch's component (glitches,), so that none is shared by two families, and the tree by which they join."""
    leaf = np.full(len(family), -1)
    for name in np.unique(family[family >= 0]):
        members = np.flatnonzero(family == name)
        # The consensus moves a few glitches out of their component's family: they join the nearest of their own.
        parts, labels, sizes = np.unique(component[members], return_inverse=True, return_counts=True)
        own = 2 * sizes > np.array([np.count_nonzero(component == part) for part in parts])
        own[sizes.argmax()] = True
        labels, own_data = np.where(own, np.cumsum(own) - 1, -1)[labels], data.take(members)
        fitted, strays = space.likelihood.fit(own_data.points, own_data.weights, labels), own_data.take(labels < 0)
        labels[labels < 0] = (fitted.log_density(strays.points, strays.weights) + np.log(fitted.size)).argmax(axis=1)
        leaf[members] = labels + leaf.max() + 1
    owners = np.zeros(leaf.max(initial=-1) + 1, int)
    owners[leaf[leaf >= 0]] = family[leaf >= 0]
    return leaf, family_tree(clouds_of(space.likelihood, data.points, data.weights, leaf), owners, valley)


def _sampling(found: Discovery, order: np.ndarray) -> Sampling:
    posterior = found.posterior
    counts = np.array([len(set(draw.tolist()) - {-1}) for chain in posterior.summaries for draw in chain])
    return Sampling(
        **{name: getattr(posterior, name) for name in ("traces", "burn_in", "rhat", "ess", "agreement", "converged")},
        outcome=posterior.outcome,
        family_counts=counts,
        rows=order[found.sampled],
        components=posterior.labels.astype(np.int32),
        families=posterior.summaries.astype(np.int32),
    )
