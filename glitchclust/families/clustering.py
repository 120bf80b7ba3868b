"""Sort measured glitches into named families, by sampling or against a catalogue."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.config.sections import Config
from glitchclust.families.catalog import FIXED, NOT_ADOPTED, Catalog
from glitchclust.families.large_tables import large_tables
from glitchclust.families.misplaced_copies import misplaced_copies
from glitchclust.families.naming import StandardClasses
from glitchclust.families.newcomers import Newcomer, newcomers
from glitchclust.families.outcome import Clustering, Sampling
from glitchclust.families.repeats import known_copies, repeating_tables
from glitchclust.families.space import Space, learn_space
from glitchclust.grouping.discover import Discovery, References, classify, discover
from glitchclust.grouping.draws import Offshoot, with_offshoots
from glitchclust.grouping.graph import Graph
from glitchclust.grouping.known import Known
from glitchclust.grouping.labels import NEW, NO_SIGNAL, as_known, known_label, largest_first
from glitchclust.grouping.oddness import strays
from glitchclust.grouping.tree import Tree, grow_tree
from glitchclust.mixture.points import Points, concatenate_points
from glitchclust.mixture.scales import MOST_POINTS
from glitchclust.waveform.measure import Glitches, concatenate_glitches

_MOST_TEACHERS = 20_000  # of a run's glitches, from which its space is learnt


def cluster_glitches(
    glitches: Glitches,
    episode: np.ndarray,
    catalog: Catalog,
    classes: StandardClasses,
    templates: np.ndarray | None,
    config: Config,
    progress: Callable[[int], object] | None = None,
) -> tuple[Clustering, Points]:
    """Families of the catalogue keep their names, and new ones are numbered from the largest down.

    `templates` are the landmarks of the catalogue's space, if there is one.
    """
    leaders, leader_of = leaders_of(glitches, episode)
    teachers = [glitches.take(thin(leaders, _MOST_TEACHERS)), catalog.strays, _some_references(catalog)]
    space = learn_space(
        config.model.likelihood, concatenate_glitches(teachers, glitches.sample_rate), config.seed, templates
    )
    references = references_of(space, catalog)
    if not len(glitches):
        return classify_glitches(glitches, episode, space, classes, catalog, references.learnt(space.likelihood), 0)
    own, of_strays, of_references = classes.chances(glitches, catalog.strays, catalog.references)
    references = replace(references, points=replace(references.points, chances=of_references))
    points = space.embed(glitches, config.workers)
    with_classes = replace(points, chances=own)
    seated = concatenate_points(with_classes.take(leaders), replace(space.embed(catalog.strays), chances=of_strays))
    gathered: list[Newcomer] = []

    def propose(rows: np.ndarray, graph: Graph, component: np.ndarray, family: np.ndarray) -> list[Offshoot]:
        some, valley = _seated_glitches(glitches, leaders, catalog.strays, rows), config.model.valley
        times = np.where(rows < len(leaders), np.inf, some["gps_time"])
        gathered.extend(newcomers(seated.take(rows), family[: len(rows)], times, references.points, catalog, valley))
        large = large_tables(some, graph, component, family)
        family = with_offshoots(family[None, None], large)[0, 0]
        moved = misplaced_copies(some, graph.neighbours, family)
        family = with_offshoots(family[None, None], moved)[0, 0]
        small = repeating_tables(some, graph, family, list(catalog.prototypes.values()))
        return [*(one.offshoot for one in gathered), *large, *moved, *small, *known_copies(some, catalog)]

    found = discover(seated, space.likelihood, references, config, propose, progress)
    family = found.family[leader_of]
    new, sizes = np.unique(family[family >= NEW], return_counts=True)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    family[family >= NEW] = rank[np.searchsorted(new, family[family >= NEW])]
    names = [*catalog.names, *islice(catalog.fresh_names(), len(new))]
    component = np.full(len(seated), -1)
    # The first draw has the lowest level, and so the finest families.
    finest = np.array([found.posterior.labels[0, 0], found.posterior.summaries[0, 0]])
    component[found.sampled] = np.unique(finest, axis=1, return_inverse=True)[1]
    label = as_known(family, len(catalog.names))
    leaf, tree = _tree(with_classes, label, component[leader_of])
    inherited, adoptions = _handed_over(catalog, found, gathered, leaders)
    clustering = Clustering(
        cluster=_named(label, names),
        probability=found.probability[leader_of],
        component=leaf,
        tree=tree,
        space=space,
        inherited=inherited,
        sampling=_sampling(found, leaders),
        is_stray=strays(points.coordinates, family, references.points.coordinates, known_label(references.family)),
        adoptions=adoptions,
    )
    return clustering, points


def classify_glitches(
    glitches: Glitches,
    episode: np.ndarray,
    space: Space,
    classes: StandardClasses,
    catalog: Catalog,
    known: Known,
    noise_count: int,
) -> tuple[Clustering, Points]:
    """Each glitch goes to a family of the catalogue, whose densities are `known`, to noise, or to `unknown`."""
    points = space.embed(glitches)
    leaders, leader_of = leaders_of(glitches, episode)
    label, probability = classify(points.take(leaders), space.likelihood, known, catalog.sizes, noise_count)
    with_classes = replace(points, chances=classes.chances(glitches)[0])
    leaf, tree = _tree(with_classes, label[leader_of], np.full(len(points), -1))
    clustering = Clustering(
        cluster=_named(label[leader_of], catalog.names),
        probability=probability[leader_of],
        component=leaf,
        tree=tree,
        space=space,
        inherited=catalog,
        sampling=None,
        is_stray=np.zeros(len(glitches), bool),
        adoptions=np.full(len(catalog.strays), NOT_ADOPTED),
    )
    return clustering, points


def references_of(space: Space, catalog: Catalog) -> References:
    bordering = np.unique(catalog.family[catalog.firmness == FIXED])
    return References(space.embed(catalog.references), catalog.family, catalog.part, tuple(bordering.tolist()))


def leaders_of(glitches: Glitches, episode: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row that stands for each episode, and each row's place among those.

    They are in order of loudness, so that the order and the times of the input do not matter.
    """
    order = np.argsort(-glitches["log_evidence"], kind="stable")
    leaders = order[np.sort(np.unique(episode[order], return_index=True)[1])]
    return leaders, np.argsort(episode[leaders])[episode]


