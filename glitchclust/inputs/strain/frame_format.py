"""Versions 8 and 9 of the frame format (LIGO-T970130), as far as a time series needs them.

LALFrame holds Python's lock while it decodes, which stops every other thread, and it cannot read version 9.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from zlib_ng import zlib_ng

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.strain.file import rate_of

# The format's codes for its real number types.
DTYPES = {0: "i1", 1: "i2", 2: "f8", 3: "f4", 4: "i4", 5: "i8", 9: "u2", 10: "u4", 11: "u8", 12: "u1"}
REMEDY = "read the channel with gwpy and frameCPP, and save it as HDF5"

_HEADER, _RECORD_HEAD = 40, 14  # bytes
_ENDING = {8: 46, 9: 50}  # bytes of each version's last record
_LITTLE_ENDIAN, _GZIP = {8: 0x100, 9: 0x8000}, {8: 1, 9: 2}  # in a vector's code of compression
_LAST_DICTIONARY_CLASS = 2
# For each kind of channel, in the order of the table of contents: the fields that follow its name and comment, up to
# its time offset, and how far before the record's end the pointer to its samples is.
_KINDS = {"adc": ("I I I f f s d", 22), "proc": ("H H", 34), "sim": ("d", 28)}
_STEP = 2**20  # bytes inflated at a time
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


@dataclass(frozen=True)
class Vector:
    """Where and how one channel of one frame is stored."""

    start: float
    sample_rate: float
    unit: str
    dtype: np.dtype
    count: int
    packing: str | None  # "raw" or "gzip"; None for the schemes that only LALFrame reads
    record: int  # byte positions in the file
    data: range


class _Cursor:
    def __init__(self, file: BinaryIO, order: str) -> None:
        self.file, self.order = file, order
        self.size = file.seek(0, io.SEEK_END)

    def at(self, position: int) -> "_Cursor":
        self.file.seek(position)
        return self

    def bytes(self, count: int) -> bytes:
        if count > self.size or len(data := self.file.read(count)) < count:
            raise GlitchclustError("the GWF file is damaged")
        return data

    def one(self, code: str) -> Any:
        """A number by its `struct` code, or with "s" a string."""
        if code == "s":
            return self.bytes(self.one("H")).rstrip(b"\0").decode(errors="replace")
        return struct.unpack(self.order + code, self.bytes(struct.calcsize(self.order + code)))[0]

    def several(self, codes: str) -> list[Any]:
        return [self.one(code) for code in codes.split()]

    def column(self, code: str, count: int) -> np.ndarray:
        if code == "s":
            return np.array([self.one("s") for _ in range(count)], object)
        dtype = np.dtype(self.order + code)
        return np.frombuffer(self.bytes(count * dtype.itemsize), dtype)

    def table(self, codes: str) -> list[np.ndarray]:
        """A count, and columns of that length."""
        count = self.one("I")
        return [self.column(code, 0 if count == 0xFFFFFFFF else count) for code in codes.split()]

    def records(self, position: int) -> Iterator[tuple[int, int, tuple[int, int]]]:
        """From `position` on, each record's start, end and identity, with the cursor at its first field."""
        while True:
            length, _, kind, instance = self.at(position).several("Q B B I")
            if not _RECORD_HEAD < length <= self.size - position:
                raise GlitchclustError("the GWF file is damaged")
            if kind > _LAST_DICTIONARY_CLASS:
                yield position, position + length, (kind, instance)
            position += length


