"""Where things are in versions 8 and 9 of the frame format (LIGO-T970130), as far as a time series needs them.

LALFrame holds Python's lock while it decodes, cannot read version 9, and tells neither validity nor calibration.
"""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.strain.file import rate_of

# The format's codes for its real number types.
DTYPES = {0: "i1", 1: "i2", 2: "f8", 3: "f4", 4: "i4", 5: "i8", 9: "u2", 10: "u4", 11: "u8", 12: "u1"}
REMEDY = "read the channel with gwpy and frameCPP, and save it as HDF5"
DAMAGED = "the GWF file is damaged"

Packing = Literal["raw", "gzip", "diff-gzip", "zero-suppress"]
_Pointer = tuple[int, int]  # a record's class and instance; class 0 points nowhere

_FILE_HEADER_BYTES = 40
_RECORD_HEADER_BYTES = 14
_CHECKSUM_BYTES = 4
_POINTER_BYTES = 6
_ENDING_BYTES = {8: 46, 9: 50}  # of each version's last record
_LAST_DICTIONARY_CLASS = 2
_LITTLE_ENDIAN = {8: 0x100, 9: 0x8000}  # in a vector's code of compression
_PACKINGS: dict[int, dict[int, Packing]] = {
    8: {0: "raw", 1: "gzip", 3: "diff-gzip", 5: "zero-suppress", 8: "zero-suppress", 10: "zero-suppress"},
    9: {0: "raw", 1: "zero-suppress", 2: "gzip", 4: "diff-gzip"},
}
# For each kind of channel, in the order of the table of contents, the number of pointers that end its record.
_POINTERS = {"adc": 3, "proc": 5, "sim": 4}
_TIME_SERIES_TYPES = (0, 1)  # of processed data: unstated, and time series
_LIGO = re.compile(r"(H1|H2|L1):")  # whose slopes and biases were never recorded rightly; gwpy ignores them too
# The names of the vectors that mark blocks of samples: LIGO's is 0 for the good ones, and Virgo's for the missing.
_NONZERO_IS_GOOD = {"dataValid": False, "Available_data": True}
MASK_NAMES = tuple(_NONZERO_IS_GOOD)


@dataclass(frozen=True)
class Vector:
    """Where and how some numbers are stored."""

    name: str
    start: float
    sample_rate: float
    unit: str
    dtype: np.dtype
    count: int
    packing: Packing | None  # None for a scheme that is not known here
    record: int  # byte positions in the file
    data: range


@dataclass(frozen=True)
class Mask:
    """One value for each of the equal blocks into which it divides a channel's samples."""

    vector: Vector
    nonzero_is_good: bool


@dataclass(frozen=True)
class Entry:
    """One channel of one frame. Its values are the vector's numbers * slope + bias."""

    vector: Vector
    is_first: bool  # among the channel's vectors; LALFrame reads no other
    is_valid: bool
    masks: tuple[Mask, ...]
    slope: float
    bias: float
    unit: str


@dataclass(frozen=True)
class _Heading:
    """What a channel's own record says."""

    time_offset: float
    frequency_shift: float
    is_time_series: bool = True
    is_valid: bool = True
    slope: float = 1.0
    bias: float = 0.0
    unit: str = ""


class Cursor:
    def __init__(self, file: BinaryIO, order: str) -> None:
        self.file = file
        self.order = order
        self.size = file.seek(0, io.SEEK_END)

    def at(self, position: int) -> "Cursor":
        self.file.seek(position)
        return self

    def bytes(self, count: int) -> bytes:
        if count > self.size or len(data := self.file.read(count)) < count:
            raise GlitchclustError(DAMAGED)
        return data

    def numbers(self, codes: str) -> tuple[Any, ...]:
        """By their `struct` codes."""
        layout = self.order + codes
        return struct.unpack(layout, self.bytes(struct.calcsize(layout)))

    def text(self) -> str:
        return self.bytes(*self.numbers("H")).rstrip(b"\0").decode(errors="replace")

    def column(self, code: str, count: int) -> np.ndarray:
        """Numbers by their `struct` code, or with "s" texts."""
        if code == "s":
            return np.array([self.text() for _ in range(count)], object)
        dtype = np.dtype(self.order + code)
        return np.frombuffer(self.bytes(count * dtype.itemsize), dtype)

    def table(self, codes: str) -> list[np.ndarray]:
        """A count, and columns of that length."""
        (count,) = self.numbers("I")
        return [self.column(code, 0 if count == 0xFFFFFFFF else count) for code in codes]

    def records(self, position: int) -> Iterator[tuple[range, _Pointer]]:
        """From `position` on, each record's bytes and identity, with the cursor at its first field."""
        while True:
            length, _, kind, instance = self.at(position).numbers("QBBI")
            if not _RECORD_HEADER_BYTES < length <= self.size - position:
                raise GlitchclustError(DAMAGED)
            if kind > _LAST_DICTIONARY_CLASS:
                yield range(position, position + length), (kind, instance)
            position += length


