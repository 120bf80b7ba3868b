"""Many channels in many files, sorted by channel so that one can be read at a time."""

import os
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES
from glitchclust.base.in_memory import Input
from glitchclust.inputs.auxiliary.files import Complain, list_archive, overlaps
from glitchclust.inputs.auxiliary.names import channel_by_place, omicron_channel
from glitchclust.inputs.auxiliary.series import is_frame_file, open_if_series, span_of
from glitchclust.inputs.auxiliary.spool import Spool
from glitchclust.inputs.auxiliary.trigger_files import Triggered, read_trigger_file
from glitchclust.inputs.strain.lists import Span

_ALL_TIME = (-np.inf, np.inf)
_SAME_TIME = 1e-6  # seconds


@dataclass(frozen=True)
class ChannelTriggers:
    triggers: np.ndarray  # (n, 2) time and SNR, in order of time
    stated: np.ndarray  # (m, 2) times that its files say were searched
    claimed: np.ndarray  # (k, 2) times that its other files span, in which it may yet have been off


@dataclass(frozen=True)
class Wanted:
    """What is to be read of an archive."""

    span: Span
    channels: Container[str]
    detector: str  # whose rows, in a table of several; "" for all


class Archive:
    """Tables of many channels are read at once, into the spool. Omicron's files wait until they are asked for."""

    def __init__(self, given: Any, wanted: Wanted, spool: Spool[Triggered], complain: Complain) -> None:
        self.series: dict[Input, Span] = {}  # the files of time series
        self._wanted = wanted
        self._spool = spool
        self._complain = complain
        self._own_files: dict[str, list[tuple[Path, Span | None]]] = defaultdict(list)
        self._tags: dict[str, set[str]] = defaultdict(set)  # of the tables that each channel is in
        self._spans: dict[str, list[Span]] = defaultdict(list)  # by tag: a channel with no row in a file was quiet
        sources = list_archive(given, complain)
        folders = [source.absolute().parent for source in sources if isinstance(source, Path)]
        root = Path(os.path.commonpath(folders or [Path("/")]))
        for source, claimed in sources.items():
            if isinstance(source, Path) and (channel := omicron_channel(source)):
                if channel in wanted.channels:
                    self._own_files[channel] += [(source, claimed)] if overlaps(claimed, wanted.span) else []
            elif overlaps(claimed, wanted.span):
                tag = channel_by_place(source.absolute(), root) if isinstance(source, Path) else "aux"
                try:
                    self._survey(source, tag, claimed)
                except GlitchclustError as error:
                    complain("", str(error))

    @property
    def channels(self) -> set[str]:
        """Those that have files of triggers."""
        return {*self._own_files, *self._spool.channels}

    def read(self, channel: str) -> ChannelTriggers:
        parts = self._spool.parts(channel)
        claimed = [span for tag in self._tags[channel] for span in self._spans[tag]]
        for span, part in self._read_own_files(channel).items():
            parts.append(part)
            if part.searched is None:
                claimed.append(span[0] or _ALL_TIME)
        stated = np.vstack([np.zeros((0, 2)), *(part.searched for part in parts if part.searched is not None)])
        triggers = _each_once(np.vstack([np.zeros((0, 2)), *(part.triggers for part in parts)]))
        return ChannelTriggers(triggers, intervals.coalesce(stated), intervals.coalesce(claimed))

    def _read_own_files(self, channel: str) -> dict[tuple[Span | None, Path | None], Triggered]:
        """Archives keep a span in several formats: the quickest that can be read stands for the rest."""
        parts = {}
        for path, claimed in sorted(self._own_files.get(channel, []), key=lambda file: _slowness(file[0])):
            key = claimed, None if claimed else path
            if key not in parts:
                try:
                    parts[key] = read_trigger_file(path, channel, "")[channel]
                except GlitchclustError as error:
                    self._complain(channel, str(error))
        return parts

    def _survey(self, source: Input, tag: str, claimed: Span | None) -> None:
        if claimed and is_frame_file(source):
            self.series[source] = claimed
        elif file := open_if_series(source, "aux"):
            self.series[source] = span_of(file)
        else:
            for channel, part in read_trigger_file(source, tag, self._wanted.detector).items():
                if channel in self._wanted.channels:
                    self._spool.add(channel, part)
                    if part.searched is None:
                        self._tags[channel].add(tag)
            self._spans[tag].append(claimed or _ALL_TIME)


def _slowness(path: Path) -> int:
    suffix = path.suffix.lower()
    return 0 if suffix in HDF5_SUFFIXES else 1 if suffix == ".root" else 2


def _each_once(triggers: np.ndarray) -> np.ndarray:
    """Sorted by time. Files that overlap hold the same triggers; of those at one time, the loudest stays."""
    triggers = triggers[np.argsort(triggers[:, 0], kind="stable")]
    firsts = np.flatnonzero(np.diff(triggers[:, 0], prepend=-np.inf) > _SAME_TIME)
    if len(firsts) == len(triggers):
        return triggers
    return np.column_stack([triggers[firsts, 0], np.maximum.reduceat(triggers[:, 1], firsts)])
