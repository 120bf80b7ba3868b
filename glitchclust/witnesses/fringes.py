"""Each family's peak frequencies against the fringes that each optic's motion would throw."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.in_memory import Input
from glitchclust.base.records import Series
from glitchclust.base.rows import thin
from glitchclust.inputs.auxiliary.archive import Wanted
from glitchclust.inputs.auxiliary.files import list_archive, overlaps
from glitchclust.inputs.auxiliary.series import Stretch, Walk, is_frame_file, open_if_series, span_of
from glitchclust.inputs.auxiliary.spool import Spool
from glitchclust.inputs.auxiliary.units import motion_unit
from glitchclust.inputs.strain.lists import Span
from glitchclust.report.scan_charts import scans_of
from glitchclust.runs.witness_searches import MOTION, Arch, Fringe, MotionSearch
from glitchclust.signal.damage import runs
from glitchclust.timing.fringes import OFFSETS, SURROUNDINGS, Match, Ratios, best_match, ratios_of, speed_of
from glitchclust.waveform.scans import scan_levels, scan_views
from glitchclust.witnesses.channel_log import ChannelLog
from glitchclust.witnesses.targets import LEVEL, Family, Targets

_MOST_MEMBERS = 2000  # of a family that are tested, which bounds the memory
_MARGIN = SURROUNDINGS + 16  # seconds; a filter rings at the ends of the data
_SLOWEST = 1.0  # Hz, of a series that can show the microseism
_MOST_ROUNDS = 12
_TWIN = 0.9  # of the best channel's members that another must match to be as good
_DRAWN_ARCHES = 3
_DRAWN_POINTS = 400


class _Speeds(NamedTuple):
    """Of one channel, around some of the tested glitches."""

    rows: np.ndarray  # (n,) of the targets
    speeds: np.ndarray  # (n, OFFSETS) in microns a second
    has_unit: bool


class _Optics:
    """The fringes of all channels around each family's members, of which one set is held at a time."""

    def __init__(self, targets: Targets, families: list[Family], spool: Spool[np.ndarray]) -> None:
        self.targets = targets
        self.has_unit: dict[str, bool] = {}  # of each channel
        self._families = families
        self._spool = spool

    def add(self, channel: str, parts: list[_Speeds], wavelength: float) -> None:
        self.has_unit[channel] = parts[0].has_unit
        rows = pd.Index(np.concatenate([part.rows for part in parts]))
        missing = np.full((1, len(OFFSETS)), np.nan, np.float32)
        fringes = 2 * np.vstack([*(part.speeds for part in parts), missing]) / wavelength
        for family in self._families:
            self._spool.add(f"{family.name}\n{channel}", fringes[rows.get_indexer(pd.Index(family.rows))])

    def fringes(self, channel: str, family: Family) -> np.ndarray:
        """In Hz (members, OFFSETS); NaN around a member at which the channel has no data."""
        return self._spool.parts(f"{family.name}\n{channel}")[0]

    def ratios(self, channel: str, family: Family) -> Ratios:
        return ratios_of(self.targets.frequencies[family.rows], self.fringes(channel, family), family.bursts)


def search_motion(
    targets: Targets, motion: Any, wanted: Wanted, wavelength: float, workers: int | None
) -> MotionSearch:
    """`wavelength` is in microns."""
    if np.isnan(targets.frequencies).all():
        raise GlitchclustError("--motion needs each glitch's peak frequency: give the table a column peak_frequency")
    families = [_tested_members(family, targets.frequencies) for family in targets.families.values()]
    rows = np.sort(np.concatenate([family.rows for family in families]))
    times = targets.times[rows]
    channel_log = ChannelLog(MOTION)
    walk = Walk(lambda stretch: _speeds(stretch, rows, times), _MARGIN, wanted.channels, "motion", workers)
    with Spool[_Speeds]() as speeds, Spool[np.ndarray]() as by_family:
        needed = intervals.coalesce(times[:, None] + [-1, 1], _MARGIN)
        walk.run(_files(motion, wanted, channel_log), needed, speeds, channel_log.complain)
        optics = _Optics(targets, families, by_family)
        for channel in sorted(speeds.channels):
            parts = speeds.parts(channel)
            if _is_usable(channel, targets.times[np.concatenate([part.rows for part in parts])], channel_log):
                optics.add(channel, parts, wavelength)
        used = channel_log.table("channel of motion")
        channels = list(optics.has_unit)
        tests = len(channels) * len(families)
        fringes = [fringe for family in families for fringe in _fringes_of(family, channels, optics, tests)]
    return MotionSearch(targets.members, used, fringes)


def _tested_members(family: Family, frequencies: np.ndarray) -> Family:
    own = thin(np.flatnonzero(np.isfinite(frequencies[family.rows])), _MOST_MEMBERS)
    return Family(family.name, family.rows[own], family.source_rows[own], family.times[own], family.bursts[own])


def _files(motion: Any, wanted: Wanted, channel_log: ChannelLog) -> dict[Input, Span]:
    files = {}
    for source, claimed in list_archive(motion, channel_log.complain).items():
        try:
            if claimed and (is_frame_file(source) or not overlaps(claimed, wanted.span)):
                files[source] = claimed
            elif file := open_if_series(source, "motion"):
                files[source] = span_of(file)
            else:
                raise GlitchclustError(f"{source}: motion must be time series, in GWF, HDF5 or gwpy's objects")
        except GlitchclustError as error:
            channel_log.complain("", str(error))
    return files


