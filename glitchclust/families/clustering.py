"""Sort measured glitches into named families, by sampling or against a catalogue."""

from collections.abc import Callable

import numpy as np

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.config.sections import Config
from glitchclust.families.catalog import Catalog
from glitchclust.families.outcome import Clustering, Sampling
from glitchclust.families.space import Space
from glitchclust.grouping.discover import NO_FAMILY, Discovery, classify, discover
from glitchclust.grouping.known import learn_families
from glitchclust.grouping.points import Dimmed, Points
from glitchclust.grouping.structure import inner_structure
from glitchclust.waveform.measure import Glitches


def cluster_glitches(
    glitches: Glitches, space: Space, catalog: Catalog, config: Config, progress: Callable[[int], object] | None = None
) -> tuple[Clustering, Points]:
    """Families of the catalogue keep their names, and new ones are numbered from the largest down."""
    space = space.extended(glitches)
    data = space.embed(glitches)
    if not len(glitches):
        return _clustering(
            data, space, catalog, config, [], np.zeros(0, int), np.zeros(0), np.zeros(0, int), None
        ), data
    # In order of loudness, so that the order and the times of the input do not matter.
    order = np.argsort(-glitches["log_evidence"], kind="stable")
    references = space.embed(catalog.references)

    def dim(rows: np.ndarray) -> Dimmed:
        return space.dimmed(glitches.take(order[rows]), config.signal.low_frequency, config.seed)

    found = discover(data.take(order), space.likelihood, references, catalog.family, config, dim, progress)
    back, known = np.argsort(order), len(catalog.names)
    sizes = np.bincount(found.family[found.family >= known] - known)
    fresh = dict(zip(np.argsort(-sizes, kind="stable"), catalog.fresh_names(), strict=False))
    names = [*catalog.names, *(fresh[family] for family in range(len(sizes)))]
    per_glitch = found.family[back], found.probability[back], found.component[back]
    return _clustering(data, space, catalog, config, names, *per_glitch, _sampling(found, order)), data


def classify_glitches(
    glitches: Glitches, space: Space, catalog: Catalog, noise_count: int, config: Config
) -> tuple[Clustering, Points]:
    """Each glitch goes to a family of the catalogue, to noise, or to `unknown`."""
    data, references = space.embed(glitches), space.embed(catalog.references)
    known = learn_families(space.likelihood, references, catalog.family)
    family, probability = classify(data, space.likelihood, known, catalog.sizes, noise_count)
    return _clustering(data, space, catalog, config, catalog.names, family, probability, family, None), data


def _clustering(
    data: Points,
    space: Space,
    catalog: Catalog,
    config: Config,
    names: list[str],
    family: np.ndarray,
    probability: np.ndarray,
    component: np.ndarray,
    sampling: Sampling | None,
) -> Clustering:
    leaf, tree = inner_structure(data, space.likelihood, family, component, config.model.valley)
    cluster = np.array([UNKNOWN, NOISE, *names], object)[family - NO_FAMILY]
    return Clustering(cluster, probability, leaf, tree, space, catalog, sampling)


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
