"""Time series that are in memory, as gwpy's TimeSeries: one, a list or a dict of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128_digest

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import digest, reading
from glitchclust.base.in_memory import IN_MEMORY, InMemory
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import Channel, SeriesFile, StrainFile, channel_of, crop, rate_of, touching


@dataclass(frozen=True, eq=False)
class MemoryStrain(StrainFile):
    """Its stamp is a digest of its samples and their times."""

    parts: tuple[Series, ...]  # one for each frame

    def read(self, frame: int, start: float, end: float) -> Series:
        part = self.parts[frame]
        samples = part.samples.view()
        samples.flags.writeable = False  # they are the user's
        return crop(part.start, part.sample_rate, samples, start, end)

    def within(self, start: float, end: float) -> "MemoryStrain":
        touched = touching(self.frames, start, end) or [0]
        parts = tuple(self.read(frame, start, end) for frame in touched)
        return replace(self, frames=_spans(parts), parts=parts)

    def is_present(self) -> bool:
        return True


class MemorySeries(SeriesFile):
    def __init__(self, held: InMemory, setting: str) -> None:
        self._held = held
        self._series: dict[str, list[Any]] = {}
        self._detectors: dict[str, str] = {}
        for channel, series in _named(held.get(setting), setting):
            self._series.setdefault(channel.name, []).append(series)
            self._detectors[channel.name] = channel.detector
        self.channels = list(self._series)

    def detector(self, name: str) -> str:
        return self._detectors[name]

    def unit(self, name: str) -> str:
        return str(self._series[name][0].unit or "")

    def open(self, name: str) -> MemoryStrain:
        with reading(self._held, "a time series"):
            parts = tuple(map(_as_series, self._series[name]))
            if len({part.sample_rate for part in parts}) > 1:
                raise GlitchclustError(f"the series of {name} differ in sample rate")
        contents = [(part.start, part.samples.dtype.str, xxh3_128_digest(part.samples.data)) for part in parts]
        stamp = (digest(IN_MEMORY, contents), 0, 0, 0)
        return MemoryStrain(Path(IN_MEMORY), stamp, name, parts[0].sample_rate, _spans(parts), {}, parts)


def _named(given: Any, setting: str, name: object = None) -> Iterator[tuple[Channel, Any]]:
    if isinstance(given, Mapping):
        for key, value in given.items():
            yield from _named(value, setting, key)
    elif isinstance(given, list | tuple):
        for value in given:
            yield from _named(value, setting, name)
    elif hasattr(type(given), "t0") and hasattr(type(given), "dt"):
        own = channel_of(str(given.channel or given.name or setting), Path())
        keyed = channel_of(str(name or own.name), Path())
        # A dict's key names the channel, unless it is only the detector of one that has a name.
        yield own if keyed.name == own.detector else Channel(keyed.name, keyed.detector or own.detector), given
    else:
        raise GlitchclustError(
            f"{setting} must be paths or gwpy TimeSeries, not {type(given).__name__}: "
            "give samples as TimeSeries(samples, t0=..., sample_rate=...)"
        )


def _as_series(series: Any) -> Series:
    if series.ndim != 1 or series.dtype.kind not in "fiub":
        raise GlitchclustError(f"it must be a series of real numbers, not {series.dtype} of shape {series.shape}")
    rate = rate_of(float(series.dt.to_value("s")))
    samples = np.ascontiguousarray(series.value, np.uint8 if series.dtype == bool else None)
    return Series(float(series.t0.to_value("s")), rate, samples)


def _spans(parts: tuple[Series, ...]) -> np.ndarray:
    return np.array([(part.start, part.end) for part in parts])
