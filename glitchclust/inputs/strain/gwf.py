"""Strain in GWF frame files, through LALFrame, which is gwpy's reader too."""

import ctypes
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

# The frame format's codes for its real number types.
_DTYPES = {0: "i1", 1: "i2", 2: "f8", 3: "f4", 4: "i4", 5: "i8", 9: "u2", 10: "u4", 11: "u8", 12: "u1"}

# For masks whose unit does not name their bits.
_USUAL_QUALITY_BITS = ("DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3", "BURST_CAT1", "BURST_CAT2", "BURST_CAT3")
_USUAL_INJECTION_BITS = ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ")

# LALFrame is not thread-safe, and threads that want the same frame should wait for one decoding.
LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class FrameFile(StrainFile):
    def read(self, frame: int, start: float, end: float) -> Series:
        with reading(self.path, "GWF"), LOCK:
            whole = _recent_frame(self.stamp, self.key, frame)
        return crop(whole.start, whole.sample_rate, whole.samples, start, end)


def channels(path: Path) -> list[Channel]:
    with reading(path, "GWF"), LOCK:
        return [channel_of(name, path) for name in _open(stamp(path)).names]


def open_channel(path: Path, channel: Channel) -> FrameFile:
    with reading(path, "GWF"), LOCK:
        version = stamp(path)
        file = _open(version)
        flags: dict[str, list[np.ndarray]] = {}
        for mask in filter(re.compile(rf"{channel.detector}:(GW|L)OSC-.*(DQ|INJ)MASK$").match, file.names):
            for frame in range(len(file.frames)):
                series, unit = file.decode(mask, frame)
                bits = {int(bit): name for bit, name in re.findall(r"(\d+):(\S+)", unit)}
                usual = _USUAL_QUALITY_BITS if mask.endswith("DQMASK") else _USUAL_INJECTION_BITS
                for name, segments in failed_segments(series, bits or dict(enumerate(usual))).items():
                    flags.setdefault(name, []).append(segments)
    return FrameFile(path, version, channel.name, file.frames, {name: np.vstack(flags[name]) for name in flags})


class OpenFile:
    """A frame file and its table of contents."""

    def __init__(self, path: str) -> None:
        import lalframe

        _check_complete(Path(path))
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

    def decode(self, name: str, frame: int) -> tuple[Series, str]:
        """One channel of one frame, and its unit."""
        import lalframe

        # The typed readers need the channel's type first, and asking for it decodes the frame a second time.
        vector: Any = lalframe.FrameUFrChanRead(self.handle, name, frame)
        lalframe.FrameUFrChanVectorExpand(vector)
        dtype = _DTYPES.get(lalframe.FrameUFrChanVectorQueryType(vector))
        if dtype is None:
            raise GlitchclustError(f"{name} does not hold real numbers")
        pointer = lalframe.FrameUFrChanVectorQueryData(vector)
        pointer.disown()  # the memory belongs to the vector
        samples = np.frombuffer(ctypes.string_at(int(pointer), lalframe.FrameUFrChanVectorQueryNBytes(vector)), dtype)
        offset = lalframe.FrameUFrChanQueryTimeOffset(vector) + lalframe.FrameUFrChanVectorQueryStartX(vector, 0)
        rate = rate_of(lalframe.FrameUFrChanVectorQueryDx(vector, 0))
        unit = lalframe.FrameUFrChanVectorQueryUnitY(vector) or ""
        return Series(float(self.frames[frame, 0] + offset), rate, samples), unit


def _check_complete(path: Path) -> None:
    """Refuse a truncated file before LALFrame, which would report a missing channel."""
    with path.open("rb") as file:
        header = file.read(40)
        file.seek(max(path.stat().st_size - 46, 0))
        ending = file.read()
    if not header.startswith(b"IGWD"):
        raise GlitchclustError("it is not a GWF file")
    # From version 8 of the format, a file ends with a 46-byte record that begins with its own length.
    if len(header) < 40 or (header[5] == 8 and ending[:8].strip(b"\0") != bytes([46])):
        raise GlitchclustError("the GWF file is truncated")


@lru_cache(maxsize=1)
def _open(version: Stamp) -> OpenFile:
    return OpenFile(version[0])


# Part of a frame costs the whole frame, which can be 4096 s long. Two serve reads that straddle a boundary.
@lru_cache(maxsize=2)
def _recent_frame(version: Stamp, name: str, frame: int) -> Series:
    return _open(version).decode(name, frame)[0]
