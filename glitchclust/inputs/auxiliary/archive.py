"""Many channels in many files, sorted by channel so that one can be read at a time."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import Paths
from glitchclust.inputs.auxiliary.files import list_archive
from glitchclust.inputs.auxiliary.names import channel_by_place, omicron_channel
from glitchclust.inputs.auxiliary.series import series_channels
from glitchclust.inputs.auxiliary.trigger_files import read_trigger_file
from glitchclust.inputs.strain.lists import Span

ALL_TIME = (-np.inf, np.inf)

Complain = Callable[[str, str], None]  # a channel, or "" if that is unknown, and what is wrong with one of its files


@dataclass(frozen=True)
class ChannelTriggers:
    triggers: np.ndarray  # (n, 2) time and SNR, in order of time
    stated: np.ndarray  # (m, 2) times that its files say were searched
    claimed: np.ndarray  # (k, 2) times that its other files span, in which it may yet have been off


@dataclass
class _Sources:
    """Where one channel's triggers are."""

    files: list[tuple[Path, Span | None]] = field(default_factory=list)  # of this channel alone, not yet read
    rows: list[np.ndarray] = field(default_factory=list)  # from tables of many channels
    tags: set[str] = field(default_factory=set)  # of those tables


class Archive:
    """Tables of many channels are read at once. Omicron's files, and time series, wait until they are asked for."""

    def __init__(self, paths: Paths, span: Span, complain: Complain) -> None:
        self.series: dict[str, list[Path]] = defaultdict(list)
        self._sources: dict[str, _Sources] = defaultdict(_Sources)
        self._spans: dict[str, list[Span]] = defaultdict(list)  # by tag: a channel with no row in a file was quiet
        self._complain = complain
        files = {path.absolute(): claimed for path, claimed in list_archive(paths).items()}
        root = Path(os.path.commonpath([path.parent for path in files]))
        for path, claimed in files.items():
            wanted = claimed is None or (claimed[0] < span[1] and claimed[1] > span[0])
            if channel := omicron_channel(path):
                self._sources[channel].files += [(path, claimed)] if wanted else []
            elif wanted:
                try:
                    self._survey(path, channel_by_place(path, root), claimed)
                except GlitchclustError as error:
                    complain("", str(error))

    @property
    def channels(self) -> list[str]:
        return sorted({*self._sources, *self.series})

    def has_triggers(self, channel: str) -> bool:
        return channel in self._sources

    def read(self, channel: str) -> ChannelTriggers:
        """A file that cannot be read is complained of, and its time is not among the channel's."""
        sources = self._sources[channel]
        rows, stated = [np.zeros((0, 2)), *sources.rows], [np.zeros((0, 2))]
        claimed = [span for tag in sources.tags for span in self._spans[tag]]
        for path, span in sources.files:
            try:
                file = read_trigger_file(path, channel)
            except GlitchclustError as error:
                self._complain(channel, str(error))
                continue
            rows += file.triggers.values()
            if file.segments is None:
                claimed.append(span or ALL_TIME)
            else:
                stated.append(file.segments)
        triggers = np.concatenate(rows)
        triggers = triggers[np.argsort(triggers[:, 0], kind="stable")]
        return ChannelTriggers(triggers, intervals.coalesce(np.concatenate(stated)), intervals.coalesce(claimed))

    def _survey(self, path: Path, tag: str, claimed: Span | None) -> None:
        if channels := series_channels(path):
            for channel in channels:
                self.series[channel].append(path)
            return
        for channel, rows in read_trigger_file(path, tag).triggers.items():
            self._sources[channel].rows.append(rows)
            self._sources[channel].tags.add(tag)
        self._spans[tag].append(claimed or ALL_TIME)
