"""Teach a run's families from examples, and choose the glitches to ask about."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.families.catalog import EXAMPLE, FIXED, PASSING
from glitchclust.families.clustering import leaders_of
from glitchclust.families.lesson import UNMATCHED, Lesson
from glitchclust.families.outcome import Clustering
from glitchclust.families.parts import is_named
from glitchclust.families.redrawing import redrawn
from glitchclust.families.space import Space
from glitchclust.grouping.asking import worth_labelling
from glitchclust.grouping.borders import View
from glitchclust.grouping.claims import Examples
from glitchclust.grouping.discover import no_references
from glitchclust.grouping.families import families_of
from glitchclust.grouping.teaching import UNTAUGHT, teach
from glitchclust.mixture.points import Points, concatenate_points
from glitchclust.observe.observed import Observation
from glitchclust.waveform.descriptors import NAMES

# The field's classes are drawn by eye on Q-scans, where these and loudness are what shows.
_MAIN = [NAMES.index(name) for name in ("log_frequency", "log_bandwidth", "log_duration")]
_LOUDNESS = NAMES.index("log_snr")
_THRESHOLD = 7.0  # most glitches crowd just above this SNR, so their excess over it is what is compared
_PER_LOG_EXCESS = 4.0
_STAND_INS = 5  # members that count as examples of a name that a person gave to a whole family
_MOST_UNKNOWN = 3000  # that are sorted into groups for examples to name


def teach_glitches(observed: Observation, clustering: Clustering, lesson: Lesson) -> tuple[Clustering, Lesson]:
    """The clustering as the examples make it. An episode counts once, and the catalogue's references take part."""
    space, catalog, glitches = clustering.space, clustering.inherited, observed.glitches
    leaders, leader_of = leaders_of(glitches, observed.episode)
    points = concatenate_points(space.embed(glitches).take(leaders), space.embed(catalog.references))
    view = view_of(space, points, np.r_[glitches.descriptors[leaders], catalog.references.descriptors])
    found, today = np.r_[lesson.found[leaders], lesson.references_found], len(leaders)

    given = lesson.examples[(lesson.examples["row"] != UNMATCHED) & (lesson.examples["label"] != UNKNOWN)]
    earlier = np.flatnonzero(catalog.hold == EXAMPLE)
    table = pd.concat(
        [
            given.assign(row=leader_of[given["row"]]).sort_values("confidence", ascending=False, na_position="first"),
            pd.DataFrame({"row": today + earlier, "label": catalog.reference_names[earlier]}),
        ]
    ).drop_duplicates("row")
    table = table[table["label"] != NOISE]
    table = pd.concat([table, _stand_ins(view.whole, found, table)])
    codes, classes = pd.factorize(table["label"].to_numpy(object))
    examples = Examples(table["row"].to_numpy(int), codes, table["confidence"].to_numpy(float))
    family = _families(points, found, examples.rows, observed.config.model.valley)
    result = teach(points, space.likelihood, view, family, examples)

    is_taught = result.label != UNTAUGHT
    names = np.where(is_taught, np.r_[classes, [""]].astype(object)[result.label], found)
    firmness = np.where(np.r_[result.bordering, False][result.label], FIXED, PASSING)
    cluster = np.where(is_taught[leader_of], names[leader_of], lesson.found)
    probability = np.where(is_taught[leader_of], result.probability[leader_of], clustering.probability)
    typed = given[given["confidence"].isna()]
    cluster[typed["row"]], probability[typed["row"]] = typed["label"], 1
    hold = firmness[leader_of]
    hold[given["row"][cluster[given["row"]] == given["label"]]] = EXAMPLE
    catalog = replace(catalog, hold=np.maximum(catalog.hold, firmness[today:]))
    taught = replace(
        clustering, cluster=cluster, probability=probability, inherited=redrawn(catalog, names[today:], space)
    )
    return taught, replace(lesson, hold=hold)


