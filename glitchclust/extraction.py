"""Independent pieces of work: read a stretch of strain or a batch of snippets, whiten it, and measure its glitches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glitchclust import intervals
from glitchclust.io.snippets import SnippetSource
from glitchclust.io.strain_source import StrainSource
from glitchclust.records import Windows
from glitchclust.settings import SignalSettings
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
    live: np.ndarray  # (segments, 2) of the times that this piece looked at, those with usable data


@dataclass(frozen=True)
class StrainPiece:
    source: StrainSource
    span: tuple[float, float]
    triggers: np.ndarray | None  # (n, 3) time, and seconds to the triggers before and after; None searches the span
    settings: SignalSettings

    @property
    def identity(self) -> tuple[object, ...]:
        """Everything that the result depends on."""
        triggers = None if self.triggers is None else self.triggers.tobytes()
        return self.source.fingerprint, self.span, triggers, self.settings

    def __call__(self) -> Extracted:
        start, end = self.span
        series = self.source.read(start - PADDING, end + PADDING)
        if self.triggers is None:
            found, live = search(series, self.settings, (start - _NEIGHBOURHOOD, end + _NEIGHBOURHOOD))
            triggers = with_neighbours(found)[(found >= start) & (found < end)]
        else:
            triggers, live = self.triggers, usable(series)
        times = triggers[:, 0]
        windows = windows_at(series, times, self.settings)
        skipped = {row: series.reason_missing(times[row]) or reason for row, reason in windows.skipped.items()}
        return _extracted(replace(windows, skipped=skipped), triggers, intervals.intersect(live, self.span))


@dataclass(frozen=True)
class SnippetPiece:
    source: SnippetSource
    rows: np.ndarray
    reference: Reference
    settings: SignalSettings

    @property
    def identity(self) -> tuple[object, ...]:
        return self.source.fingerprint, self.rows.tobytes(), self.settings

    def __call__(self) -> Extracted:
        times, samples = self.source.gps_times[self.rows], self.source.read(self.rows)
        windows = whiten_snippets(samples, self.source.sample_rate, times, self.settings, self.reference)
        return _extracted(windows, np.column_stack([times, np.full((len(times), 2), np.inf)]), np.zeros((0, 2)))


def _extracted(windows: Windows, triggers: np.ndarray, live: np.ndarray) -> Extracted:
    reasons = np.array([windows.skipped.get(row, "") for row in range(len(triggers))], object)
    return Extracted(triggers[:, 0], reasons, measure(windows, triggers[windows.index, 1:]), live)


def with_neighbours(times: np.ndarray) -> np.ndarray:
    """Sorted times (n,), each with the seconds to the one before and the one after: (n, 3)."""
    gaps = np.diff(np.r_[-np.inf, times, np.inf])
    return np.column_stack([times, gaps[:-1], gaps[1:]])


def search_pieces(source: StrainSource, segments: np.ndarray, settings: SignalSettings) -> Iterator[StrainPiece]:
    """Pieces that search these segments (n, 2), in order."""
    for start, end in intervals.coalesce(segments, 2 * PADDING).tolist():
        edges = np.linspace(start, end, int(np.ceil((end - start) / _stretch_seconds(source))) + 1).tolist()
        for span in zip(edges[:-1], edges[1:], strict=True):
            yield StrainPiece(source.within(span[0] - PADDING, span[1] + PADDING), span, None, settings)


def trigger_pieces(source: StrainSource, triggers: np.ndarray, settings: SignalSettings) -> Iterator[StrainPiece]:
    """Pieces that cover triggers (n, 3), in order, and read no more strain than they need."""
    times = triggers[:, 0]
    breaks, first = np.r_[np.flatnonzero(np.diff(times) > 2 * PADDING) + 1, len(times)], 0
    while first < len(times):
        full = np.searchsorted(times, times[first] + _stretch_seconds(source))
        stop = min(breaks[np.searchsorted(breaks, first, side="right")], full, first + _MOST_TRIGGERS)
        span = float(times[first]), float(times[stop - 1])
        yield StrainPiece(source.within(span[0] - PADDING, span[1] + PADDING), span, triggers[first:stop], settings)
        first = stop


def _stretch_seconds(source: StrainSource) -> float:
    return min(max(_STRETCH_SAMPLES / source.sample_rate, _SHORTEST_STRETCH), _LONGEST_STRETCH)


def snippet_pieces(source: SnippetSource, rows: np.ndarray, settings: SignalSettings) -> Iterator[SnippetPiece]:
    """Pieces that cover these rows, in order."""
    by_time = np.argsort(source.gps_times, kind="stable")
    some = by_time[:: -(-source.count // max(_REFERENCE_SAMPLES // source.length, 8))]
    reference = reference_spectrum(source.read(some), source.sample_rate, source.whitened, settings)
    batch = min(max(_BATCH_SAMPLES // source.length, 1), _MOST_TRIGGERS)
    for first in range(0, len(rows), batch):
        yield SnippetPiece(source, rows[first : first + batch], reference, settings)
