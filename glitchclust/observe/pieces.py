"""Independent pieces of work: read a stretch of strain or a batch of snippets, whiten it, and measure its glitches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.records import Windows
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.snippets import SnippetSource
from glitchclust.inputs.strain.source import StrainSource, Stretch
from glitchclust.signal.blocks import SHORTEST_SECONDS
from glitchclust.signal.snippets import Reference, reference_spectrum, whiten_snippets
from glitchclust.signal.strain import PADDING, search, usable, windows_at
from glitchclust.waveform.measure import Glitches, measure

_STRETCH_SAMPLES = 2**22  # at the native rate
_SHORTEST_STRETCH, _LONGEST_STRETCH = 256.0, 1024.0
_MOST_TRIGGERS = 512  # in one piece
_BATCH_SAMPLES = 2**20
_REFERENCE_SAMPLES = 2**21
_NEIGHBOURHOOD = 2.0  # seconds within which another trigger may share a window


@dataclass(frozen=True)
class Extracted:
    times: np.ndarray  # (triggers,) as given, or as found
    reasons: np.ndarray  # (triggers,) why each was skipped; "" for those that were measured
    glitches: Glitches  # the triggers that were measured, in order
    dead: np.ndarray  # (segments, 2) times at which the strain turned out to be unusable
    faults: np.ndarray  # (n,) what was wrong with each file that could not be read


@dataclass(frozen=True)
class TriggerPiece:
    source: StrainSource
    triggers: np.ndarray  # (n, 3) time, and seconds to the triggers before and after
    config: SignalConfig

    @property
    def identity(self) -> tuple[object, ...]:
        """Everything that the result depends on."""
        return "triggers", self.source.fingerprint, self.triggers.tobytes(), self.config

    def __call__(self) -> Extracted:
        series = self.source.read(self.triggers[0, 0] - PADDING, self.triggers[-1, 0] + PADDING)
        # Near the ends of what was read, good strain looks too short or too near an edge.
        judged = series.start + SHORTEST_SECONDS, series.end - SHORTEST_SECONDS
        return _from_strain(series, self.triggers, intervals.subtract(judged, usable(series)), self.config)


@dataclass(frozen=True)
class SearchPiece:
    source: StrainSource
    segments: np.ndarray  # (n, 2) to search
    config: SignalConfig

    @property
    def identity(self) -> tuple[object, ...]:
        return "search", self.source.fingerprint, self.segments.tobytes(), self.config

    def __call__(self) -> Extracted:
        start, end = self.segments[0, 0], self.segments[-1, 1]
        series = self.source.read(start - PADDING, end + PADDING)
        found, searched = search(series, self.config, (start - _NEIGHBOURHOOD, end + _NEIGHBOURHOOD))
        triggers = with_neighbours(found)[intervals.contains(self.segments, found)]
        return _from_strain(series, triggers, intervals.subtract(self.segments, searched), self.config)


@dataclass(frozen=True)
class SnippetPiece:
    source: SnippetSource
    rows: np.ndarray
    reference: Reference
    config: SignalConfig

    @property
    def identity(self) -> tuple[object, ...]:
        return "snippets", self.source.fingerprint, self.rows.tobytes(), self.config

    def __call__(self) -> Extracted:
        times, samples = self.source.gps_times[self.rows], self.source.read(self.rows)
        windows = whiten_snippets(samples, self.source.sample_rate, times, self.config, self.reference)
        glitches = measure(windows, np.full((len(windows.index), 2), np.inf))
        return Extracted(times, _reasons(windows), glitches, np.zeros((0, 2)), np.zeros(0, object))


Piece = TriggerPiece | SearchPiece | SnippetPiece


def _from_strain(series: Stretch, triggers: np.ndarray, dead: np.ndarray, config: SignalConfig) -> Extracted:
    times = triggers[:, 0]
    windows = windows_at(series, times, config)
    reasons = _reasons(windows)
    for row in windows.skipped:
        reasons[row] = series.reason_missing(times[row]) or reasons[row]
    glitches = measure(windows, triggers[windows.index, 1:])
    return Extracted(times, reasons, glitches, dead, np.array(series.faults, object))


def _reasons(windows: Windows) -> np.ndarray:
    return np.array([windows.skipped.get(row, "") for row in range(len(windows.index) + len(windows.skipped))], object)


def with_neighbours(times: np.ndarray) -> np.ndarray:
    """Sorted times (n,), each with the seconds to the one before and the one after, as far as they matter: (n, 3)."""
    gaps = np.minimum(np.diff(np.r_[-np.inf, times, np.inf]), _NEIGHBOURHOOD)
    return np.column_stack([times, gaps[:-1], gaps[1:]])


def search_pieces(source: StrainSource, segments: np.ndarray, config: SignalConfig) -> Iterator[SearchPiece]:
    """Pieces that search these sorted, disjoint segments (n, 2), in order."""
    starts, ends = segments.T.copy()
    for first, last in intervals.coalesce(segments, 2 * PADDING).tolist():
        edges = np.linspace(first, last, int(np.ceil((last - first) / _stretch_seconds(source))) + 1).tolist()
        for start, end in pairwise(edges):
            own = segments[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)].clip(start, end)
            if len(own):
                yield SearchPiece(source.within(start - PADDING, end + PADDING), own, config)


def trigger_pieces(source: StrainSource, triggers: np.ndarray, config: SignalConfig) -> Iterator[TriggerPiece]:
    """Pieces that cover triggers (n, 3), in order, and read no more strain than they need."""
    times = triggers[:, 0].copy()
    breaks, first = np.r_[np.flatnonzero(np.diff(times) > 2 * PADDING) + 1, len(times)], 0
    while first < len(times):
        full = np.searchsorted(times, times[first] + _stretch_seconds(source))
        stop = min(breaks[np.searchsorted(breaks, first, side="right")], full, first + _MOST_TRIGGERS)
        yield TriggerPiece(
            source.within(times[first] - PADDING, times[stop - 1] + PADDING), triggers[first:stop], config
        )
        first = stop


def _stretch_seconds(source: StrainSource) -> float:
    return min(max(_STRETCH_SAMPLES / source.sample_rate, _SHORTEST_STRETCH), _LONGEST_STRETCH)


def snippet_pieces(source: SnippetSource, wanted: np.ndarray, config: SignalConfig) -> Iterator[SnippetPiece]:
    """Pieces that cover the snippets that are `wanted` (count,), in order."""
    by_time = np.argsort(source.gps_times, kind="stable")
    some = by_time[:: -(-source.count // max(_REFERENCE_SAMPLES // source.length, 8))]
    reference = reference_spectrum(source.read(some), source.sample_rate, source.whitened, config)
    batch = min(max(_BATCH_SAMPLES // source.length, 1), _MOST_TRIGGERS)
    for first in range(0, source.count, batch):
        if len(rows := np.flatnonzero(wanted[first : first + batch])):
            yield SnippetPiece(source.part(first, first + batch), rows, reference, config)