def asking_order(observed: Observation, clustering: Clustering, points: Points, lesson: Lesson | None) -> np.ndarray:
    """For each glitch (n,), 1 if it is the most worth labelling, 2 for the next, and so on; 0 if it is not ranked."""
    order, cluster = np.zeros(len(points), int), clustering.cluster
    leaders, leader_of = leaders_of(observed.glitches, observed.episode)
    family, labelled = pd.factorize(cluster[leaders])[0], np.zeros(len(leaders), bool)
    if lesson:
        typed = lesson.examples[lesson.examples["confidence"].isna() & (lesson.examples["row"] != UNMATCHED)]
        labelled[leader_of[typed["row"]]] = True
    view = view_of(clustering.space, points.take(leaders), observed.glitches.descriptors[leaders])
    unnamed = np.array([name == UNKNOWN or not is_named(name) for name in cluster[leaders]], bool)
    asked = worth_labelling(
        view.main, np.where(cluster[leaders] == NOISE, -1, family), clustering.probability[leaders], labelled, unnamed
    )
    order[leaders[asked]] = 1 + np.arange(len(asked))
    return order


def view_of(space: Space, points: Points, descriptors: np.ndarray) -> View:
    loudness = _PER_LOG_EXCESS * np.log(np.logaddexp(np.exp(descriptors[:, _LOUDNESS]) - _THRESHOLD, 1))
    if space.kind == "templates":
        noise = np.sqrt(points.variances.sum(axis=0) / max(len(points), 1))
        return View(np.c_[points.coordinates / noise, loudness], points.coordinates[:, :0])
    return View(np.c_[points.coordinates[:, _MAIN], loudness], np.delete(points.coordinates, [*_MAIN, _LOUDNESS], 1))


def _stand_ins(view: np.ndarray, found: np.ndarray, examples: pd.DataFrame) -> pd.DataFrame:
    """Members that count as examples of their family's name, where the examples in it leave that name standing.

    Moving a few glitches to another family by its name is a correction, which leaves most where they are. One new
    name divides a family that a person named; two replace its name, and so do labels on a third of its members.
    """
    from scipy.spatial import KDTree  # slow to import, and most runs do without

    rows, known, used = [], set(found), set(examples["label"])
    for name, members in pd.Series(found).groupby(found).indices.items():
        inside = examples[examples["row"].isin(members)]
        labels, free = set(inside["label"]), np.setdiff1d(members, inside["row"])
        if name in {NOISE, UNKNOWN, *labels} or len(labels - known) > 1 or 3 * len(inside) > len(members):
            continue
        if not labels:
            rows += thin(free, _STAND_INS * (name in used)).tolist()
        elif is_named(str(name)) or not any(is_named(label) or label not in known for label in labels):
            free = free[np.argsort(KDTree(view[inside["row"]]).query(view[free])[0])]
            count, spared = (_STAND_INS, 3) if labels - known else (4 * _STAND_INS, 8)
            rows += thin(free[len(free) // spared :], 2 * count + 1)[1::2].tolist()
    return pd.DataFrame({"row": np.array(rows, int), "label": found[rows]})


def _families(points: Points, found: np.ndarray, examples: np.ndarray, level: float) -> np.ndarray:
    """Numbers (n,) from 0. The `unknown` may be of many kinds, so an example among them has them grouped first."""
    from scipy.spatial import KDTree  # slow to import, and most runs do without

    family = pd.factorize(pd.Series(found).mask(np.isin(found, [NOISE, UNKNOWN])))[0]
    strays = np.flatnonzero(found == UNKNOWN)
    if len(labelled := np.intersect1d(strays, examples)):
        rows = np.union1d(thin(strays, _MOST_UNKNOWN), thin(labelled, _MOST_UNKNOWN))
        some = points.take(rows)
        groups = families_of(some, no_references(some).learnt(), level, np.zeros(len(rows), int))
        nearest = KDTree(some.coordinates).query(points.coordinates[strays])[1]
        for number, own in enumerate(rows_by_label(groups[nearest]).values(), family.max() + 1):
            family[strays[own]] = number
    return family
