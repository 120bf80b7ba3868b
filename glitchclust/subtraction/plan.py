"""What is to be subtracted, and the stretches of time in which it is fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.chirps.known import KnownSignals
from glitchclust.signal.strain import PADDING
from glitchclust.waveform.measure import Glitches

_MARGIN = 0.75  # seconds of data beyond a train
_LONGEST_CORE = 32  # seconds
_CONTEXT = 4  # seconds that a section shares with the next, on each side of its core
_LONGEST_BATCH = 512.0


@dataclass(frozen=True)
class Choice:
    """What is to go, and what to stay. Rows are of the run."""

    rows: np.ndarray  # in the order of their windows
    chirps: np.ndarray  # the rows, chosen or not, that a merger explains better than a glitch does
    include_chirps: bool  # if not, a chosen one stays, unless a glitch remains once its signal is fitted
    protected: np.ndarray  # (n, 2) GPS times
    signals: KnownSignals | None


@dataclass(frozen=True)
class Section:
    """GPS times that are fitted together."""

    start: float
    end: float
    core: tuple[float, float]  # for which it answers; endless on a side where no other section follows
    rows: np.ndarray  # the chosen ones whose windows are centred in its core

    @property
    def times(self) -> np.ndarray:
        """At which its noise is wanted, the middle first."""
        reach = max((self.end - self.start - WINDOW_SECONDS) / 2, 0)
        return (self.start + self.end) / 2 + np.array([0, -reach, reach])


def spans_of(glitches: Glitches, margin: float = 0.0) -> np.ndarray:
    """The GPS times (n, 2) that hold each one's window, and its train with so many seconds more."""
    start = np.fmin(glitches["train_start"] - margin, glitches["window_time"] - WINDOW_SECONDS / 2)
    end = np.fmax(glitches["train_end"] + margin, glitches["window_time"] + WINDOW_SECONDS / 2)
    return np.column_stack([start, end])


def plan_sections(glitches: Glitches, rows: np.ndarray) -> Iterator[Section]:
    """Sections, in order, that cover these rows, which are in the order of their windows."""
    times = glitches["window_time"][rows]
    for start, end in intervals.coalesce(spans_of(glitches, _MARGIN)[rows]).tolist():
        cuts = np.linspace(start, end, int((end - start) // _LONGEST_CORE) + 2)[1:-1].tolist()
        for low, high in pairwise([-np.inf, *cuts, np.inf]):
            first, stop = np.searchsorted(times, [max(low, start), min(high, end)])
            yield Section(max(low - _CONTEXT, start), min(high + _CONTEXT, end), (low, high), rows[first:stop])


def in_batches(sections: Iterator[Section]) -> list[list[Section]]:
    """Sections that are read together."""
    batches: list[list[Section]] = []
    for section in sections:
        last = batches[-1] if batches else None
        if last and section.start - last[-1].end <= 2 * PADDING and section.end - last[0].start <= _LONGEST_BATCH:
            last.append(section)
        else:
            batches.append([section])
    return batches
