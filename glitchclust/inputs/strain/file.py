"""What the strain formats have in common."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glitchclust.base.files import Stamp
from glitchclust.base.records import Series

# Seconds within which two times are the same; float64 holds GPS times to a quarter of this.
TIME_TOLERANCE = 1e-6
VALID = "VALID"  # the flag that fails where a frame marks its own samples as invalid
_DETECTOR = "(G1|H1|H2|K1|L1|V1)"


class Channel(NamedTuple):
    name: str
    detector: str


@dataclass(frozen=True, eq=False)
class StrainFile(ABC):
    """One channel of one file."""

    path: Path
    stamp: Stamp
    key: str  # where the channel is within the file
    sample_rate: float
    frames: np.ndarray  # (n, 2) spans of the parts that are stored separately
    flags: dict[str, np.ndarray]  # for each quality or injection flag, the (n, 2) segments that fail it

    @abstractmethod
    def read(self, frame: int, start: float, end: float) -> Series:
        """The samples of one frame that lie in [start, end)."""

    @property
    def least_read(self) -> float:
        """The most seconds that must be decoded to read one sample."""
        return 0.0

    def within(self, start: float, end: float) -> "StrainFile":
        """All that another process needs to read [start, end)."""
        return self

    def is_present(self) -> bool:
        return Path(self.stamp[0]).exists()


class SeriesFile(ABC):
    """The time series in one file, or in memory. Its table of contents is read once, on opening."""

    channels: list[str]

    @abstractmethod
    def detector(self, name: str) -> str:
        """A channel's detector; "" if it is not known."""

    @abstractmethod
    def unit(self, name: str) -> str:
        """Of the samples as they are read; "" if none is stated."""

    @abstractmethod
    def open(self, name: str) -> StrainFile:
        """One channel, in a form that is small and can be sent to other processes."""

    def spans(self, name: str) -> np.ndarray:
        """(n, 2) the times of the parts in which a channel is stored."""
        return self.open(name).frames

    def read(self, name: str, start: float, end: float) -> list[Series]:
        """Each part's samples in [start, end): calibrated, and NaN where the file marks them as invalid."""
        file = self.open(name)
        return [file.read(frame, start, end) for frame in touching(file.frames, start, end)]

    def names_for(self, wanted: str | None) -> list[str]:
        """The channels to offer a user who asks for this one, or for none."""
        return self.channels


def touching(spans: np.ndarray, start: float, end: float) -> list[int]:
    """Which of the spans (n, 2) have any time in [start, end)."""
    return np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start)).tolist()


def channel_of(name: str, path: Path) -> Channel:
    """The channel with its detector, from its own name or else from the file's."""
    prefix = (
        re.search(r"(?:^|/)([A-Z]\d):", name)
        or re.search(rf"(?:^|/){_DETECTOR}(?:$|[/_-])", name)
        or re.match(rf"(?:[A-Z]-)?{_DETECTOR}[-_.]", path.name)
    )
    return Channel(name, prefix[1] if prefix else "")


def is_strain(channel: str) -> bool:
    return bool(re.search(r"strain|hoft|(^|:)h(rec)?_\d+Hz$", channel, re.IGNORECASE))


def rate_of(spacing: float) -> float:
    """The sample rate, without the rounding error of 1 / (1 / rate)."""
    return float(f"{1 / spacing:.12g}")


def first_sample(time: float, origin: float, sample_rate: float) -> int:
    """The index of the first sample at or after `time`, where sample 0 is at `origin`."""
    return math.ceil((time - origin - TIME_TOLERANCE) * sample_rate)


def sample_range(origin: float, sample_rate: float, count: int, start: float, end: float) -> tuple[int, int]:
    """Which of `count` samples lie in [start, end), which may be endless."""
    last = origin + count / sample_rate
    first, stop = (min(first_sample(min(max(time, origin), last), origin, sample_rate), count) for time in (start, end))
    return first, stop


def crop(origin: float, sample_rate: float, samples: np.ndarray, start: float, end: float) -> Series:
    """The part of an array in [start, end)."""
    first, stop = sample_range(origin, sample_rate, len(samples), start, end)
    return Series(origin + first / sample_rate, sample_rate, samples[first:stop])


def failed_segments(mask: Series, names: dict[int, str]) -> dict[str, np.ndarray]:
    """For each named bit of a mask, the (n, 2) segments in which it is off."""
    values = np.nan_to_num(mask.samples).astype(np.int64)
    edges = {name: np.diff(~values >> bit & 1, prepend=0, append=0).nonzero()[0] for bit, name in names.items()}
    return {name: mask.start + at.reshape(-1, 2) / mask.sample_rate for name, at in edges.items()}