class Contents:
    """A file's table of contents."""

    def __init__(self, path: Path, version: int, order: str, position: int) -> None:
        self.path = path
        self.version = version
        self.order = order
        self._places: dict[str, tuple[str, np.ndarray]] = {}  # each channel's kind, and position in each frame or 0
        with path.open("rb") as file:
            cursor = Cursor(file, order)
            next(cursor.records(position))
            _ = cursor.numbers("h") if version == 8 else cursor.text()  # leap seconds, or the file's first name
            _, seconds, nanoseconds, spans, *_ = cursor.table("IIIdiIQQQQQ" if version == 8 else "IIIdQ")
            for passed_over in ("Hs", "sQ", "ssI", "IIIQ")[: 4 if version == 8 else 2]:
                cursor.table(passed_over)
            for kind in _POINTERS:
                names = cursor.table("sII" if (kind, version) == ("adc", 8) else "s")[0]
                positions = cursor.column("Q", len(names) * len(spans)).reshape(len(names), len(spans))
                self._places |= {names[row]: (kind, positions[row]) for row in np.flatnonzero(positions.any(axis=1))}
        self.names = list(self._places)
        starts = seconds + nanoseconds * 1e-9
        self.frames = np.column_stack([starts, starts + spans])

    def holding(self, name: str) -> list[int]:
        """The frames that have this channel."""
        return np.flatnonzero(self._places[name][1]).tolist()

    def entry(self, name: str, frame: int) -> Entry:
        """Whatever is not understood, and could change what the samples mean, is refused."""
        kind, positions = self._places[name]
        with self.path.open("rb") as file:
            cursor = Cursor(file, self.order)
            records = cursor.records(int(positions[frame]))
            record, _ = next(records)
            if cursor.text() != name:
                raise GlitchclustError(DAMAGED)
            pointers_at = record.stop - _CHECKSUM_BYTES - _POINTERS[kind] * _POINTER_BYTES
            heading = _read_heading(cursor, kind)
            if not heading.is_time_series or heading.frequency_shift:
                raise GlitchclustError(f"{name} is not a plain time series: it is a spectrum, or is heterodyned")
            origin = float(self.frames[frame, 0] + heading.time_offset)
            data_pointer = cursor.at(pointers_at).numbers("HI")
            aux_pointer = cursor.numbers("HI")
            data, aux = _linked_records(cursor, records, [data_pointer, aux_pointer])
            data += _unlinked_vectors(cursor, records, data_pointer[0], (name, *MASK_NAMES))
            names = {own: cursor.at(own.start + _RECORD_HEADER_BYTES).text() for own in data + aux}
            chosen = _samples_among({own: names[own] for own in data}, name, frame)
            vector, masks = self._vector(cursor, chosen, origin)
            for own, label in names.items():
                if label in _NONZERO_IS_GOOD and own != chosen:
                    masks += (Mask(self._vector(cursor, own, origin)[0], _NONZERO_IS_GOOD[label]),)
        if any(not mask.vector.count or vector.count % mask.vector.count for mask in masks):
            raise GlitchclustError(f"the mask of valid samples of {name} does not fit them: {REMEDY}")
        if _LIGO.match(name) or not heading.slope:
            heading = replace(heading, slope=1.0, bias=0.0, unit="")
        unit = heading.unit or vector.unit
        return Entry(vector, chosen == data[0], heading.is_valid, masks, heading.slope, heading.bias, unit)

    def _vector(self, cursor: Cursor, record: range, origin: float) -> tuple[Vector, tuple[Mask, ...]]:
        """With the mask that version 9 may keep in the same record."""
        name = cursor.at(record.start + _RECORD_HEADER_BYTES).text()
        code, number_type, count, size = cursor.numbers("HHQQ")
        data = range(cursor.file.tell(), cursor.file.tell() + size)
        _, spacings, offsets, _ = cursor.at(data.stop).table("Qdds")
        if number_type not in DTYPES or len(spacings) != 1:
            raise GlitchclustError(f"{name} is not a series of real numbers")
        packing = self._packing(code)
        order = self.order if packing == "raw" else "<" if code & _LITTLE_ENDIAN[self.version] else ">"
        dtype = np.dtype(order + DTYPES[number_type])
        start = origin + float(offsets[0])
        rate = rate_of(float(spacings[0]))
        vector = Vector(name, start, rate, cursor.text(), dtype, count, packing, record.start, data)
        blocks, code, size = cursor.numbers("QHQ") if self.version == 9 else (0, 0, 0)
        if not blocks:
            return vector, ()
        data = range(cursor.file.tell(), cursor.file.tell() + size)
        mask = replace(vector, dtype=np.dtype("u1"), count=blocks, packing=self._packing(code), data=data)
        return vector, (Mask(mask, nonzero_is_good=False),)

    def _packing(self, code: int) -> Packing | None:
        return _PACKINGS[self.version].get(code & ~_LITTLE_ENDIAN[self.version])


