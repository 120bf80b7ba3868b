"""From a run's inputs to its measured glitches. Every trigger ends up measured, or skipped with a reason."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.base.gpstime import describe_span
from glitchclust.base.in_memory import InMemory, Input
from glitchclust.base.memory import return_freed_memory
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.config.sections import Config
from glitchclust.inputs.opendata import OpenData, find_open_data
from glitchclust.inputs.snippets import SnippetSource, open_snippets
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.inputs.strain.source import INVALID, UNCOVERED, Exclusion, StrainSource
from glitchclust.inputs.tables.triggers import Triggers, read_triggers
from glitchclust.observe import selection
from glitchclust.observe.below_band import BELOW_BAND
from glitchclust.observe.cache import Cache
from glitchclust.observe.observed import Observation
from glitchclust.observe.tasks import Extracted, search_tasks, snippet_tasks, trigger_tasks, with_neighbours
from glitchclust.observe.workers import run_tasks
from glitchclust.signal.spectra import concatenate_spectra
from glitchclust.signal.strain import PADDING
from glitchclust.waveform.measure import Glitches, concatenate_glitches

log = logging.getLogger(__name__)

_Skipped = tuple[np.ndarray, np.ndarray]  # times (n,) and reasons (n,)


def observe(config: Config) -> Observation:
    """Measure the glitches in the config's inputs."""
    if config.snippets:
        if config.strain or config.triggers:
            raise GlitchclustError("snippets cannot be combined with strain or triggers: give one or the other")
        return _observe_snippets(config)
    return _observe_triggers(config) if config.triggers else _search(config, open_source(config))


def open_source(config: Config, near: np.ndarray | None = None) -> StrainSource:
    """The config's strain. Open data is fetched first: all of it, or only what is needed `near` some GPS times."""
    strain: Sequence[Input] = config.strain
    if not strain:
        strain = _open_data(config).fetch(_span(config) if near is None else near[:, None] + [-PADDING, PADDING])
    return open_strain(strain, config.channel, config.detector, config.quality, config.keep_injections, _span(config))


def _span(config: Config) -> tuple[float, float]:
    return (config.start or -np.inf) - PADDING, (config.end or np.inf) + PADDING


def _open_data(config: Config) -> OpenData:
    if not config.detector or config.start is None or config.end is None:
        raise GlitchclustError("no input: give --strain, --snippets, or --detector with --start and --end")
    if config.cache is None:
        raise GlitchclustError("open data needs a folder to go to: give `out` or `cache`")
    Cache(config.cache).check_writable()
    return find_open_data(config.detector, *_span(config), config.cache / "open-data", config.signal.sample_rate)


def detector_of(config: Config) -> str:
    """The detector that a run will observe, from headers alone; "" if they do not say."""
    if config.detector:
        return config.detector
    return _open_snippets(config).detector if config.snippets else open_source(config).detector


def _open_snippets(config: Config) -> SnippetSource:
    given = config.snippets
    return open_snippets(given.get("snippets") if isinstance(given, InMemory) else given, config.snippet_rate)


def _observe_snippets(config: Config) -> Observation:
    source = _open_snippets(config)
    exclusions = selection.unselected(config)
    name = "the snippets" if isinstance(config.snippets, InMemory) else str(config.snippets)
    if exclusions and not source.has_times:
        raise GlitchclustError(f"{name}: there are no GPS times to select by start, end or segments")
    if (seconds := source.length / source.sample_rate) < WINDOW_SECONDS:
        log.warning("%s: snippets of %g s are filled to %d s with zeros after whitening", name, seconds, WINDOW_SECONDS)
    table = pd.DataFrame({"trigger_time": source.gps_times, "snippet": np.arange(source.count)})
    reasons = selection.excluded(source.gps_times, exclusions)
    parts = run_tasks(list(snippet_tasks(source, reasons == "", config.signal)), config)
    glitches = _collect(parts, reasons, config)
    _refuse_if_all_skipped(reasons, name)
    facts: dict[str, Any] = {
        "channel": "",
        "detector": config.detector or source.detector,
        "has_times": source.has_times,
        "spectra": concatenate_spectra([]),
    }
    return _observed(config, glitches, table, reasons, live=np.zeros((0, 2)), **facts)


def _open_triggered(config: Config, unselected: list[Exclusion]) -> tuple[StrainSource, Triggers, np.ndarray]:
    """The strain, its triggers, and the (n, 2) times at which there is strain, fetched or not."""
    if config.strain:
        source = open_source(config)
        return source, read_triggers(config.triggers, source.detector, source.channel), source.segments
    offered = _open_data(config).spans
    triggers = read_triggers(config.triggers, config.detector, config.channel or "the strain")
    return open_source(config, triggers.times[selection.excluded(triggers.times, unselected) == ""]), triggers, offered


def _observe_triggers(config: Config) -> Observation:
    unselected = selection.unselected(config)
    name = listing(map(str, config.triggers), 3)
    source, triggers, segments = _open_triggered(config, unselected)
    times = triggers.times
    exclusions = [*unselected, *source.excluded]
    reasons = selection.excluded(times, [*exclusions, *selection.outside(source.segments, UNCOVERED)])
    if len(reasons) and (reasons == UNCOVERED).all():
        spans = f"the triggers ({describe_span(times)}) and the strain ({describe_span(source.segments)})"
        raise GlitchclustError(f"{name}: {spans} do not overlap")
    parts = run_tasks(list(trigger_tasks(source, with_neighbours(times)[reasons == ""], config.signal)), config)
    live = _alive(intervals.subtract(segments, selection.spans(exclusions)), parts)
    facts = _facts(source, parts)
    glitches = _collect(parts, reasons, config)
    foreign = triggers.skipped["gps_time"].to_numpy(), triggers.skipped["reason"].to_numpy(object)
    if not len(glitches):
        _refuse_if_all_skipped(np.concatenate([reasons, foreign[1]]), name)
    if triggers.analysed is not None:
        live = intervals.intersect(live, triggers.analysed)
    measured = reasons == ""
    # A run's own assignments.csv, given as triggers, has such names already.
    table = triggers.take(np.flatnonzero(measured))
    table.columns = [
        "trigger_time",
        *(re.sub(r"^(trigger_)+time$", r"trigger_\g<0>", one) for one in table.columns[1:]),
    ]
    skipped = [(times[~measured], reasons[~measured]), foreign]
    return _observed(config, glitches, table, reasons[measured], skipped, live=live, **facts)


