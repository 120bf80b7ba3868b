"""What results.h5 holds, path by path. docs/outputs.md says what each means.

Once a format is released, any change here needs a new FORMAT_VERSION and a step in upgrades.py.
"""

from typing import Any

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.config.parsing import config_from_yaml, config_to_yaml
from glitchclust.families.catalog import Catalog
from glitchclust.families.naming import Resemblance
from glitchclust.families.outcome import Clustering, Sampling
from glitchclust.families.space import Space
from glitchclust.grouping.tree import Tree
from glitchclust.mixture.scales import Scales
from glitchclust.observe.observed import Observation
from glitchclust.runs.run import Run
from glitchclust.runs.stored.forms import ARRAY, TABLE, TEXT, Form, inline, named, optional, record, single, stored_as
from glitchclust.runs.stored.lineage_schema import LINEAGE, RECENT
from glitchclust.runs.stored.supervision_schema import SUPERVISION
from glitchclust.runs.stored.witness_schema import WITNESSES
from glitchclust.signal.spectra import NoiseSpectra
from glitchclust.waveform import descriptors
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.maps import map_size
from glitchclust.waveform.measure import MEASURES, Glitches
from glitchclust.waveform.packed import PackedWaveforms
from glitchclust.waveform.prototypes import Prototype
from glitchclust.waveform.remainders import REMAINDER_BYTES
from glitchclust.waveform.scans import SCAN_BYTES

FORMAT_VERSION = 3
_BATCH = 64


def describe_again(waveforms: PackedWaveforms, sample_rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Today's descriptors and maps of stored waveforms."""
    described = np.zeros((len(waveforms), len(descriptors.NAMES)))
    maps = np.zeros((len(waveforms), map_size(sample_rate)), np.uint8)
    for first in range(0, len(waveforms), _BATCH):
        rows = np.arange(first, min(first + _BATCH, len(waveforms)))
        spectra = spectra_of(waveforms.unpack(rows))
        described[rows], maps[rows] = descriptors.describe(spectra, sample_rate)
    return described, maps


def _stored_glitches(glitches: Glitches) -> dict[str, Any]:
    return {
        "sample_rate": glitches.sample_rate,
        "window_seconds": WINDOW_SECONDS,
        "feature_version": descriptors.VERSION,
        "value_names": ARRAY.stored(MEASURES),
        "values": glitches.values,
        "descriptor_names": ARRAY.stored(descriptors.NAMES),
        "descriptors": glitches.descriptors,
        "maps": glitches.maps,
        "waveforms": WAVEFORMS.stored(glitches.waveforms),
        "scans": glitches.scans,
        "remainders": glitches.remainders,
    }


def _restored_glitches(node: Any) -> Glitches:
    if node["window_seconds"] != WINDOW_SECONDS:
        raise ValueError(f"its window is {node['window_seconds']} s, not {WINDOW_SECONDS} s")
    waveforms, columns = WAVEFORMS.restored(node["waveforms"]), list(node["value_names"])
    current = node["feature_version"] == descriptors.VERSION and tuple(node["descriptor_names"]) == descriptors.NAMES
    if not current:
        node["descriptors"], node["maps"] = describe_again(waveforms, int(node["sample_rate"]))
        node["feature_version"] = descriptors.VERSION
        node["descriptor_names"] = descriptors.NAMES
    return Glitches(
        values=node["values"].take([columns.index(name) for name in MEASURES], axis=1),
        descriptors=node["descriptors"],
        maps=node["maps"],
        waveforms=waveforms,
        scans=node["scans"] if node["scans"].size else np.zeros((len(waveforms), SCAN_BYTES), np.uint8),
        remainders=node["remainders"]
        if "remainders" in node
        else np.zeros((len(waveforms), REMAINDER_BYTES), np.uint8),
    )


CONFIG = Form(lambda config: TEXT.stored(config_to_yaml(config)), config_from_yaml)
WAVEFORMS = record(
    PackedWaveforms,
    samples=single(int),
    first_sample=ARRAY,
    length=ARRAY,
    first_bin=ARRAY,
    bins=ARRAY,
    offset=ARRAY,
    scale=ARRAY,
    values=ARRAY,
)
GLITCHES = Form(_stored_glitches, _restored_glitches)
PROTOTYPES = named(record(Prototype, waveform=ARRAY, spread=ARRAY))
TREE = record(Tree, kept=ARRAY, joined=ARRAY, depth=ARRAY, whole=single(int))
SCALES = record(
    Scales, log_volume=single(float), **dict.fromkeys(["centre", "whitening", "anchors", "log_spread"], ARRAY)
)
SPACE = record(Space, kind=single(str), templates=ARRAY, map_axes=ARRAY, scales=SCALES)
SAMPLING = record(
    Sampling,
    traces=named(ARRAY),
    burn_in=single(int),
    rhat=named(single(float)),
    ess=named(single(float)),
    agreement=single(float),
    converged=single(bool),
    outcome=single(str),
    family_counts=ARRAY,
    rows=ARRAY,
    components=ARRAY,
    families=ARRAY,
)
CATALOG = record(
    Catalog,
    prototypes=PROTOTYPES,
    parts=TABLE,
    references=GLITCHES,
    part=ARRAY,
    firmness=stored_as("hold", ARRAY),
    retired=ARRAY,
    ancestors=stored_as("chain", ARRAY),
    recent=RECENT,
    strays=GLITCHES,
)
OBSERVATION = record(
    Observation,
    config=CONFIG,
    channel=single(str),
    detector=single(str),
    live=ARRAY,
    has_times=single(bool),
    glitches=GLITCHES,
    triggers=TABLE,
    skipped=TABLE,
    spectra=record(NoiseSpectra, spans=ARRAY, asd=ARRAY),
)
CLUSTERING = record(
    Clustering,
    **dict.fromkeys(["cluster", "probability", "component", "is_stray", "adoptions"], ARRAY),
    tree=TREE,
    space=SPACE,
    inherited=CATALOG,
    sampling=optional(SAMPLING),
    resemblance=optional(record(Resemblance, looks_like=ARRAY, probability=ARRAY)),
)
RUN = record(
    Run,
    observation=inline(OBSERVATION),
    clustering=inline(CLUSTERING),
    **dict.fromkeys(["assignments", "clusters", "features"], TABLE),
    prototypes=PROTOTYPES,
    delay=ARRAY,
    typicality=ARRAY,
    witnesses=optional(WITNESSES),
    traced=LINEAGE,
    lesson=optional(SUPERVISION),
)
