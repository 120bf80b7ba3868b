"""Strain that is in memory, as gwpy's TimeSeries: one, a list or a dict of them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import digest, reading
from glitchclust.base.in_memory import IN_MEMORY, InMemory
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import Channel, StrainFile, channel_of, crop, rate_of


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
        touched = np.flatnonzero((self.frames[:, 0] < end) & (self.frames[:, 1] > start)).tolist() or [0]
        parts = tuple(self.read(frame, start, end) for frame in touched)
        return replace(self, frames=_spans(parts), parts=parts)

    def is_present(self) -> bool:
        return True


def channels(held: InMemory) -> list[Channel]:
    return list(dict.fromkeys(channel for channel, _ in _named(held.get("strain"))))


def open_channel(held: InMemory, channel: Channel) -> MemoryStrain:
    with reading(held, "strain"):
        parts = tuple(_as_series(series) for own, series in _named(held.get("strain")) if own == channel)
        if len({part.sample_rate for part in parts}) > 1:
            raise GlitchclustError(f"the series of {channel.name} differ in sample rate")
    contents = [(part.start, part.samples.dtype.str, hashlib.sha256(part.samples.data).digest()) for part in parts]
    stamp = (digest(IN_MEMORY, contents), 0, 0, 0)
    return MemoryStrain(Path(IN_MEMORY), stamp, channel.name, parts[0].sample_rate, _spans(parts), {}, parts)


def _named(given: Any, name: object = None) -> Iterator[tuple[Channel, Any]]:
    if isinstance(given, Mapping):
        for key, value in given.items():
            yield from _named(value, key)
    elif isinstance(given, list | tuple):
        for value in given:
            yield from _named(value, name)
    elif hasattr(type(given), "t0") and hasattr(type(given), "dt"):
        own = channel_of(str(given.channel or given.name or "strain"), Path())
        keyed = channel_of(str(name or own.name), Path())
        # A dict's key names the channel, unless it is only the detector of one that has a name.
        yield own if keyed.name == own.detector else Channel(keyed.name, keyed.detector or own.detector), given
    else:
        raise GlitchclustError(
            f"strain must be paths or gwpy TimeSeries, not {type(given).__name__}: "
            "give samples as TimeSeries(samples, t0=..., sample_rate=...)"
        )


def _as_series(series: Any) -> Series:
    if series.ndim != 1 or series.dtype.kind not in "fiu":
        raise GlitchclustError(f"strain must be a series of real numbers, not {series.dtype} of shape {series.shape}")
    rate = rate_of(float(series.dt.to_value("s")))
    return Series(float(series.t0.to_value("s")), rate, np.ascontiguousarray(series.value))


def _spans(parts: tuple[Series, ...]) -> np.ndarray:
    return np.array([(part.start, part.end) for part in parts])
