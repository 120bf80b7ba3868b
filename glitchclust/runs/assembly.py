"""From glitches and their clustering to a run and its tables."""

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.doubt import describe_doubt
from glitchclust.families.lesson import Lesson
from glitchclust.families.nearest import nearest_families
from glitchclust.families.outcome import Clustering
from glitchclust.families.teaching import asking_order
from glitchclust.mixture.points import Points
from glitchclust.observe.observed import Observation
from glitchclust.runs.fits import fit_families
from glitchclust.runs.run import Run
from glitchclust.waveform.descriptors import NAMES

_TYPICAL = ["snr", "peak_frequency", "bandwidth", "duration"]
_EXEMPLARS = 5


def assemble(observed: Observation, clustering: Clustering, points: Points, lesson: Lesson | None = None) -> Run:
    count, inherited = len(observed.glitches), clustering.inherited.prototypes
    groups = pd.Series(np.arange(count)).groupby(clustering.cluster).indices
    members = {name: np.zeros(0, int) for name in inherited} | groups
    names = sorted(members, key=lambda name: (name in (NOISE, UNKNOWN), -len(members[name]), len(name), name))
    families = {name: members[name] for name in names if name not in (NOISE, UNKNOWN)}
    fits = fit_families(observed, points, families, inherited)
    phrases, subfamily = describe_doubt(points, families, observed.config.model.valley)
    assignments = _assignments(
        observed,
        clustering,
        fits.overlap,
        subfamily=pd.array(subfamily, dtype=str),
        nearest_family=pd.array(nearest_families(clustering, points), dtype=str),
        ask=asking_order(observed, clustering, points, lesson),
    )
    rows = [_cluster_row(name, assignments.iloc[members[name]], name in families.keys() - inherited) for name in names]
    clusters = pd.DataFrame(rows, columns=["name", "size", "new", *_TYPICAL, "positive_share", "exemplar_times"])
    clusters.insert(2, "share", clusters["size"] / max(count, 1))
    clusters["standing"] = pd.array([phrases.get(name, "") for name in names], dtype=str)
    return Run(
        observation=observed,
        clustering=clustering,
        assignments=assignments,
        clusters=clusters.astype({"name": str, "size": int, "share": float, "new": bool, "exemplar_times": str}),
        features=_features(observed, clustering, points),
        prototypes=fits.prototypes,
        delay=fits.delay,
        typicality=fits.typicality,
        lesson=lesson,
    )


def _assignments(observed: Observation, clustering: Clustering, overlap: np.ndarray, **further: object) -> pd.DataFrame:
    glitches = observed.glitches
    table = pd.DataFrame(
        {
            "gps_time": glitches["gps_time"].round(6),
            "cluster": pd.array(clustering.cluster, dtype=str),
            "probability": clustering.probability,
            "snr": glitches["snr"],
            "sign": np.sign(np.nan_to_num(overlap)).astype(int),
            **{name: glitches[name] for name in ("peak_frequency", "bandwidth", "duration")},
            "match": np.minimum(np.abs(overlap), 1),
            **{name: glitches[name] for name in ("fisher_p", "fisher_frequency", "log_evidence")},
            "component": clustering.component,
            "episode": observed.episode,
            **further,
        }
    )
    for name, column in observed.triggers.items():
        while name in table:
            name = f"trigger_{name}"
        table[name] = column
    return table


def _cluster_row(name: str, members: pd.DataFrame, new: bool) -> list[object]:
    clear = members["match"].fillna(1) * np.minimum(members["snr"], 30)
    exemplars = members["gps_time"][clear.nlargest(_EXEMPLARS).index]
    positive = (members["sign"][members["sign"] != 0] > 0).mean()
    return [name, len(members), new, *members[_TYPICAL].median(), positive, " ".join(f"{t:.6f}" for t in exemplars)]


def _features(observed: Observation, clustering: Clustering, points: Points) -> pd.DataFrame:
    table = pd.DataFrame(observed.glitches.descriptors, columns=list(NAMES))
    if clustering.space.kind != "templates":
        return table
    return table.join(pd.DataFrame(points.coordinates).rename(columns=lambda number: f"landmark_{number + 1}"))