def _seated_glitches(glitches: Glitches, leaders: np.ndarray, strays: Glitches, rows: np.ndarray) -> Glitches:
    """Some sorted rows of those that are seated: one of each episode, and then those that earlier runs doubted."""
    own, earlier = np.split(rows, [np.searchsorted(rows, len(leaders))])
    parts = [glitches.take(leaders[own]), strays.take(earlier - len(leaders))]
    return concatenate_glitches(parts, glitches.sample_rate)


def _some_references(catalog: Catalog) -> Glitches:
    """As many of each family, so that the space serves those that are absent too."""
    each = MOST_POINTS // max(len(catalog.names), 1) + 1
    rows = [thin(rows, each) for rows in rows_by_label(catalog.family).values()]
    return catalog.references.take(np.concatenate([np.zeros(0, int), *rows]))


def _named(label: np.ndarray, names: list[str]) -> np.ndarray:
    """`label` counts all the named families as known."""
    return np.array([UNKNOWN, NOISE, *names], object)[-label]


def _tree(points: Points, label: np.ndarray, component: np.ndarray) -> tuple[np.ndarray, Tree]:
    families = [rows for name, rows in largest_first(label).items() if name != NEW]
    return grow_tree(points, families, component)


def _handed_over(
    catalog: Catalog, found: Discovery, gathered: list[Newcomer], leaders: np.ndarray
) -> tuple[Catalog, np.ndarray]:
    """The catalogue with the newcomers' references among its strays, and the strays' adoptions."""
    today, of_strays = np.split(found.family, [len(leaders)])
    founders = {label: leaders[rows[0]] for label, rows in rows_by_label(today).items() if label >= NEW}
    labels, released = of_strays.tolist(), []
    for newcomer in gathered:
        label = statistics.mode(found.family[found.sampled[newcomer.offshoot.rows]].tolist())
        if label in founders:
            labels += [label] * len(newcomer.references)
            released += newcomer.references.tolist()
    adoptions = np.array([founders.get(label, NOT_ADOPTED) for label in labels], int)
    return catalog.releasing(np.array(released)) if released else catalog, adoptions


def _sampling(found: Discovery, leaders: np.ndarray) -> Sampling:
    posterior = found.posterior
    own = found.sampled < len(leaders)
    families = posterior.summaries[..., own]
    return Sampling(
        **vars(posterior.convergence),
        family_counts=np.array([len(set(draw.tolist()) - {NO_SIGNAL}) for chain in families for draw in chain]),
        rows=leaders[found.sampled[own]],
        components=posterior.labels[..., own].astype(np.int32),
        families=families.astype(np.int32),
    )
