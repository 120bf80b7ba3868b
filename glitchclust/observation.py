"""From a run's inputs to its measured glitches. Every trigger ends up measured, or skipped with a reason."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from glitchclust import intervals
from glitchclust.errors import GlitchclustError
from glitchclust.extraction import Extracted, search_pieces, snippet_pieces, trigger_pieces, with_neighbours
from glitchclust.io.opendata import fetch_open_data
from glitchclust.io.segments import read_segments
from glitchclust.io.snippets import open_snippets
from glitchclust.io.strain import open_strain
from glitchclust.io.strain_source import Exclusion, StrainSource
from glitchclust.io.triggers import read_triggers
from glitchclust.parallel import run_pieces
from glitchclust.records import WINDOW_SECONDS
from glitchclust.results import Observed
from glitchclust.settings import Config
from glitchclust.signal.strain import PADDING
from glitchclust.waveform.measure import Glitches, join_glitches

log = logging.getLogger(__name__)

_SAME_PEAK = 0.002  # seconds between two measurements of one peak


def observe(config: Config, snippets: Any = None) -> Observed:
    """Measure the glitches in the config's inputs, or in `snippets` that are in memory."""
    if snippets is not None or config.snippets:
        if config.strain or config.triggers:
            raise GlitchclustError("snippets cannot be combined with strain or triggers: give one or the other")
        return _observe_snippets(config, config.snippets if snippets is None else snippets)
    source = open_source(config)
    return _observe_triggers(config, source) if config.triggers else _search(config, source)


def open_source(config: Config) -> StrainSource:
    """The config's strain, fetched first if it is open data."""
    paths = list(config.strain)
    span = (config.start or -np.inf) - PADDING, (config.end or np.inf) + PADDING
    if not paths:
        if not config.detector or config.start is None or config.end is None:
            raise GlitchclustError("no input: give --strain, --snippets, or --detector with --start and --end")
        if config.cache is None:
            raise GlitchclustError("open data needs a folder to go to: give `out` or `cache`")
        rate = 4096 if config.signal.sample_rate <= 4096 else 16384
        paths = fetch_open_data(config.detector, *span, config.cache / "open-data", rate)
    return open_strain(paths, config.channel, config.detector, config.quality, config.keep_injections, span)


def _observe_snippets(config: Config, snippets: Any) -> Observed:
    source = open_snippets(snippets, config.snippet_rate)
    name = str(config.snippets or "the snippets")
    if (seconds := source.length / source.sample_rate) < WINDOW_SECONDS:
        log.warning("%s: snippets of %g s are filled to %d s with zeros after whitening", name, seconds, WINDOW_SECONDS)
    table = pd.DataFrame({"trigger_time": source.gps_times, "snippet": np.arange(source.count)})
    reasons = _exclude(source.gps_times, _unselected(config))
    pieces = snippet_pieces(source, np.flatnonzero(reasons == ""), config.signal)
    glitches = _collect(run_pieces(list(pieces), config), reasons, config)
    _require_some(glitches, reasons, name)
    facts = {"channel": "", "detector": config.detector or source.detector, "has_times": source.has_times}
    return _observed(config, glitches, table, reasons, [], live=np.zeros((0, 2)), **facts)


def _observe_triggers(config: Config, source: StrainSource) -> Observed:
    triggers = read_triggers(config.triggers, source.detector)
    table = triggers.table.rename(columns={"trigger_time": "trigger_trigger_time", "gps_time": "trigger_time"})
    times, exclusions = table["trigger_time"].to_numpy(), [*_unselected(config), *source.excluded]
    gaps = intervals.subtract([-np.inf, np.inf], source.segments)
    reasons = _exclude(times, [*exclusions, *((a, b, "no strain file covers this time") for a, b in gaps)])
    name = ", ".join(map(str, config.triggers[:3]))
    if len(times) and not intervals.contains(source.segments, times).any():
        raise GlitchclustError(
            f"{name}: the triggers (GPS {times[0]:.1f} to {times[-1]:.1f}) and the strain "
            f"(GPS {source.segments[0, 0]:.1f} to {source.segments[-1, 1]:.1f}) do not overlap"
        )
    pieces = list(trigger_pieces(source, with_neighbours(times)[reasons == ""], config.signal))
    parts = run_pieces(pieces, config)
    glitches = _collect(parts, reasons, config)
    if len(times) + len(triggers.skipped):
        _require_some(glitches, np.r_[reasons, triggers.skipped["reason"]], name)
    damaged = [intervals.subtract(piece.span, part.live) for piece, part in zip(pieces, parts, strict=True)]
    live = intervals.subtract(source.segments, np.vstack([_spans(exclusions), *damaged]))
    return _observed(config, glitches, table, reasons, [triggers.skipped], live=live, **_facts(source))


