"""Time series in GWF frame files. LALFrame reads the old versions, and the compressions that it is quicker at."""

import ctypes
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import Stamp, reading, stamp
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import (
    VALID,
    SeriesFile,
    StrainFile,
    channel_of,
    crop,
    failed_segments,
    rate_of,
    sample_range,
    touching,
)
from glitchclust.inputs.strain.frame_format import DTYPES, MASK_NAMES, REMEDY, Contents, Entry, read_contents
from glitchclust.inputs.strain.frame_vectors import invalid_blocks, read_vector
from glitchclust.inputs.strain.recent import recent

# For masks whose unit does not name their bits.
_USUAL_QUALITY_BITS = ("DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3", "BURST_CAT1", "BURST_CAT2", "BURST_CAT3")
_USUAL_INJECTION_BITS = ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ")
_GWOSC_MASK = re.compile(r"[A-Z]\d:(GW|L)OSC-.*(DQ|INJ)MASK$")

LOCK = threading.Lock()  # LALFrame is not thread-safe


@dataclass(frozen=True)
class _Decoded:
    """One channel of one frame. Part of a frame costs the whole, which can be 4096 s long."""

    stored: Series
    unit: str
    invalid: np.ndarray  # (blocks,) of equal numbers of samples
    slope: float = 1.0
    bias: float = 0.0

    def values(self, start: float, end: float) -> Series:
        """Calibrated, and NaN where they are invalid."""
        whole = self.stored
        part = crop(whole.start, whole.sample_rate, whole.samples, start, end)
        samples = part.samples
        if (self.slope, self.bias) != (1, 0):
            samples = samples.astype(float) * self.slope + self.bias
        if self.invalid.any():
            index = np.arange(*sample_range(whole.start, whole.sample_rate, len(whole.samples), start, end))
            samples = np.where(self.invalid[index * len(self.invalid) // len(whole.samples)], np.nan, samples)
        return Series(part.start, part.sample_rate, samples)


@dataclass(frozen=True, eq=False)
class FrameFile(StrainFile):
    numbers: tuple[int, ...]  # which of the file's frames `frames` are: those that have the channel

    @property
    def least_read(self) -> float:
        return float(np.diff(self.frames).max())

    def read(self, frame: int, start: float, end: float) -> Series:
        return self._decoded(frame).values(start, end)

    def stored(self, frame: int) -> Series:
        """A frame's numbers as the file has them: not calibrated, and whether valid or not."""
        return self._decoded(frame).stored

    def _decoded(self, frame: int) -> _Decoded:
        number = self.numbers[frame]
        size = 8 * round(np.ptp(self.frames[frame]) * self.sample_rate)
        with reading(self.path, "GWF"):
            return recent((self.stamp, self.key, number), size, lambda: _reopened(self.stamp).decode(self.key, number))


class GwfSeries(SeriesFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "GWF"):
            self._stamp = stamp(path)
            self._contents = read_contents(Path(self._stamp[0]))
            with LOCK:
                listed = self._contents or self._in_lalframe()
            if not listed.names:
                raise GlitchclustError("the GWF file's table of contents is damaged or empty")
        self.channels = listed.names
        self._frames = listed.frames

    def detector(self, name: str) -> str:
        return channel_of(name, self.path).detector

    def spans(self, name: str) -> np.ndarray:
        return self._frames[self._holding(name)]

    def read(self, name: str, start: float, end: float) -> list[Series]:
        numbers = self._holding(name)
        with reading(self.path, "GWF"):
            return [self.decode(name, numbers[at]).values(start, end) for at in touching(self.spans(name), start, end)]

    def unit(self, name: str) -> str:
        first = self._holding(name)[0]
        with reading(self.path, "GWF"):
            return (self._contents.entry(name, first) if self._contents else self.decode(name, first)).unit

    def open(self, name: str) -> FrameFile:
        numbers = self._holding(name)
        with reading(self.path, "GWF"):
            flags = self._gwosc_flags(self.detector(name))
            if self._contents:
                rate = self._contents.entry(name, numbers[0]).vector.sample_rate
                flags[VALID] = _invalid_segments(self._contents, name)
            else:
                rate = self.decode(name, numbers[0]).stored.sample_rate
        return FrameFile(self.path, self._stamp, name, rate, self.spans(name), flags, tuple(numbers))

    def decode(self, name: str, frame: int) -> _Decoded:
        if self._contents is None:
            decoded = _Decoded(*self._decode_in_lalframe(name, frame), np.array([False]))
        else:
            entry = self._contents.entry(name, frame)
            stored = Series(
                entry.vector.start, entry.vector.sample_rate, self._samples(self._contents, entry, name, frame)
            )
            decoded = _Decoded(stored, entry.unit, invalid_blocks(self._contents, entry), entry.slope, entry.bias)
        decoded.stored.samples.flags.writeable = False  # neighbouring reads share them
        return decoded

    def _samples(self, contents: Contents, entry: Entry, name: str, frame: int) -> np.ndarray:
        if entry.vector.packing in ("raw", "gzip") or contents.version > 8 or not entry.is_first:
            return read_vector(contents, entry.vector)
        return self._decode_in_lalframe(name, frame)[0].samples

    def _holding(self, name: str) -> list[int]:
        """The frames that have this channel. LALFrame cannot tell, so in an old file all are tried."""
        return self._contents.holding(name) if self._contents else list(range(len(self._frames)))

    def _gwosc_flags(self, detector: str) -> dict[str, np.ndarray]:
        flags: dict[str, list[np.ndarray]] = {}
        for mask in filter(_GWOSC_MASK.match, self.channels):
            usual = _USUAL_QUALITY_BITS if mask.endswith("DQMASK") else _USUAL_INJECTION_BITS
            for frame in self._holding(mask) if self.detector(mask) == detector else ():
                decoded = self.decode(mask, frame)
                bits = {int(bit): name for bit, name in re.findall(r"(\d+):(\S+)", decoded.unit)}
                for name, segments in failed_segments(decoded.stored, bits or dict(enumerate(usual))).items():
                    flags.setdefault(name, []).append(segments)
        return {name: np.vstack(segments) for name, segments in flags.items()}

    def _decode_in_lalframe(self, name: str, frame: int) -> tuple[Series, str]:
        with LOCK:
            return self._in_lalframe().decode(name, frame)

    def _in_lalframe(self) -> "OpenFile":
        if self not in _lalframe_files:
            _lalframe_files[self] = OpenFile(self._stamp[0])
        return _lalframe_files[self]


def _invalid_segments(contents: Contents, name: str) -> np.ndarray:
    segments = [np.empty((0, 2))]
    for frame in contents.holding(name):
        with suppress(GlitchclustError):  # it costs that frame alone, when it is read
            entry = contents.entry(name, frame)
            if (invalid := invalid_blocks(contents, entry)).any():
                rate = entry.vector.sample_rate * len(invalid) / entry.vector.count
                segments.append(failed_segments(Series(entry.vector.start, rate, ~invalid), {0: VALID})[VALID])
    return np.vstack(segments)


class OpenFile:
    """A frame file and its table of contents, in LALFrame. Hold `LOCK` to use it."""

    def __init__(self, path: str) -> None:
        import lalframe

        if (contents := read_contents(Path(path))) and contents.version > 8:
            raise GlitchclustError(f"{path}: LALFrame cannot copy frame version {contents.version}: {REMEDY}")
        self.contents = contents
        self.handle = lalframe.FrameUFrFileOpen(path, "r")
        toc = lalframe.FrameUFrTOCRead(self.handle)
        self.names: list[str] = [
            getattr(lalframe, f"FrameUFrTOCQuery{kind}Name")(toc, index)
            for kind in ("Proc", "Sim", "Adc")
            for index in range(getattr(lalframe, f"FrameUFrTOCQuery{kind}N")(toc))
        ]
        frames = range(lalframe.FrameUFrTOCQueryNFrame(toc) if self.names else 0)
        starts = np.array([sum(lalframe.FrameUFrTOCQueryGTimeModf(toc, frame)) for frame in frames])
        durations = np.array([lalframe.FrameUFrTOCQueryDt(toc, frame) for frame in frames])
        self.frames = np.column_stack([starts, starts + durations])

    def holding(self, name: str) -> list[int]:
        return self.contents.holding(name) if self.contents else list(range(len(self.frames)))

    def decode(self, name: str, frame: int) -> tuple[Series, str]:
        """One channel of one frame, and its unit."""
        import lalframe

        # The typed readers need the channel's type first, and asking for it decodes the frame a second time.
        vector: Any = lalframe.FrameUFrChanRead(self.handle, name, frame)
        if (found := lalframe.FrameUFrChanVectorQueryName(vector)) in MASK_NAMES:
            raise GlitchclustError(f"the first vector of {name} is {found}: {REMEDY}")
        lalframe.FrameUFrChanVectorExpand(vector)
        dtype = DTYPES.get(lalframe.FrameUFrChanVectorQueryType(vector))
        if dtype is None:
            raise GlitchclustError(f"{name} does not hold real numbers")
        pointer = lalframe.FrameUFrChanVectorQueryData(vector)
        pointer.disown()  # the memory belongs to the vector
        samples = np.frombuffer(ctypes.string_at(int(pointer), lalframe.FrameUFrChanVectorQueryNBytes(vector)), dtype)
        offset = lalframe.FrameUFrChanQueryTimeOffset(vector) + lalframe.FrameUFrChanVectorQueryStartX(vector, 0)
        rate = rate_of(lalframe.FrameUFrChanVectorQueryDx(vector, 0))
        unit = lalframe.FrameUFrChanVectorQueryUnitY(vector) or ""
        return Series(float(self.frames[frame, 0] + offset), rate, samples), unit


_lalframe_files: WeakKeyDictionary[GwfSeries, OpenFile] = WeakKeyDictionary()
os.register_at_fork(before=_lalframe_files.clear)  # processes would share their place in an open file


@lru_cache(maxsize=4)
def _reopened(version: Stamp) -> GwfSeries:
    return GwfSeries(Path(version[0]))
