"""Teach a run's families from examples, and choose the glitches to ask about."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glitchclust.base.neighbours import nearest
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.config.sections import Config
from glitchclust.families.catalog import EXAMPLE, FIXED, PASSING
from glitchclust.families.clustering import leaders_of
from glitchclust.families.outcome import Clustering
from glitchclust.families.parts import is_named
from glitchclust.families.redrawing import redrawn
from glitchclust.families.supervision import UNMATCHED, Supervision
from glitchclust.grouping.asking import worth_labelling
from glitchclust.grouping.claims import Examples
from glitchclust.grouping.discover import discover, no_references
from glitchclust.grouping.teaching import UNTAUGHT, teach
from glitchclust.mixture.likelihoods import Likelihood
from glitchclust.mixture.points import Points, concatenate_points
from glitchclust.observe.observed import Observation

_STAND_INS = 5  # members that count as examples of a name that a person gave to a whole family
_MOST_UNKNOWN = 3000  # that are sorted into groups for examples to name


def teach_glitches(
    observed: Observation, clustering: Clustering, supervision: Supervision
) -> tuple[Clustering, Supervision]:
    """The clustering as the examples make it. An episode counts once, and the catalogue's references take part."""
    space, catalog, glitches = clustering.space, clustering.inherited, observed.glitches
    leaders, leader_of = leaders_of(glitches, observed.episode)
    points = concatenate_points(space.embed(glitches).take(leaders), space.embed(catalog.references))
    found, today = np.r_[supervision.found[leaders], supervision.references_found], len(leaders)

    given = supervision.examples[
        (supervision.examples["row"] != UNMATCHED) & (supervision.examples["label"] != UNKNOWN)
    ]
    earlier = np.flatnonzero(catalog.firmness == EXAMPLE)
    table = pd.concat(
        [
            given.assign(row=leader_of[given["row"]]).sort_values("confidence", ascending=False, na_position="first"),
            pd.DataFrame({"row": today + earlier, "label": catalog.reference_names[earlier]}),
        ]
    ).drop_duplicates("row")
    table = table[table["label"] != NOISE]
    table = pd.concat([table, _stand_ins(points.coordinates, found, table)])
    codes, classes = pd.factorize(table["label"].to_numpy(object))
    examples = Examples(table["row"].to_numpy(int), codes, table["confidence"].to_numpy(float))
    family = _families(points, space.likelihood, found, examples.rows, observed.config)
    result = teach(points, space.likelihood, family, examples)

    is_taught = result.label != UNTAUGHT
    names = np.where(is_taught, np.r_[classes, [""]].astype(object)[result.label], found)
    firmness = np.where(np.r_[result.bordering, False][result.label], FIXED, PASSING)
    cluster = np.where(is_taught[leader_of], names[leader_of], supervision.found)
    probability = np.where(is_taught[leader_of], result.probability[leader_of], clustering.probability)
    typed = given[given["confidence"].isna()]
    cluster[typed["row"]], probability[typed["row"]] = typed["label"], 1
    own = firmness[leader_of]
    own[given["row"][cluster[given["row"]] == given["label"]]] = EXAMPLE
    catalog = replace(catalog, firmness=np.maximum(catalog.firmness, firmness[today:]))
    taught = replace(
        clustering, cluster=cluster, probability=probability, inherited=redrawn(catalog, names[today:], space)
    )
    return taught, replace(supervision, firmness=own)


def asking_order(
    observed: Observation, clustering: Clustering, points: Points, supervision: Supervision | None
) -> np.ndarray:
    """For each glitch (n,), 1 if it is the most worth labelling, 2 for the next, and so on; 0 if it is not ranked."""
    order, cluster = np.zeros(len(points), int), clustering.cluster
    leaders, leader_of = leaders_of(observed.glitches, observed.episode)
    family, labelled = pd.factorize(cluster[leaders])[0], np.zeros(len(leaders), bool)
    if supervision:
        typed = supervision.examples[
            supervision.examples["confidence"].isna() & (supervision.examples["row"] != UNMATCHED)
        ]
        labelled[leader_of[typed["row"]]] = True
    unnamed = np.array([name == UNKNOWN or not is_named(name) for name in cluster[leaders]], bool)
    asked = worth_labelling(
        points.coordinates[leaders],
        np.where(cluster[leaders] == NOISE, -1, family),
        clustering.probability[leaders],
        labelled,
        unnamed,
    )
    order[leaders[asked]] = 1 + np.arange(len(asked))
    return order


def _stand_ins(coordinates: np.ndarray, found: np.ndarray, examples: pd.DataFrame) -> pd.DataFrame:
    """Members that count as examples of their family's name, where the examples in it leave that name standing.

    Moving a few glitches to another family by its name is a correction, which leaves most where they are. One new
    name divides a family that a person named; two replace its name, and so do labels on a third of its members.
    """
    rows, known, used = [], set(found), set(examples["label"])
    for name, members in pd.Series(found).groupby(found).indices.items():
        inside = examples[examples["row"].isin(members)]
        labels, free = set(inside["label"]), np.setdiff1d(members, inside["row"])
        if name in {NOISE, UNKNOWN, *labels} or len(labels - known) > 1 or 3 * len(inside) > len(members):
            continue
        if not labels:
            rows += thin(free, _STAND_INS * (name in used)).tolist()
        elif is_named(str(name)) or not any(is_named(label) or label not in known for label in labels):
            free = free[np.argsort(nearest(coordinates[free], coordinates[inside["row"]], 1)[1][:, 0])]
            count, spared = (_STAND_INS, 3) if labels - known else (4 * _STAND_INS, 8)
            rows += thin(free[len(free) // spared :], 2 * count + 1)[1::2].tolist()
    return pd.DataFrame({"row": np.array(rows, int), "label": found[rows]})


def _families(
    points: Points, likelihood: Likelihood, found: np.ndarray, examples: np.ndarray, config: Config
) -> np.ndarray:
    """Numbers (n,) from 0. The `unknown` may be of many kinds, so an example among them has them grouped first."""
    family = pd.factorize(pd.Series(found).mask(np.isin(found, [NOISE, UNKNOWN])))[0]
    strays = np.flatnonzero(found == UNKNOWN)
    if len(labelled := np.intersect1d(strays, examples)):
        rows = np.union1d(thin(strays, _MOST_UNKNOWN), thin(labelled, _MOST_UNKNOWN))
        some = points.take(rows)
        groups = discover(some, likelihood, no_references(some), config).family
        closest = nearest(points.coordinates[strays], some.coordinates, 1)[0][:, 0]
        for number, own in enumerate(rows_by_label(groups[closest]).values(), family.max() + 1):
            family[strays[own]] = number
    return family