def _search(config: Config, source: StrainSource) -> Observed:
    exclusions, name = [*_unselected(config), *source.excluded], ", ".join(map(str, config.strain[:3])) or "open data"
    wanted = intervals.subtract(source.segments, _spans(exclusions))
    if not len(wanted):
        span = f"GPS {source.segments[0, 0]:.1f} to {source.segments[-1, 1]:.1f}"
        causes = "; ".join(dict.fromkeys(_exclude(source.segments.mean(axis=1), exclusions)))
        raise GlitchclustError(f"{name}: all of the strain ({span}) is left out: {causes}")
    parts = run_pieces(list(search_pieces(source, wanted, config.signal)), config)
    live = intervals.intersect(wanted, np.vstack([part.live for part in parts]))
    if not len(live):
        longest = wanted[np.diff(wanted).argmax()]
        probe = next(trigger_pieces(source, with_neighbours(longest.mean(keepdims=True)), config.signal))()
        raise GlitchclustError(f"{name}: none of its {np.diff(wanted).sum():g} s could be analysed: {probe.reasons[0]}")
    times = np.concatenate([part.times for part in parts])
    reasons = np.full(len(times), "", object)
    glitches = _collect(parts, reasons, config)
    outside = _exclude(times, exclusions)
    glitches = glitches.take(np.flatnonzero(outside[reasons == ""] == ""))
    reasons = np.where(outside == "", reasons, outside)
    return _observed(config, glitches, pd.DataFrame({"trigger_time": times}), reasons, [], live=live, **_facts(source))


def _facts(source: StrainSource) -> dict[str, Any]:
    return {"channel": source.channel, "detector": source.detector, "has_times": True}


def _unselected(config: Config) -> list[Exclusion]:
    """The times that the user left out."""
    exclusions: list[Exclusion] = []
    if config.start is not None:
        exclusions.append((-np.inf, config.start, "before the start time"))
    if config.end is not None:
        exclusions.append((config.end, np.inf, "after the end time"))
    if config.segments:
        gaps = intervals.subtract([-np.inf, np.inf], read_segments(config.segments))
        exclusions += [(start, end, "outside the segments") for start, end in gaps]
    return exclusions


def _spans(exclusions: list[Exclusion]) -> np.ndarray:
    return np.array([row[:2] for row in exclusions], float).reshape(-1, 2)


def _exclude(times: np.ndarray, exclusions: list[Exclusion]) -> np.ndarray:
    """For each time, the reason of the first exclusion that holds it; "" if none does."""
    order, reasons = np.argsort(times), np.full(len(times), "", object)
    bounds = np.searchsorted(times[order], _spans(exclusions))
    for (low, high), (_, _, reason) in zip(bounds[::-1], exclusions[::-1], strict=True):
        reasons[order[low:high]] = reason
    return reasons


def _collect(parts: list[Extracted], reasons: np.ndarray, config: Config) -> Glitches:
    """The pieces' glitches. The pieces cover the triggers that have no reason yet, and fill in theirs."""
    reasons[reasons == ""] = [reason for part in parts for reason in part.reasons]
    return join_glitches([part.glitches for part in parts], config.signal.sample_rate)


def _require_some(glitches: Glitches, reasons: np.ndarray, name: str) -> None:
    if not len(glitches):
        counts = pd.Series(reasons).value_counts().head(3)
        causes = "; ".join(f"{reason} ({count})" for reason, count in counts.items())
        raise GlitchclustError(f"{name}: none of the {len(reasons)} triggers could be analysed: {causes}")


def _observed(
    config: Config,
    glitches: Glitches,
    table: pd.DataFrame,
    reasons: np.ndarray,
    skipped: list[pd.DataFrame],
    **facts: Any,
) -> Observed:
    """Apply the cuts on what was measured, and sort by time. `glitches` are the rows of `table` with no reason."""
    rows, times = np.flatnonzero(reasons == ""), table["trigger_time"].to_numpy()
    reasons[rows] = _out_of_range(glitches, config)
    if facts["channel"]:
        for repeat, original in _repeats(glitches, times[rows]):
            reasons[rows[repeat]] = f"the same glitch as the trigger at {times[rows[original]]:.6f}"
    kept = np.flatnonzero(reasons[rows] == "")
    kept = kept[np.argsort(glitches["gps_time"][kept], kind="stable")]
    left_out = pd.DataFrame({"gps_time": times, "reason": reasons})[reasons != ""]
    left_out = pd.concat([left_out, *skipped]).astype({"reason": str})
    return Observed(
        config=config,
        glitches=glitches.take(kept),
        triggers=table.iloc[rows[kept]].reset_index(drop=True),
        skipped=left_out.sort_values("gps_time", kind="stable", ignore_index=True),
        **facts,
    )


def _out_of_range(glitches: Glitches, config: Config) -> np.ndarray:
    reasons = np.full(len(glitches), "", object)
    for measure, text, low, high in (
        ("snr", "SNR", config.min_snr, config.max_snr),
        ("peak_frequency", "peak frequency", config.min_frequency, config.max_frequency),
    ):
        if low is not None:
            reasons[glitches[measure] < low] = f"{text} below {low:g}"
        if high is not None:
            reasons[glitches[measure] > high] = f"{text} above {high:g}"
    return reasons


def _repeats(glitches: Glitches, trigger_times: np.ndarray) -> list[tuple[int, int]]:
    """Glitches that another trigger, nearer to the peak, measured too: (the repeat, that other one)."""
    order = np.argsort(glitches["gps_time"], kind="stable")
    peaks, reach = glitches["gps_time"][order], glitches["duration"][order] / 2
    apart = np.diff(peaks) > _SAME_PEAK + np.minimum(reach[:-1], reach[1:])
    repeats = []
    for group in np.split(order, np.flatnonzero(apart) + 1):
        if len(group) > 1:
            nearest = group[np.abs(trigger_times[group] - glitches["gps_time"][group]).argmin()]
            repeats += [(row, nearest) for row in group if row != nearest]
    return repeats