class Contents:
    """A file's table of contents."""

    def __init__(self, path: Path, version: int, order: str, position: int) -> None:
        self.path, self.version, self.order = path, version, order
        self.places: dict[str, tuple[str, np.ndarray]] = {}  # each channel's kind, and position in each frame or 0
        with path.open("rb") as file:
            cursor = _Cursor(file, order)
            next(cursor.records(position))
            cursor.one("h" if version == 8 else "s")
            _, seconds, nanoseconds, spans, *_ = cursor.table("I I I d i I Q Q Q Q Q" if version == 8 else "I I I d Q")
            for passed_over in ("H s", "s Q", "s s I", "I I I Q")[: 4 if version == 8 else 2]:
                cursor.table(passed_over)
            for kind in _KINDS:
                names = cursor.table("s I I" if (kind, version) == ("adc", 8) else "s")[0]
                positions = cursor.column("Q", len(names) * len(spans)).reshape(len(names), len(spans))
                self.places |= {name: (kind, row) for name, row in zip(names, positions, strict=True) if row.any()}
        self.names = list(self.places)
        starts = seconds + nanoseconds * 1e-9
        self.frames = np.column_stack([starts, starts + spans])

    def holding(self, name: str) -> list[int]:
        """The frames that have this channel."""
        return np.flatnonzero(self.places[name][1]).tolist()

    def vector(self, name: str, frame: int) -> Vector:
        kind, positions = self.places[name]
        fields, pointer = _KINDS[kind]
        with self.path.open("rb") as file:
            cursor = _Cursor(file, self.order)
            records = cursor.records(int(positions[frame]))
            _, end, _ = next(records)
            found, *_, offset = cursor.several(f"s s {fields} d")
            wanted = tuple(cursor.at(end - pointer).several("H I"))
            if found != name or not wanted[0]:
                raise GlitchclustError(f"frame {frame + 1} has no samples of {name}")
            record = next(start for start, _, identity in records if identity == wanted)
            _, code, number_type, count, size = cursor.several("s H H Q Q")
            data = range(file.tell(), file.tell() + size)
            _, spacings, origins, _ = cursor.at(data.stop).table("Q d d s")
            unit = cursor.one("s")
            if self.version == 9 and cursor.one("Q"):
                raise GlitchclustError(f"{name} has a mask of valid samples, of frame version 9: {REMEDY}")
        if number_type not in DTYPES or len(spacings) != 1:
            raise GlitchclustError(f"{name} is not a series of real numbers")
        little = code & _LITTLE_ENDIAN[self.version]
        packing = {0: "raw", _GZIP[self.version]: "gzip"}.get(code - little)
        if packing is None and self.version == 9:
            raise GlitchclustError(
                f"in frame version 9, {name} must be raw or gzip: "
                "convert the file with framecpp_compressor --compression-mode gzip"
            )
        dtype = np.dtype((self.order if packing == "raw" else "<" if little else ">") + DTYPES[number_type])
        start = float(self.frames[frame, 0] + offset + origins[0])
        return Vector(start, rate_of(float(spacings[0])), unit, dtype, count, packing, record, data)

    def samples(self, vector: Vector) -> np.ndarray:
        """Those of a vector that is raw or gzip, a step at a time so that they are held only once."""
        samples = np.empty(vector.count, vector.dtype)
        room, filled = samples.view(np.uint8), 0
        with self.path.open("rb") as file:
            for part in (_inflated if vector.packing == "gzip" else _checked)(_Cursor(file, self.order), vector):
                if (filled := filled + len(part)) > len(room):
                    break
                room[filled - len(part) : filled] = np.frombuffer(part, np.uint8)
        if filled != len(room):
            raise GlitchclustError("the GWF file is damaged: a frame has the wrong number of samples")
        return samples


def read_contents(path: Path) -> Contents | None:
    """None for a file of an earlier version, or one that has no table of contents."""
    with path.open("rb") as file:
        header = file.read(_HEADER)
        if not header.startswith(b"IGWD"):
            raise GlitchclustError("it is not a GWF file")
        if len(header) < _HEADER:
            raise GlitchclustError("the GWF file is truncated")
        if (version := header[5]) > max(_ENDING):
            raise GlitchclustError(f"it is of frame version {version}, and only those up to 9 are known: {REMEDY}")
        if version not in _ENDING:
            return None
        cursor = _Cursor(file, "<" if header[12] == 0x34 else ">")
        length, *_, from_end = cursor.at(max(cursor.size - _ENDING[version], 0)).several("Q B B I I Q Q")
    if length != _ENDING[version]:
        raise GlitchclustError("the GWF file is truncated")
    if not from_end and version == 9:
        raise GlitchclustError(f"it is of frame version 9, and has no table of contents: {REMEDY}")
    return Contents(path, version, cursor.order, cursor.size - from_end) if from_end else None


def _steps(cursor: _Cursor, span: range) -> Iterator[bytes]:
    for position in span[::_STEP]:
        yield cursor.at(position).bytes(min(_STEP, span.stop - position))


def _inflated(cursor: _Cursor, vector: Vector) -> Iterator[bytes]:
    inflater = zlib_ng.decompressobj()
    for packed in _steps(cursor, vector.data):
        while not inflater.eof and (part := inflater.decompress(packed, 2 * _STEP)):
            yield part
            packed = inflater.unconsumed_tail
    if not inflater.eof:  # only then has gzip's checksum been compared
        raise GlitchclustError("the GWF file is damaged: a frame's samples are cut short")


def _checked(cursor: _Cursor, vector: Vector) -> Iterator[bytes]:
    """Raw samples, if their record has the checksum that it states: POSIX's, which is zlib's with its bits mirrored."""
    length, has_checksum = cursor.at(vector.record).several("Q B")
    covered = range(vector.record, vector.record + length - 4)
    if has_checksum:
        crc = 0xFFFFFFFF
        for part in _steps(cursor, covered):
            crc = zlib_ng.crc32(part.translate(_MIRRORED), crc)
        crc = zlib_ng.crc32(len(covered).to_bytes(8, "little").rstrip(b"\0").translate(_MIRRORED), crc)
        if int(f"{crc:032b}"[::-1], 2) != cursor.at(covered.stop).one("I"):
            raise GlitchclustError("the GWF file is damaged: a frame's checksum is wrong")
    return _steps(cursor, vector.data)
