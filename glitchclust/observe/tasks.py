"""Independent tasks: read a stretch of strain or a batch of snippets, whiten it, and measure its glitches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.records import CONVINCING, WINDOW_SECONDS, Series, Windows
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.snippets import SnippetSource
from glitchclust.inputs.strain.source import StrainSource, Stretch
from glitchclust.observe.below_band import reason_below_band
from glitchclust.observe.centring import measure_centred
from glitchclust.signal.blocks import BLOCK_SECONDS, SHORTEST_SECONDS, Noise, measure_noise, needed_span
from glitchclust.signal.peaks import REACH
from glitchclust.signal.snippets import Reference, reference_spectrum, whiten_snippets
from glitchclust.signal.spectra import NoiseSpectra, concatenate_spectra, kept_spectrum
from glitchclust.signal.strain import PADDING, search, usable, windows_at, windows_in
from glitchclust.signal.survey import STEP_CAUSE
from glitchclust.signal.trains import whole_trains
from glitchclust.waveform.measure import MEASURES, Glitches

# A task reads a minute more than its stretch, so shorter ones waste work, and longer ones leave cores idle.
LONGEST_STRETCH = 512.0
_MOST_TRIGGERS = 512  # in one task
_BATCH_SAMPLES = 2**20
_REFERENCE_SAMPLES = 2**21
_NEIGHBOURHOOD = 2.0  # seconds within which another trigger may share a window
_TRAIN = np.array([MEASURES.index("train_start"), MEASURES.index("train_end")])


@dataclass(frozen=True)
class Extracted:
    times: np.ndarray  # (triggers,) as given, or as found; also the start of each span that defeated a search
    reasons: np.ndarray  # (triggers,) why each was skipped; "" for those that were measured
    glitches: Glitches  # the triggers that were measured, in order
    dead: np.ndarray  # (segments, 2) times at which the strain turned out to be unusable
    faults: np.ndarray  # (n,) what was wrong with each file that could not be read
    spectra: NoiseSpectra


@dataclass(frozen=True)
class TriggerTask:
    source: StrainSource
    triggers: np.ndarray  # (n, 3) time, and seconds to the triggers before and after
    config: SignalConfig

    @property
    def identity(self) -> tuple[object, ...]:
        """Everything that the result depends on."""
        return "triggers", self.source.fingerprint, self.triggers.tobytes(), self.config

    def __call__(self) -> Extracted:
        series = self.source.read(self.triggers[0, 0] - PADDING, self.triggers[-1, 0] + PADDING)
        noise = measure_noise(series, self.triggers[:, 0], self.config)
        # Near the ends of what was read, good strain looks too short or too near an edge.
        judged = series.start + SHORTEST_SECONDS, series.end - SHORTEST_SECONDS
        return _from_strain(series, noise, self.triggers, intervals.subtract(judged, usable(noise.damage)))


@dataclass(frozen=True)
class SearchTask:
    source: StrainSource
    segments: np.ndarray  # (n, 2) to search
    config: SignalConfig

    @property
    def identity(self) -> tuple[object, ...]:
        return "search", self.source.fingerprint, self.segments.tobytes(), self.config

    def __call__(self) -> Extracted:
        start, end = self.segments[0, 0] - _NEIGHBOURHOOD, self.segments[-1, 1] + _NEIGHBOURHOOD
        first, last = needed_span(start - REACH, end + REACH)
        series = self.source.read(first - 1, last + 1)
        found, searched, noise, _ = search(series, self.config, (start, end))
        triggers = with_neighbours(found)[intervals.contains(self.segments, found)]
        return _with_unsearched(
            _from_strain(series, noise, triggers, intervals.subtract(self.segments, searched)), noise
        )


@dataclass(frozen=True)
class SnippetTask:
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
        glitches, skipped = measure_centred(
            windows, np.full((len(windows.index), 2), np.inf), partial(self._moved, samples, times)
        )
        part = Extracted(
            times,
            _reasons(len(times), skipped),
            glitches,
            np.zeros((0, 2)),
            np.zeros(0, object),
            concatenate_spectra([]),
        )
        rate = self.source.sample_rate
        starts = times - samples.shape[1] // 2 / rate
        return _without_low_events(part, lambda row: Series(starts[row], rate, samples[row]), self.config)

    def _moved(self, samples: np.ndarray, times: np.ndarray, rows: np.ndarray, centres: np.ndarray) -> Windows:
        """Windows of some rows, as near to these GPS `centres` as the snippets have data for."""
        rate, room = self.source.sample_rate, max(samples.shape[1] - WINDOW_SECONDS * self.source.sample_rate, 0) // 2
        shifts = np.round((centres - times[rows]) * rate).clip(-room, room).astype(int)
        parts = [
            whiten_snippets(samples[[row]], rate, times[[row]] + shift / rate, self.config, self.reference, shift)
            for row, shift in zip(rows, shifts.tolist(), strict=True)
        ]
        centres, white = np.hstack([part.centre for part in parts]), np.vstack([part.samples for part in parts])
        return Windows(np.arange(len(rows)), centres, white, parts[0].band, {})


Task = TriggerTask | SearchTask | SnippetTask


def _from_strain(series: Stretch, noise: Noise, triggers: np.ndarray, dead: np.ndarray) -> Extracted:
    times = triggers[:, 0]
    windows = windows_in(noise, times)
    glitches, skipped = measure_centred(
        windows, triggers[windows.index, 1:], lambda _, centres: windows_at(series, centres, noise.config)
    )
    skipped |= {row: series.reason_missing(times[row]) or reason for row, reason in windows.skipped.items()}
    real = np.flatnonzero(glitches["log_evidence"] > 0)
    spans = np.ix_(real, _TRAIN)
    glitches.values[spans] = whole_trains(noise.blocks, glitches.values[spans], glitches["peak_frequency"][real])
    faults = np.array(series.faults, object)
    part = Extracted(times, _reasons(len(times), skipped), glitches, dead, faults, kept_spectrum(noise.blocks))
    return _without_low_events(part, lambda _: series, noise.config)


def _without_low_events(part: Extracted, raw: Callable[[int], Series], config: SignalConfig) -> Extracted:
    """Skip the triggers that look like noise only because they lie below the band. `raw` gives each one's data."""
    reasons = part.reasons.copy()
    measured = np.flatnonzero(reasons == "")
    for row in measured[part.glitches["log_evidence"] < CONVINCING].tolist():
        reasons[row] = reason_below_band(raw(row), part.times[row], config.low_frequency)
    kept = np.flatnonzero(reasons[measured] == "")
    return part if len(kept) == len(measured) else replace(part, reasons=reasons, glitches=part.glitches.take(kept))


