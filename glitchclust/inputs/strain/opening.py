"""Open strain files by their headers: pick the channel, and find the times to leave out."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES, listing
from glitchclust.base.gpstime import describe_span
from glitchclust.base.in_memory import InMemory, Input
from glitchclust.inputs.strain.file import VALID, Channel, SeriesFile, StrainFile, is_strain
from glitchclust.inputs.strain.gwf import GwfSeries
from glitchclust.inputs.strain.hdf5 import Hdf5Series
from glitchclust.inputs.strain.lists import Span, list_inputs
from glitchclust.inputs.strain.memory import MemorySeries
from glitchclust.inputs.strain.source import INVALID, Exclusion, StrainSource, Stretch, covered

__all__ = ["StrainSource", "Stretch", "open_series", "open_strain"]

log = logging.getLogger(__name__)

MIN_RATE = 16
MAX_RATE = 131_072
MAX_FILE_SECONDS = 10_000_000

# Continuous-wave and stochastic injections run for days on end and make no glitches.
_TRANSIENT_INJECTIONS = {"NO_CBC_HW_INJ": "CBC", "NO_BURST_HW_INJ": "burst", "NO_DETCHAR_HW_INJ": "detchar"}

_Claims = dict[Input, Span | None]  # the span that each file's name or list gives it
_Holders = dict[Channel, list[Input]]
_Opener = Callable[[Input], SeriesFile]


def open_strain(
    given: Any,
    channel: str | None = None,
    detector: str | None = None,
    quality: Sequence[str] = ("DATA",),
    keep_injections: bool = False,
    span: Span = (-math.inf, math.inf),
) -> StrainSource:
    """Open files, folders, globs, lists or TimeSeries. Files that claim to lie outside `span` are not touched."""
    claimed = _overlapping(list_inputs(given, (*HDF5_SUFFIXES, ".gwf")), span)
    opened = lru_cache(maxsize=4)(open_series)  # a table of contents can be large
    holders, unreadable = _survey(opened, list(claimed), channel)
    chosen = _pick_channel(list(holders), channel, (detector or "").upper())
    files, sample_rate = _open_files(opened, holders[chosen], chosen, unreadable)

    excluded = [exclusion for file in files for exclusion in _flagged(file, quality, keep_injections)]
    if len(invalid := intervals.coalesce([row[:2] for row in excluded if row[2] == INVALID])):
        log.warning(
            "left out %g s (%s) that the frames mark as invalid", np.diff(invalid).sum(), describe_span(invalid)
        )
    segments = covered(files)
    for path, reason in unreadable.items():
        log.warning("left out %s", reason)
        lost = intervals.subtract(claimed[path] or (), segments)
        excluded += [(start, end, f"unreadable file {reason}") for start, end in lost.tolist()]
    for path, own in _without(opened, chosen, holders, claimed):
        if np.diff(lost := intervals.subtract(own, segments)).sum() > 1 / sample_rate:
            log.warning("left out %s", reason := f"{path}: it has no channel {chosen.name}")
            excluded += [(start, end, f"unreadable file {reason}") for start, end in lost.tolist()]
    detector = chosen.detector or (detector or "").upper()
    return StrainSource(chosen.name, detector, sample_rate, tuple(files), sorted(set(excluded)))


def _without(
    opened: _Opener, chosen: Channel, holders: _Holders, claimed: _Claims
) -> Iterator[tuple[Input, ArrayLike]]:
    """The files of this detector that have other channels only, each with its times."""
    seen = set(holders[chosen])
    for other, paths in holders.items():
        if other.detector in (chosen.detector, "") or not chosen.detector:
            for path in [path for path in paths if path not in seen]:
                seen.add(path)
                with suppress(GlitchclustError):
                    yield path, claimed[path] or opened(path).spans(other.name)


def _overlapping(claimed: _Claims, span: Span) -> _Claims:
    kept = {path: own for path, own in claimed.items() if own is None or (own[0] < span[1] and own[1] > span[0])}
    if not kept:
        times = np.array(list(claimed.values()))
        raise GlitchclustError(
            f"the strain (GPS {times.min():.0f} to {times.max():.0f}) does not overlap "
            f"the times asked for (GPS {span[0]:.0f} to {span[1]:.0f})"
        )
    return kept


def open_series(path: Input, setting: str = "strain") -> SeriesFile:
    """The time series in a GWF or HDF5 file, or in gwpy's objects that were given as `setting`."""
    if isinstance(path, InMemory):
        return MemorySeries(path, setting)
    suffix = path.suffix.lower()
    if not path.exists():
        raise GlitchclustError(f"{path}: no such file")
    if suffix not in (".gwf", *HDF5_SUFFIXES):
        raise GlitchclustError(
            f"{path}: {setting} must be HDF5 (.hdf5, .h5, .hdf), GWF, or a list (.lcf, .cache, .ffl)"
        )
    return GwfSeries(path) if suffix == ".gwf" else Hdf5Series(path)


