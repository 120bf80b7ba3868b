"""Each auxiliary channel's triggers and the times at which it has data, whatever files it came in."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.auxiliary.archive import Archive, Complain
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.observe.pieces import search_pieces
from glitchclust.runs.witnesses import SERIES, TRIGGERS
from glitchclust.timing.bursts import active_segments
from glitchclust.timing.coincidence import Triggers

log = logging.getLogger(__name__)

_SEARCH_SNR = 6.5
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Channel:
    name: str
    triggers: Triggers  # those within `known`
    known: np.ndarray  # (segments, 2) live times at which it has data


@dataclass
class Ledger:
    """What became of each channel, and of each file that could not be read."""

    kind: str  # of the channels that were left out
    used: list[tuple[str, str, int, float]] = field(default_factory=list)  # channel, kind, count, seconds covered
    problems: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    complaints: int = 0

    def complain(self, channel: str, problem: str) -> None:
        self.problems[channel].append(problem)
        self.complaints += 1
        if self.complaints <= _MOST_WARNINGS:
            log.warning("%s", f"{channel}: left out: {problem}" if channel else f"left out {problem}")
        elif self.complaints == _MOST_WARNINGS + 1:
            log.warning("more was left out: witness_channels.csv lists it all")

    def check_any_used(self, what: str) -> None:
        """An empty table would pass for a search that found nothing."""
        if not self.used:
            problems = (f"{channel}: {texts[0]}".removeprefix(": ") for channel, texts in self.problems.items())
            raise GlitchclustError(f"no {what} can be used: {next(problems, 'there is none in the live time')}")

    def rows(self) -> list[tuple[str, str, int, float, str]]:
        problems = {channel: "; ".join(texts[:3]) for channel, texts in self.problems.items() if channel}
        rows = [(*row, problems.get(row[0], "")) for row in self.used]
        used = {row[0] for row in self.used}
        rows += [(channel, self.kind, 0, 0.0, problem) for channel, problem in problems.items() if channel not in used]
        rows += [("", self.kind, 0, 0.0, problem) for problem in self.problems.get("", [])]
        return rows


def read_channel(archive: Archive, name: str, live: np.ndarray, ledger: Ledger) -> Channel | None:
    """From the channel's triggers if it has any files of them, or else by a search of its time series."""
    kind = TRIGGERS if archive.has_triggers(name) else SERIES
    try:
        if kind == TRIGGERS:
            rows, known = _from_triggers(archive, name)
        else:
            rows, known = _from_series(archive.series[name], name, live, ledger.complain)
    except GlitchclustError as error:
        ledger.complain(name, str(error))
        return None
    known = intervals.intersect(known, live)
    if not len(known):
        if name not in ledger.problems:
            ledger.complain(name, "it has no data in the glitches' live time")
        return None
    times, snr = rows[intervals.contains(known, rows[:, 0])].T.copy()
    ledger.used.append((name, kind, len(times), float(np.diff(known).sum())))
    return Channel(name, Triggers(times, snr), known)


def _from_triggers(archive: Archive, name: str) -> tuple[np.ndarray, np.ndarray]:
    found = archive.read(name)
    running = intervals.intersect(found.claimed, active_segments(found.triggers[:, 0]))
    return found.triggers, np.vstack([found.stated, running])


def _from_series(paths: list[Path], name: str, live: np.ndarray, complain: Complain) -> tuple[np.ndarray, np.ndarray]:
    source = open_strain(paths, name, keep_injections=True)
    default, rates = SignalConfig(), get_args(get_type_hints(SignalConfig)["sample_rate"])
    config = SignalConfig(
        sample_rate=next((rate for rate in rates if rate >= source.sample_rate), rates[-1]),
        low_frequency=float(np.clip(source.sample_rate / 64, 2, default.low_frequency)),
        search_snr=_SEARCH_SNR,
    )
    wanted = intervals.intersect(source.segments, live)
    rows, dead, faults = [np.zeros((0, 2))], [np.zeros((0, 2))], set()
    for piece in search_pieces(source, wanted, config):
        found = piece()
        rows.append(np.c_[found.glitches["gps_time"], found.glitches["snr"]])
        dead.append(found.dead)
        faults |= set(found.faults)
    for fault in sorted(faults):
        complain(name, fault)
    triggers = np.concatenate(rows)
    return triggers[np.argsort(triggers[:, 0])], intervals.subtract(wanted, np.concatenate(dead))