def read_contents(path: Path) -> Contents | None:
    """None for a file of an earlier version, or one that has no table of contents."""
    with path.open("rb") as file:
        header = file.read(_FILE_HEADER_BYTES)
        if not header.startswith(b"IGWD"):
            raise GlitchclustError("it is not a GWF file")
        if len(header) < _FILE_HEADER_BYTES:
            raise GlitchclustError("the GWF file is truncated")
        if (version := header[5]) > max(_ENDING_BYTES):
            raise GlitchclustError(f"it is of frame version {version}, and only those up to 9 are known: {REMEDY}")
        if version not in _ENDING_BYTES:
            return None
        cursor = Cursor(file, "<" if header[12] == 0x34 else ">")
        length, *_, from_end = cursor.at(max(cursor.size - _ENDING_BYTES[version], 0)).numbers("QBBIIQQ")
    if length != _ENDING_BYTES[version]:
        raise GlitchclustError("the GWF file is truncated")
    if not from_end and version == 9:
        raise GlitchclustError(f"it is of frame version 9, and has no table of contents: {REMEDY}")
    return Contents(path, version, cursor.order, cursor.size - from_end) if from_end else None


def _read_heading(cursor: Cursor, kind: str) -> _Heading:
    """The fields between a channel's name and its pointers."""
    cursor.text()  # a comment
    if kind == "sim":
        _, offset, shift = cursor.numbers("ddd")
        return _Heading(offset, shift)
    if kind == "proc":
        data_type, _, offset, _, shift = cursor.numbers("HHddd")
        return _Heading(offset, shift, is_time_series=data_type in _TIME_SERIES_TYPES)
    *_, bias, slope = cursor.numbers("IIIff")
    unit = cursor.text()
    _, offset, shift, _, data_valid = cursor.numbers("dddfH")
    return _Heading(offset, shift, is_valid=not data_valid, slope=slope, bias=bias, unit=unit)


def _linked_records(
    cursor: Cursor, records: Iterator[tuple[range, _Pointer]], heads: list[_Pointer]
) -> list[list[range]]:
    """The linked list that begins at each of `heads`, from among the records that follow."""
    lists: list[list[range]] = [[] for _ in heads]
    wanted = {head: found for head, found in zip(heads, lists, strict=True) if head[0]}
    while wanted:
        record, identity = next(records)
        if (found := wanted.pop(identity, None)) is not None:
            found.append(record)
            following = cursor.at(record.stop - _CHECKSUM_BYTES - _POINTER_BYTES).numbers("HI")
            if following[0]:
                wanted[following] = found
    return lists


def _unlinked_vectors(
    cursor: Cursor, records: Iterator[tuple[range, _Pointer]], vector_class: int, names: tuple[str, ...]
) -> Iterator[range]:
    """The vectors of these names that come next. frameCPP writes the second of two with no link to it."""
    for record, (kind, _) in records:
        if kind != vector_class or cursor.text() not in names:
            return
        yield record


def _samples_among(names: dict[range, str], channel: str, frame: int) -> range:
    """The vector that has the channel's name, or else the only one that is no mask."""
    candidates = [record for record, name in names.items() if name == channel]
    candidates = candidates or [record for record, name in names.items() if name not in _NONZERO_IS_GOOD]
    if not candidates:
        raise GlitchclustError(f"frame {frame + 1} has no samples of {channel}")
    if len(candidates) > 1:
        raise GlitchclustError(f"frame {frame + 1} has {len(candidates)} vectors for {channel}: {REMEDY}")
    return candidates[0]
