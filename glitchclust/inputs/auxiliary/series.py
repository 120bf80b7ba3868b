"""Time series of many channels in many files, walked through in order of time.

Each file's table of contents is read once and dropped when its time has passed, and one channel is held at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES
from glitchclust.base.in_memory import InMemory, Input
from glitchclust.base.parallel import parallel_map
from glitchclust.base.progress import progress_bar
from glitchclust.base.records import Series
from glitchclust.inputs.auxiliary.files import Complain
from glitchclust.inputs.auxiliary.spool import Spool
from glitchclust.inputs.strain.file import SeriesFile, crop, touching
from glitchclust.inputs.strain.lists import Span
from glitchclust.inputs.strain.opening import open_series

Result = TypeVar("Result")

_STRETCH = 512.0  # seconds that a task works on
_WINDOW_STRETCHES = (2, 8)  # read together: few, unless the frames are long, as part of a frame costs the whole
_BATCHES = 32  # of channels, in each window


@dataclass(frozen=True)
class Stretch:
    """Some minutes of one channel."""

    series: Series  # with the margins; NaN where there is no data
    segments: np.ndarray  # (n, 2) the wanted times
    unit: str


def open_if_series(source: Input, setting: str) -> SeriesFile | None:
    """None for a table."""
    if isinstance(source, InMemory):
        return open_series(source, setting) if _is_series(source.get(setting)) else None
    if source.suffix.lower() not in (".gwf", *HDF5_SUFFIXES):
        return None
    file = open_series(source, setting)
    return file if file.channels else None


def span_of(file: SeriesFile) -> Span:
    spans = np.vstack([file.spans(name) for name in file.channels])
    return float(spans.min()), float(spans.max())


def is_frame_file(source: Input) -> bool:
    return not isinstance(source, InMemory) and source.suffix.lower() == ".gwf"


def _is_series(held: Any) -> bool:
    if isinstance(held, Mapping | list | tuple):
        return any(map(_is_series, held.values() if isinstance(held, Mapping) else held[:1]))
    return hasattr(type(held), "t0")


@dataclass(frozen=True)
class Walk(Generic[Result]):
    """A task to be done on every stretch of every wanted channel."""

    task: Callable[[Stretch], Result]  # may raise a GlitchclustError, which costs that stretch alone
    margin: float  # seconds that it needs on each side
    wanted: Container[str]
    setting: str
    workers: int | None

    def run(self, files: dict[Input, Span], segments: np.ndarray, spool: Spool[Result], complain: Complain) -> None:
        """Over sorted, disjoint segments (n, 2). The results go to the spool, in order of time."""
        if not files:
            return
        sources = list(files)
        spans = np.array(list(files.values()))
        seconds = _STRETCH * np.clip(np.ceil(np.diff(spans).max() / _STRETCH), *_WINDOW_STRETCHES)
        windows = _cut(intervals.intersect(segments, spans), seconds)
        opened: dict[Input, dict[str, SeriesFile]] = {}
        with progress_bar("time series", len(windows)) as bar:
            for window in windows:
                needed = [sources[at] for at in touching(spans, *self._with_margins(window))]
                opened = {source: opened[source] for source in needed if source in opened}
                opened |= {source: self._open(source, complain) for source in needed if source not in opened}
                for channel, result in self._of_window(window, list(opened.values())):
                    if isinstance(result, GlitchclustError):
                        complain(channel, str(result))
                    else:
                        spool.add(channel, result)
                bar.update()

    def _open(self, source: Input, complain: Complain) -> dict[str, SeriesFile]:
        try:
            file = open_series(source, self.setting)
        except GlitchclustError as error:
            complain("", str(error))
            return {}
        return {name: file for name in file.channels if name in self.wanted}

    def _of_window(
        self, window: np.ndarray, files: list[dict[str, SeriesFile]]
    ) -> list[tuple[str, Result | GlitchclustError]]:
        holders = defaultdict(list)
        for channels in files:
            for name, file in channels.items():
                holders[name].append(file)
        channels_and_files = list(holders.items())
        batches = [channels_and_files[first::_BATCHES] for first in range(min(_BATCHES, len(holders)))]
        results = parallel_map(partial(self._of_batch, window), batches, self.workers)
        return [result for batch in results for result in batch]

    def _of_batch(
        self, window: np.ndarray, batch: list[tuple[str, list[SeriesFile]]]
    ) -> list[tuple[str, Result | GlitchclustError]]:
        return [(name, result) for name, files in batch for result in self._of_channel(window, name, files)]

    def _of_channel(
        self, window: np.ndarray, name: str, files: list[SeriesFile]
    ) -> Iterator[Result | GlitchclustError]:
        parts: list[Series] = []
        unit = None
        for file in files:
            try:
                parts += [part for part in file.read(name, *self._with_margins(window)) if len(part.samples)]
                unit = file.unit(name) if unit is None else unit
            except GlitchclustError as error:
                yield error
        if len({part.sample_rate for part in parts}) > 1:
            yield GlitchclustError(f"its sample rate changes near GPS {window[0, 0]:.0f}")
        elif parts:
            whole = _joined(parts)
            for segments in _cut(intervals.intersect(window, (whole.start, whole.end)), _STRETCH):
                series = crop(whole.start, whole.sample_rate, whole.samples, *self._with_margins(segments))
                try:
                    yield self.task(Stretch(series, segments, unit or ""))
                except GlitchclustError as error:
                    yield error

    def _with_margins(self, segments: np.ndarray) -> Span:
        return segments[0, 0] - self.margin, segments[-1, 1] + self.margin


def _cut(segments: np.ndarray, seconds: float) -> list[np.ndarray]:
    """Sorted, disjoint segments (n, 2), in groups that each lie between two multiples of `seconds`."""
    cells = sorted({cell for start, end in segments / seconds for cell in range(int(start), int(np.ceil(end)))})
    spans = [(cell * seconds, (cell + 1) * seconds) for cell in cells]
    return [segments[touching(segments, *span)].clip(*span) for span in spans]


def _joined(parts: list[Series]) -> Series:
    """One series of floats, with NaN in the gaps."""
    rate = parts[0].sample_rate
    start = min(part.start for part in parts)
    firsts = [round((part.start - start) * rate) for part in parts]
    length = max(first + len(part.samples) for first, part in zip(firsts, parts, strict=True))
    samples = np.full(length, np.nan, np.result_type(np.float32, *{part.samples.dtype for part in parts}))
    for first, part in zip(firsts, parts, strict=True):
        samples[first : first + len(part.samples)] = part.samples
    return Series(start, rate, samples)