def _with_unsearched(part: Extracted, noise: Noise) -> Extracted:
    """Add a skipped row for each span that has data, and yet could not be searched."""
    steps = [(damage.start, damage.end) for damage in noise.damage if damage.cause == STEP_CAUSE]
    spans = part.dead[[len(intervals.intersect(span, steps)) > 0 for span in part.dead]]
    reasons = [f"the {end - start:.0f} s from here were not searched: {STEP_CAUSE}" for start, end in spans]
    return replace(part, times=np.r_[part.times, spans[:, 0]], reasons=np.array([*part.reasons, *reasons], object))


def _reasons(count: int, skipped: dict[int, str]) -> np.ndarray:
    return np.array([skipped.get(row, "") for row in range(count)], object)


def with_neighbours(times: np.ndarray) -> np.ndarray:
    """Sorted times (n,), each with the seconds to the one before and the one after, as far as they matter: (n, 3)."""
    gaps = np.minimum(np.diff(np.r_[-np.inf, times, np.inf]), _NEIGHBOURHOOD)
    return np.column_stack([times, gaps[:-1], gaps[1:]])


def search_tasks(source: StrainSource, segments: np.ndarray, config: SignalConfig) -> Iterator[SearchTask]:
    """Tasks that search these sorted, disjoint segments (n, 2), in order."""
    starts, ends = segments.T.copy()
    for first, last in intervals.coalesce(segments, 2 * PADDING).tolist():
        # Cuts lie in the middle of a block, so that no task needs a further block to look past its ends.
        grid = np.arange(first // LONGEST_STRETCH, last // LONGEST_STRETCH + 1) * LONGEST_STRETCH + BLOCK_SECONDS / 2
        edges = [first, *grid[(grid > first) & (grid < last)].tolist(), last]
        for start, end in pairwise(edges):
            own = segments[np.searchsorted(ends, start, "right") : np.searchsorted(starts, end)].clip(start, end)
            if len(own):
                yield SearchTask(source.within(start - PADDING, end + PADDING), own, config)


def trigger_tasks(source: StrainSource, triggers: np.ndarray, config: SignalConfig) -> Iterator[TriggerTask]:
    """Tasks that cover triggers (n, 3), in order, and read no more strain than they need."""
    times = triggers[:, 0].copy()
    breaks, first = np.r_[np.flatnonzero(np.diff(times) > 2 * PADDING) + 1, len(times)], 0
    while first < len(times):
        full = np.searchsorted(times, (times[first] // LONGEST_STRETCH + 1) * LONGEST_STRETCH)
        stop = min(breaks[np.searchsorted(breaks, first, side="right")], full, first + _MOST_TRIGGERS)
        yield TriggerTask(
            source.within(times[first] - PADDING, times[stop - 1] + PADDING), triggers[first:stop], config
        )
        first = stop


def snippet_tasks(source: SnippetSource, wanted: np.ndarray, config: SignalConfig) -> Iterator[SnippetTask]:
    """Tasks that cover the snippets that are `wanted` (count,), in order."""
    by_time = np.argsort(source.gps_times, kind="stable")
    some = by_time[:: -(-source.count // max(_REFERENCE_SAMPLES // source.length, 8))]
    reference = reference_spectrum(source.read(some), source.sample_rate, source.whitened, config)
    most = min(max(_BATCH_SAMPLES // source.length, 1), _MOST_TRIGGERS)
    batch = ceil(source.count / ceil(source.count / most))  # alike in size, so that a few tasks end together
    for first in range(0, source.count, batch):
        if len(rows := np.flatnonzero(wanted[first : first + batch])):
            yield SnippetTask(source.part(first, first + batch), rows, reference, config)