def _survey(opened: _Opener, paths: list[Input], wanted: str | None) -> tuple[_Holders, dict[Input, str]]:
    """The files that hold each channel, and what is wrong with each file that cannot be read."""
    holders: _Holders = {}
    unreadable: dict[Input, str] = {}
    for path in paths:
        try:
            file = opened(path)
            for name in file.names_for(wanted):
                holders.setdefault(Channel(name, file.detector(name)), []).append(path)
        except GlitchclustError as error:
            unreadable[path] = str(error)
    if not holders:
        no_series = f"{paths[0]}: it holds no time series in the layout of GWOSC, gwpy or PyCBC"
        raise GlitchclustError(next(iter(unreadable.values()), no_series))
    return holders, unreadable


def _pick_channel(found: list[Channel], name: str | None, detector: str) -> Channel:
    named = [channel for channel in found if name in (None, channel.name)]
    if not named:
        raise GlitchclustError(f"the strain files have no channel {name}; they have {_names(found)}")
    if detector:
        own = [channel for channel in named if channel.detector == detector]
        own = own or [channel for channel in named if not channel.detector]
        if not own:
            raise GlitchclustError(f"no channel of detector {detector} is among {_names(named)}")
        named = own
    candidates = [channel for channel in named if is_strain(channel.name)] or named
    if len(candidates) == 1:
        return candidates[0]
    detectors = sorted({channel.detector for channel in candidates} - {""})
    if len(detectors) > 1:
        raise GlitchclustError(
            f"the strain files hold several detectors ({listing(detectors)}): "
            f"choose one with --detector, or with --channel one of {_names(candidates)}"
        )
    raise GlitchclustError(f"the strain files hold several channels: choose with --channel one of {_names(candidates)}")


def _names(channels: list[Channel]) -> str:
    return listing(sorted({channel.name for channel in channels}))


def _open_files(
    opened: _Opener, paths: list[Input], channel: Channel, unreadable: dict[Input, str]
) -> tuple[list[StrainFile], float]:
    """The files in order of time, and their one sample rate. Those that fail are added to `unreadable`."""
    files: list[StrainFile] = []
    rates: dict[float, Input] = {}
    for path in paths:
        try:
            file = opened(path).open(channel.name)
            _check_span(file)
            rates[file.sample_rate] = path
            files.append(file)
        except GlitchclustError as error:
            unreadable[path] = str(error)
    if not files:
        raise GlitchclustError(unreadable[paths[0]])
    if len(rates) > 1:
        raise GlitchclustError("the sample rates differ: " + ", ".join(f"{p} has {r:g} Hz" for r, p in rates.items()))
    rate, path = rates.popitem()
    if not MIN_RATE <= rate <= MAX_RATE:
        raise GlitchclustError(f"{path}: the sample rate is {rate:g} Hz; it must be {MIN_RATE} to {MAX_RATE:,} Hz")
    return sorted(files, key=lambda file: file.frames.min()), rate


def _check_span(file: StrainFile) -> None:
    seconds = np.diff(file.frames).sum()
    if not 0 < seconds <= MAX_FILE_SECONDS:
        raise GlitchclustError(f"{file.path}: it spans {seconds:g} s; a file may span up to {MAX_FILE_SECONDS:,} s")


def _flagged(file: StrainFile, quality: Sequence[str], keep_injections: bool) -> Iterator[Exclusion]:
    """The times that fail the file's own flags, each under the first reason that applies."""
    reasons = {VALID: INVALID} | {flag.upper(): f"fails the quality flag {flag.upper()}" for flag in quality}
    # A file without flags has data wherever it has numbers, but cannot vouch for anything more.
    if unknown := reasons.keys() - file.flags.keys() - {"DATA", VALID}:
        known = listing(flag for flag in file.flags if flag != VALID) or "none"
        raise GlitchclustError(f"{file.path}: it has no quality flag {listing(sorted(unknown))}; it has {known}")
    if not keep_injections:
        reasons |= {flag: f"{kind} hardware injection" for flag, kind in _TRANSIENT_INJECTIONS.items()}
    earlier = np.empty((0, 2))
    for flag, reason in reasons.items():
        if len(file.flags.get(flag, ())):
            failed = intervals.subtract(file.flags[flag], earlier)
            earlier = np.vstack([earlier, failed])
            yield from ((start, end, reason) for start, end in failed.tolist())
