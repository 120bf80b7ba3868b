"""Each step makes a file of one format look, in memory, like one of the next. The file itself is never changed."""

import json

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.runs.stored.forms import KEYS, keys_of
from glitchclust.runs.stored.nodes import Node
from glitchclust.runs.stored.schema import FORMAT_VERSION

_WINDOW_SECONDS_1 = 2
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


_STEPS = {1: _from_1}
