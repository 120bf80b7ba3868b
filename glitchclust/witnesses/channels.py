"""Each auxiliary channel's triggers and the times at which it has data, whatever files it came in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.auxiliary.archive import Archive, Wanted
from glitchclust.inputs.auxiliary.series import Walk
from glitchclust.inputs.auxiliary.spool import Spool
from glitchclust.inputs.auxiliary.trigger_files import Triggered
from glitchclust.runs.witness_searches import TRIGGERS
from glitchclust.signal.strain import PADDING
from glitchclust.timing.bursts import active_segments
from glitchclust.timing.coincidence import Triggers
from glitchclust.witnesses.channel_log import ChannelLog
from glitchclust.witnesses.series_triggers import StretchTriggers, joined, triggers_of_stretch


@dataclass(frozen=True)
class Channel:
    name: str
    triggers: Triggers  # those within `known`
    known: np.ndarray  # (segments, 2) live times at which it has data


@dataclass(frozen=True)
class _Outside:
    """The channels that are wanted, and are not among some others."""

    wanted: Wanted
    others: set[str]

    def __contains__(self, channel: object) -> bool:
        return channel not in self.others and channel in self.wanted.channels


def read_channels(
    aux: Any, wanted: Wanted, live: np.ndarray, workers: int | None, channel_log: ChannelLog
) -> Iterator[Channel]:
    """One at a time. A time series is searched only if the channel has no files of triggers."""
    with Spool[Triggered]() as tables, Spool[StretchTriggers]() as searched:
        archive = Archive(aux, wanted, tables, channel_log.complain)
        have_triggers = archive.channels
        walk = Walk(triggers_of_stretch, PADDING, _Outside(wanted, have_triggers), "aux", workers)
        walk.run(archive.series, live, searched, channel_log.complain)
        for name in sorted(have_triggers | searched.channels):
            try:
                whole = _from_files(archive, name) if name in have_triggers else joined(searched.parts(name))
            except GlitchclustError as error:
                channel_log.leave_out(name, str(error))
                continue
            known = intervals.intersect(whole.known, live)
            if not len(known):
                channel_log.leave_out(name, "it has no data in the glitches' live time")
                continue
            times, snr = whole.triggers[intervals.contains(known, whole.triggers[:, 0])].T.copy()
            channel_log.use(name, whole.kind, len(times), float(np.diff(known).sum()))
            yield Channel(name, Triggers(times, snr), known)


def _from_files(archive: Archive, name: str) -> StretchTriggers:
    found = archive.read(name)
    running = intervals.intersect(found.claimed, active_segments(found.triggers[:, 0]))
    return StretchTriggers(TRIGGERS, found.triggers, np.vstack([found.stated, running]))
