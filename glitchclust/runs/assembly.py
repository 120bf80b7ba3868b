"""From glitches and their clustering to a run and its tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.doubt import doubts_of, subfamilies
from glitchclust.families.naming import resemblance
from glitchclust.families.nearest import nearest_families
from glitchclust.families.outcome import Clustering
from glitchclust.families.repeats import kind_of
from glitchclust.families.standing import Doubt
from glitchclust.families.supervision import Supervision
from glitchclust.families.teaching import asking_order
from glitchclust.mixture.points import Points
from glitchclust.observe.observed import Observation
from glitchclust.runs.class_mix import classes_within
from glitchclust.runs.fits import fit_families
from glitchclust.runs.run import Run
from glitchclust.waveform.descriptors import NAMES
from glitchclust.waveform.prototypes import Prototype

_TYPICAL = ["snr", "peak_frequency", "bandwidth", "duration"]
_EXEMPLARS = 5


def assemble(
    observed: Observation,
    clustering: Clustering,
    points: Points,
    supervision: Supervision | None = None,
    settled: dict[str, Prototype] | None = None,
) -> Run:
    looks = clustering.resemblance or resemblance(observed, clustering.cluster, observed.spectra)
    clustering = replace(clustering, resemblance=looks)
    count, inherited = len(observed.glitches), clustering.inherited.prototypes
    groups = pd.Series(np.arange(count)).groupby(clustering.cluster).indices
    members = {name: np.zeros(0, int) for name in inherited} | groups
    names = sorted(members, key=lambda name: (name in (NOISE, UNKNOWN), -len(members[name]), len(name), name))
    families = {name: members[name] for name in names if name not in (NOISE, UNKNOWN)}
    fits = fit_families(observed, points, clustering.space.likelihood, families, inherited, settled or {})
    present = {name: rows for name, rows in families.items() if len(rows)}
    doubts = doubts_of(clustering, list(present), observed.config.model.valley)
    assignments = _assignments(
        observed,
        clustering,
        fits.overlap,
        subfamily=pd.array(subfamilies(clustering, points, present), dtype=str),
        nearest_family=pd.array(nearest_families(clustering, points), dtype=str),
        ask=asking_order(observed, clustering, points, supervision),
        looks_like=pd.array(looks.looks_like, dtype=str),
        looks_like_probability=looks.probability,
    )
    columns = {column: assignments[column].to_numpy() for column in (*_TYPICAL, "match", "sign", "gps_time")}
    rows = [
        _cluster_row(
            name, {key: values[members[name]] for key, values in columns.items()}, name in families.keys() - inherited
        )
        for name in names
    ]
    clusters = pd.DataFrame(rows, columns=["name", "size", "new", *_TYPICAL, "positive_share", "exemplar_times"])
    clusters.insert(2, "share", clusters["size"] / max(count, 1))
    kinds = {name: kind_of(observed.glitches["snr"][rows], fits.overlap[rows]) for name, rows in present.items()}
    clusters["standing"] = pd.array([doubts[name].standing if name in doubts else "" for name in names], dtype=str)
    clusters["kind"] = pd.array([kinds.get(name, "") for name in names], dtype=str)
    commonest = {name: classes_within(looks.looks_like[rows])[0] for name, rows in present.items()}
    clusters["looks_like"] = pd.array([commonest.get(name, "") for name in names], dtype=str)
    clusters["may_be_several"] = np.array([doubts.get(name, Doubt()).may_be_several for name in names], bool)
    clusters["may_belong_with"] = pd.array([doubts.get(name, Doubt()).may_belong_with for name in names], dtype=str)
    return Run(
        observation=observed,
        clustering=clustering,
        assignments=assignments,
        clusters=clusters.astype({"name": str, "size": int, "share": float, "new": bool, "exemplar_times": str}),
        features=_features(observed, clustering, points),
        prototypes=fits.prototypes,
        delay=fits.delay,
        typicality=fits.typicality,
        lesson=supervision,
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


def _cluster_row(name: str, members: dict[str, np.ndarray], new: bool) -> list[object]:
    clear = np.nan_to_num(members["match"], nan=1) * np.minimum(members["snr"], 30)
    exemplars = members["gps_time"][np.argsort(-clear, kind="stable")[:_EXEMPLARS]]
    signs = members["sign"][members["sign"] != 0]
    positive = np.mean(signs > 0) if len(signs) else np.nan
    typical = [np.median(members[column]) if len(clear) else np.nan for column in _TYPICAL]
    return [name, len(clear), new, *typical, positive, " ".join(f"{time:.6f}" for time in exemplars)]


def _features(observed: Observation, clustering: Clustering, points: Points) -> pd.DataFrame:
    table = pd.DataFrame(observed.glitches.descriptors, columns=list(NAMES))
    if clustering.space.kind != "templates":
        return table
    return table.join(pd.DataFrame(points.coordinates).rename(columns=lambda number: f"landmark_{number + 1}"))
