"""Each step makes a file of one format look, in memory, like one of the next. The file itself is never changed."""

import json
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.families.lineage import trace
from glitchclust.families.parts import UNTRACED, identity_of, parts_table
from glitchclust.families.space import learn_space
from glitchclust.runs.stored import lineage_schema, supervision_schema, witness_schema
from glitchclust.runs.stored.forms import KEYS, TABLE, keys_of
from glitchclust.runs.stored.nodes import Node
from glitchclust.runs.stored.schema import FORMAT_VERSION, GLITCHES, SPACE
from glitchclust.signal.spectra import concatenate_spectra
from glitchclust.waveform.measure import concatenate_glitches

_WINDOW_SECONDS_1 = 2
_PLACEHOLDERS_1 = 1.0e9, 1.02e9  # the GPS times that snippets without any were given
_BINS_2 = 24
_VALUES_1 = "gps_time snr peak_frequency bandwidth duration fisher_p fisher_frequency log_evidence window_time"
_DESCRIPTORS_1 = (
    "log_frequency log_bandwidth log_duration frequency_skew time_skew frequency_peakiness time_peakiness"
    " chirp arch phase_cos phase_sin"
)


def upgrade(file: Node) -> None:
    """To today's format."""
    version = int(file["format_version"])
    if version > FORMAT_VERSION:
        raise GlitchclustError(f"its format, version {version}, is newer than this glitchclust: upgrade it")
    if version < min(_STEPS):
        raise GlitchclustError(f"its format, version {version}, is none that glitchclust has written")
    for older in range(version, FORMAT_VERSION):
        _STEPS[older](file)


def _from_1(file: Node) -> None:
    for glitches in (file["glitches"], file["inherited"]["references"]):
        _glitches_from_1(glitches)
    _episodes_from_1(file["assignments"])
    if file["space"]["kind"] == "families":  # its templates served features that are gone
        file["space"]["templates"] = file["space"]["templates"][:0]
    _catalog_from_1(file["inherited"])
    valley = float(re.findall(r"^  valley: (.*)$", file["config"], re.MULTILINE)[0])
    file["tree"]["whole"] = int(np.sum(file["tree"]["depth"] <= valley))
    file["traced"] = lambda: _lineage_from_1(file)


def _glitches_from_1(glitches: Node) -> None:
    """No repeats were sought, so each train is the glitch alone."""
    names, values = _VALUES_1.split(), glitches["values"]
    time, duration = (values[:, names.index(name)] for name in ("gps_time", "duration"))
    glitches["values"] = np.column_stack([values, time - duration / 2, time + duration / 2])
    glitches["value_names"] = [*names, "train_start", "train_end"]
    glitches["descriptor_names"] = _DESCRIPTORS_1.split()
    glitches["feature_version"] = 1
    glitches["window_seconds"] = _WINDOW_SECONDS_1
    glitches["sample_rate"] = lambda: glitches["waveforms"]["samples"] // _WINDOW_SECONDS_1
    glitches["scans"] = np.zeros((len(values), 0), np.uint8)


def _episodes_from_1(assignments: Node) -> None:
    columns = keys_of(assignments)
    if "episode" in columns:  # the user's own column
        free = "trigger_episode"
        while free in columns:
            free = f"trigger_{free}"
        assignments[free] = assignments["episode"]
        columns[columns.index("episode")] = free
    columns.insert(columns.index("component") + 1, "episode")
    assignments[KEYS] = json.dumps(columns)
    assignments["episode"] = np.arange(len(assignments["gps_time"]))


def _catalog_from_1(catalog: Node) -> None:
    """Each family is one part, and was seen when its references were. The runs before left no identity or counts."""
    names, family = keys_of(catalog["prototypes"]), catalog["family"]
    times, snr = catalog["references"]["values"][:, :2].T
    seen = pd.Series(times).mask(lambda time: (time + 2).between(*_PLACEHOLDERS_1)).groupby(family)
    parts = parts_table(
        id=[identity_of(snr[family == index]) for index in range(len(names))],
        family=names,
        number=range(len(names)),
        founder=UNTRACED,
        size=catalog["sizes"],
        first_seen=seen.min().to_numpy(),
        last_seen=seen.max().to_numpy(),
    )
    catalog["parts"], catalog["part"] = TABLE.stored(parts), family
    catalog["hold"] = np.zeros(len(family), int)
    catalog["chain"] = np.full(min(len(names), 1), UNTRACED)
    none = {"spans": np.zeros((0, 2)), "seconds": np.zeros(0), "parts": np.zeros(0, int)}
    catalog["recent"] = none | {"counts": np.zeros((0, 0, _BINS_2))}


def _lineage_from_1(file: Node) -> dict[str, Any]:
    """Merges left no record, but the tree, cut where the run cut it, still shows what they merged."""
    cluster, component, tree = file["cluster"], file["component"], file["tree"]
    groups = np.arange(component.max(initial=-1) + 1)
    for kept, joined in zip(tree["kept"], tree["joined"][: tree["whole"]], strict=False):
        groups[groups == joined] = kept
    group, origin = np.r_[groups, -1][component], cluster.copy()
    pieces = pd.DataFrame({"name": cluster, "group": group}).value_counts().reset_index()
    for name, lesser in pieces.loc[pieces["name"].duplicated(), ["name", "group"]].to_numpy():
        origin[(cluster == name) & (group == lesser)] = f"{name}\n{lesser}"  # no name holds a line break
    times, snr = file["glitches"]["values"][:, :2].T
    identity = identity_of(file["live"], times, snr, pd.factorize(cluster)[0])
    times = times if file["has_times"] else np.full(len(times), np.nan)
    lineage = trace(identity, TABLE.restored(file["inherited"]["parts"]), origin, times, lambda rows, ids: ids[0])
    parts = lineage.parts.assign(family=[name.partition("\n")[0] for name in lineage.parts["family"]])
    parts = parts.assign(number=parts.groupby("family")["number"].transform("first")).astype({"family": str})
    return {"identity": identity, "parts": TABLE.stored(parts), "part": lineage.part}


def _from_2(file: Node) -> None:
    file["spectra"] = vars(concatenate_spectra([]))
    for part in supervision_schema, lineage_schema, witness_schema:
        part.upgrade_from_2(file)
    rate = file["glitches"]["sample_rate"]
    file["inherited"]["strays"] = lambda: GLITCHES.stored(concatenate_glitches([], int(rate)))
    file["is_stray"] = lambda: np.zeros(len(file["cluster"]), bool)
    file["adoptions"] = np.zeros(0, int)
    file["space"] = partial(_space_from_2, file, file["space"])
    _doubts_from_2(file["clusters"])


def _space_from_2(file: Node, space: Node) -> dict[str, Any]:
    """Its scales were fixed, so they are learnt now."""
    parts = [GLITCHES.restored(node) for node in (file["glitches"], file["inherited"]["references"])]
    learnt = learn_space("families", concatenate_glitches(parts, parts[0].sample_rate), seed=0)
    return SPACE.stored(replace(learnt, kind=space["kind"], templates=space["templates"]))


def _doubts_from_2(clusters: Node) -> None:
    """They were kept only in words."""
    if "standing" in clusters:
        standing = pd.Series(clusters["standing"], dtype=object)
        clusters["may_be_several"] = standing.str.startswith("may be several").to_numpy(bool)
        clusters["may_belong_with"] = standing.str.extract("may belong with (.*)")[0].fillna("").to_numpy(object)
        clusters[KEYS] = json.dumps([*keys_of(clusters), "may_be_several", "may_belong_with"])


_STEPS = {1: _from_1, 2: _from_2}
