"""Strain in GWF frame files. LALFrame reads the old versions and rare compressions that `frame_format` does not."""

import ctypes
import os
import re
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import Stamp, reading, stamp
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import Channel, StrainFile, channel_of, crop, failed_segments, rate_of
from glitchclust.inputs.strain.frame_format import DTYPES, REMEDY, Contents, read_contents
from glitchclust.inputs.strain.recent import recent

# For masks whose unit does not name their bits.
_USUAL_QUALITY_BITS = ("DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3", "BURST_CAT1", "BURST_CAT2", "BURST_CAT3")
_USUAL_INJECTION_BITS = ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ")

LOCK = threading.Lock()  # LALFrame is not thread-safe


@dataclass(frozen=True, eq=False)
class FrameFile(StrainFile):
    numbers: tuple[int, ...]  # which of the file's frames `frames` are: those that have the channel

    @property
    def least_read(self) -> float:
        return float(np.diff(self.frames).max())

    def read(self, frame: int, start: float, end: float) -> Series:
        with reading(self.path, "GWF"):
            whole = _decode(self.stamp, self.key, self.numbers[frame])[0]
        return crop(whole.start, whole.sample_rate, whole.samples, start, end)


def channels(path: Path) -> list[Channel]:
    with reading(path, "GWF"):
        return [channel_of(name, path) for name in _contents(stamp(path)).names]


def open_channel(path: Path, channel: Channel) -> FrameFile:
    with reading(path, "GWF"):
        version = stamp(path)
        file = _contents(version)
        flags: dict[str, list[np.ndarray]] = {}
        for mask in filter(re.compile(rf"{channel.detector}:(GW|L)OSC-.*(DQ|INJ)MASK$").match, file.names):
            for frame in file.holding(mask):
                series, unit = _decode(version, mask, frame)
                bits = {int(bit): name for bit, name in re.findall(r"(\d+):(\S+)", unit)}
                usual = _USUAL_QUALITY_BITS if mask.endswith("DQMASK") else _USUAL_INJECTION_BITS
                for name, segments in failed_segments(series, bits or dict(enumerate(usual))).items():
                    flags.setdefault(name, []).append(segments)
        numbers = file.holding(channel.name)
        if isinstance(file, Contents):
            rate = file.vector(channel.name, numbers[0]).sample_rate
        else:
            rate = _decode(version, channel.name, numbers[0])[0].sample_rate
    failed = {name: np.vstack(segments) for name, segments in flags.items()}
    return FrameFile(path, version, channel.name, rate, file.frames[numbers], failed, tuple(numbers))


def _decode(version: Stamp, name: str, frame: int) -> tuple[Series, str]:
    """One channel of one frame, and its unit. Part of a frame costs the whole, which can be 4096 s long."""
    file = _contents(version)
    if isinstance(file, Contents) and (vector := file.vector(name, frame)).packing:
        samples = recent((version, name, frame), vector.count * vector.dtype.itemsize, lambda: file.samples(vector))
        return Series(vector.start, vector.sample_rate, samples), vector.unit
    with LOCK:
        return _decoded_by_lal(version, name, frame)


class OpenFile:
    """A frame file and its table of contents, in LALFrame."""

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
        if not self.names:
            raise GlitchclustError("the GWF file's table of contents is damaged or empty")
        frames = range(lalframe.FrameUFrTOCQueryNFrame(toc))
        starts = np.array([sum(lalframe.FrameUFrTOCQueryGTimeModf(toc, frame)) for frame in frames])
        durations = np.array([lalframe.FrameUFrTOCQueryDt(toc, frame) for frame in frames])
        self.frames = np.column_stack([starts, starts + durations])

    def holding(self, name: str) -> list[int]:
        """The frames that have this channel. LALFrame cannot tell, so in an old file all are tried."""
        return self.contents.holding(name) if self.contents else list(range(len(self.frames)))

    def decode(self, name: str, frame: int) -> tuple[Series, str]:
        """One channel of one frame, and its unit."""
        import lalframe

        # The typed readers need the channel's type first, and asking for it decodes the frame a second time.
        vector: Any = lalframe.FrameUFrChanRead(self.handle, name, frame)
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


@lru_cache(maxsize=4)
def _contents(version: Stamp) -> Contents | OpenFile:
    if (contents := read_contents(Path(version[0]))) is None:
        with LOCK:
            return _opened_by_lal(version)
    if not contents.names:
        raise GlitchclustError("the GWF file's table of contents is damaged or empty")
    return contents


@lru_cache(maxsize=1)
def _opened_by_lal(version: Stamp) -> OpenFile:
    return OpenFile(version[0])


os.register_at_fork(before=_opened_by_lal.cache_clear)  # processes would share their place in the open file


@lru_cache(maxsize=2)  # two serve reads that straddle a boundary
def _decoded_by_lal(version: Stamp, name: str, frame: int) -> tuple[Series, str]:
    return _opened_by_lal(version).decode(name, frame)