def _search(config: Config, source: StrainSource) -> Observation:
    exclusions = [*selection.unselected(config), *source.excluded]
    name = listing(map(str, config.strain), 3) or "open data"
    wanted = intervals.subtract(source.segments, selection.spans(exclusions))
    if not len(wanted):
        causes = "; ".join(dict.fromkeys(selection.excluded(source.segments.mean(axis=1), exclusions)))
        raise GlitchclustError(f"{name}: all of the strain ({describe_span(source.segments)}) is left out: {causes}")
    parts = run_tasks(list(search_tasks(source, wanted, config.signal)), config)
    if not len(live := _alive(wanted, parts)):
        # A trigger in the best place would be skipped too, and its reason names the cause.
        best = wanted[np.diff(wanted).argmax()].mean(keepdims=True)
        (cause,) = next(trigger_tasks(source, with_neighbours(best), config.signal))().reasons
        raise GlitchclustError(f"{name}: none of its {np.diff(wanted).sum():g} s could be analysed: {cause}")
    table = pd.DataFrame({"trigger_time": np.concatenate([part.times for part in parts])})
    reasons = np.full(len(table), "", object)
    facts = _facts(source, parts)
    glitches = _collect(parts, reasons, config)
    return _observed(config, glitches, table, reasons, [_invalid(source, config)], live=live, **facts)


def _invalid(source: StrainSource, config: Config) -> _Skipped:
    """A skipped row for each span that a search left out because its frames are marked as invalid."""
    spans = selection.spans([row for row in source.excluded if row[2] == INVALID])
    spans = intervals.subtract(spans, selection.spans(selection.unselected(config)))
    reasons = [f"the {end - start:g} s from here were not searched: {INVALID}" for start, end in spans]
    return spans[:, 0], np.array(reasons, object)


def _facts(source: StrainSource, parts: list[Extracted]) -> dict[str, Any]:
    spectra = concatenate_spectra([part.spectra for part in parts])
    return {"channel": source.channel, "detector": source.detector, "has_times": True, "spectra": spectra}


def _alive(segments: np.ndarray, parts: list[Extracted]) -> np.ndarray:
    return intervals.subtract(segments, np.vstack([np.zeros((0, 2)), *(part.dead for part in parts)]))


def _collect(parts: list[Extracted], reasons: np.ndarray, config: Config) -> Glitches:
    """The tasks' glitches. The tasks cover the triggers that have no reason yet, and fill in theirs.

    `parts` is emptied, or a large run would hold its glitches three times over.
    """
    for fault in dict.fromkeys(fault for part in parts for fault in part.faults):
        log.warning("left out part of an %s", fault)
    reasons[reasons == ""] = [reason for part in parts for reason in part.reasons]
    low_events = Counter(reason for part in parts for reason in part.reasons if BELOW_BAND in reason)
    if low_events:
        log.warning(
            "left out %d loud events below the band. For most, %s: to measure them, give a lower --low-frequency",
            low_events.total(),
            low_events.most_common(1)[0][0].replace("its", "the"),
        )
    glitches = concatenate_glitches([part.glitches for part in parts], config.signal.sample_rate)
    parts.clear()
    return_freed_memory()
    return glitches


def _refuse_if_all_skipped(reasons: np.ndarray, name: str) -> None:
    if len(reasons) and (reasons != "").all():
        counts = pd.Series(reasons).value_counts().head(3)
        causes = "; ".join(f"{reason} ({count})" for reason, count in counts.items())
        raise GlitchclustError(f"{name}: none of the {len(reasons)} triggers could be analysed: {causes}")


def _observed(
    config: Config,
    glitches: Glitches,
    table: pd.DataFrame,
    reasons: np.ndarray,
    skipped: Sequence[_Skipped] = (),
    **facts: Any,
) -> Observation:
    """Apply the cuts on what was measured, and sort by time. `glitches` are the rows of `table` with no reason."""
    rows = np.flatnonzero(reasons == "")
    times = table["trigger_time"].to_numpy()
    reasons[rows] = selection.out_of_range(glitches, config)
    if facts["channel"]:  # snippets of one time may be of different detectors, or simulated
        for row, reason in selection.repeats(glitches, times[rows]).items():
            reasons[rows[row]] = reason
    kept = np.flatnonzero(reasons[rows] == "")
    kept = kept[np.argsort(glitches["gps_time"][kept], kind="stable")]
    left_out = reasons != ""
    skipped_times, why = map(np.concatenate, zip((times[left_out], reasons[left_out]), *skipped, strict=True))
    order = np.argsort(skipped_times, kind="stable")
    return Observation(
        config=config,
        glitches=glitches.take(kept),
        triggers=table.iloc[rows[kept]].reset_index(drop=True),
        skipped=pd.DataFrame({"gps_time": skipped_times[order], "reason": pd.array(why[order], str)}),
        **facts,
    )