def _speeds(stretch: Stretch, rows: np.ndarray, times: np.ndarray) -> _Speeds:
    """Around those of the glitches that are in the stretch, and have unbroken data all around."""
    series = stretch.series
    if series.sample_rate < _SLOWEST:
        raise GlitchclustError(f"at {series.sample_rate:g} Hz it is too slow to show an optic's swing")
    unit = motion_unit(stretch.unit)
    unbroken = runs(np.isfinite(series.samples))
    found = [(rows[:0], np.zeros((0, len(OFFSETS))))]
    is_wanted = intervals.contains(stretch.segments, times)
    for first, stop in unbroken[np.diff(unbroken)[:, 0] > 2 * SURROUNDINGS * series.sample_rate].tolist():
        part = Series(series.start + first / series.sample_rate, series.sample_rate, series.samples[first:stop])
        own = is_wanted & (times >= part.start + SURROUNDINGS) & (times <= part.end - SURROUNDINGS)
        if own.any() and np.ptp(part.samples):
            speed = speed_of(part, unit.is_velocity)
            places = (times[own, None] - speed.start + OFFSETS) * speed.sample_rate
            found.append((rows[own], unit.microns * np.interp(places, np.arange(len(speed.samples)), speed.samples)))
    own_rows, speeds = (np.concatenate(column) for column in zip(*found, strict=True))
    return _Speeds(own_rows, speeds.astype(np.float32), unit.is_stated)


def _is_usable(channel: str, times: np.ndarray, channel_log: ChannelLog) -> bool:
    """`times` are those of the glitches around which it has data."""
    if len(times):
        seconds = np.diff(intervals.coalesce(times[:, None] + [-SURROUNDINGS, SURROUNDINGS])).sum()
        channel_log.use(channel, MOTION, len(times), float(seconds))
    else:
        channel_log.leave_out(channel, f"it is constant or missing within {SURROUNDINGS:g} s of every glitch")
    return len(times) > 0


def _fringes_of(family: Family, channels: list[str], optics: _Optics, tests: int) -> list[Fringe]:
    """The best match takes its members from the other channels, and all are tried again.

    So an optic that only swings in step with the guilty one gets no row, unless it fits just as well. A channel keeps
    its own members: without them, the rest would seem to crowd at its other harmonics.
    """
    fringes = []
    among = {channel: np.ones(len(family.rows), bool) for channel in channels}
    earlier: dict[str, list[Match]] = {channel: [] for channel in channels}
    for _ in range(_MOST_ROUNDS):
        matches = {
            channel: replace(match, p_value=match.p_value * tests)
            for channel in channels
            if (match := best_match(optics.ratios(channel, family), among[channel], LEVEL / tests, earlier[channel]))
        }
        if not matches:
            break
        best, *others = sorted(matches, key=lambda channel: matches[channel].rank)
        match = matches[best]
        ratios = optics.ratios(best, family)
        taken = among[best] & ratios.matches(match.scale, match.tolerance)
        notes = {best: ""}
        for other in others:
            if optics.ratios(other, family).matches(matches[other].scale, match.tolerance)[taken].mean() >= _TWIN:
                notes[other] = f"moves too like {best} to be told from it"
        for channel, note in notes.items():
            fringes.append(_fringe(family, channel, matches[channel], optics, note))
            earlier[channel].append(matches[channel])
        explained = ratios.matches(match.scale, match.reach)
        for channel in among.keys() - notes:
            among[channel] &= ~explained
    return fringes


def _fringe(family: Family, channel: str, match: Match, optics: _Optics, twin_note: str) -> Fringe:
    ratios = optics.ratios(channel, family)
    matched = ratios.matches(match.scale, match.tolerance)
    multiple = match.harmonic or match.scale
    drawn = thin(np.flatnonzero(ratios.covered), _DRAWN_POINTS)
    observed = optics.targets.frequencies[family.rows[drawn]]
    scale_note = "" if match.harmonic else _scale_note(match.scale, optics.has_unit[channel])
    return Fringe(
        family=family.name,
        channel=channel,
        rows=family.source_rows[matched],
        harmonic=match.harmonic,
        scale=match.scale,
        tolerance=match.tolerance,
        p_value=match.p_value,
        covered=int(ratios.covered.sum()),
        chance_share=ratios.chance_share(match.scale, match.tolerance),
        note="; ".join(filter(None, [scale_note, twin_note])),
        predicted=multiple * observed / np.exp(ratios.unshifted[drawn]),
        observed=observed,
        arches=_arches(family, matched, multiple * optics.fringes(channel, family), optics.targets),
    )


def _scale_note(scale: float, has_unit: bool) -> str:
    cause = "the sensor may be miscalibrated, or not on the scattering surface"
    return f"the arches lie at {scale:.3g} times its fringe frequency, which is no harmonic: " + (
        cause if has_unit else f"it states no length for its unit, so microns were assumed; or {cause}"
    )


def _arches(family: Family, matched: np.ndarray, fringes: np.ndarray, targets: Targets) -> list[Arch]:
    """Of the matched members, from the loudest to the median."""
    if not targets.run:
        return []
    members = np.flatnonzero(matched)
    by_snr = members[np.argsort(-targets.features["snr"].to_numpy()[family.rows[members]])]
    shown = thin(by_snr[: len(by_snr) // 2 + 1], _DRAWN_ARCHES)
    scans = scans_of(targets.run, family.source_rows[shown])
    arches = []
    for member, view, levels in zip(shown, scan_views(scans), scan_levels(scans), strict=True):
        within = np.abs(OFFSETS) <= view.span / 2
        arches.append(Arch(family.times[member], np.array(view), levels, OFFSETS[within], fringes[member, within]))
    return arches
