"""Copies of GWF files in which some frames of one channel have new samples."""

import ctypes
import io
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading
from glitchclust.inputs.strain import gwf
from glitchclust.inputs.strain.frame_format import REMEDY, Contents, Cursor, Vector, read_contents
from glitchclust.inputs.strain.frame_vectors import checksum, steps

Samples = Callable[[int, float], np.ndarray]  # for a frame, by its place among the channel's; and the channel's slope

_RECORD_HEADER = 14  # bytes
_SIZES_AT = 18  # bytes into the last record: those of the file, and of all from the table of contents on
_ENDING = {8: 46, 9: 50}  # bytes of that record
_LITTLE_ENDIAN = {8: 0x100, 9: 0x8000}
# The tables in a table of contents, by the `struct` codes of their columns. Every Q is a position in the file, and
# * stands for one in each frame.
_CHANNELS = ["s*"] * 4
_EVENTS = ["sI", "IIfQ"] * 2
_TABLES = {
    8: ["IIIdiIQQQQQ", "Hs", "sQ", "ssI", "IIIQ", "sII*", *_CHANNELS, *_EVENTS],
    9: ["IIIdQ", "Hs", "sQ", "s*", *_CHANNELS, *_EVENTS],
}
_PROBE = 2**16  # bytes


def write_frames(file: gwf.FrameFile, changed: list[int], samples: Samples, path: Path) -> None:
    """`changed` are places among the channel's frames."""
    if contents := read_contents(file.path):
        with file.path.open("rb") as original, path.open("w+b") as copy:
            _patch(contents, Cursor(original, contents.order), file, changed, samples, copy)
    else:
        _copy_by_lalframe(file, changed, samples, path)


def _patch(
    contents: Contents, original: Cursor, file: gwf.FrameFile, changed: list[int], samples: Samples, copy: BinaryIO
) -> None:
    """Every byte stays, but for the changed vectors, and the positions and checksums that depend on them."""
    ending = original.size - _ENDING[contents.version]
    _, from_end = original.at(ending + _SIZES_AT).numbers("QQ")
    index = next(original.records(original.size - from_end))[0]
    entries = {frame: contents.entry(file.key, file.numbers[frame]) for frame in changed}
    if max(entry.vector.record for entry in entries.values()) > index.start:
        raise GlitchclustError(f"{file.path}: its table of contents does not come last: {REMEDY}")
    ends = [0]  # in the original, of each vector that was replaced
    growth = [0]  # of the file by then
    for frame, entry in sorted(entries.items(), key=lambda item: item[1].vector.record):
        copy.writelines(steps(original, range(ends[-1], entry.vector.record)))
        record = next(original.records(entry.vector.record))[0]
        _write_record(
            copy, contents.order, _vector(contents, original, entry.vector, record, samples(frame, entry.slope))
        )
        ends.append(record.stop)
        growth.append(copy.tell() - record.stop)
    copy.writelines(steps(original, range(ends[-1], index.start)))
    _write_record(
        copy, contents.order, [_moved_index(contents, original.at(index.start).bytes(len(index) - 4), ends, growth)]
    )
    copy.writelines(steps(original, range(index.stop, ending)))
    last = bytearray(original.at(ending).bytes(_ENDING[contents.version] - 8))
    if struct.unpack_from(contents.order + "Q", last, _SIZES_AT)[0]:  # a writer may leave the file's size unstated
        struct.pack_into(contents.order + "Q", last, _SIZES_AT, original.size + growth[-1])
    _write_record(copy, contents.order, [bytes(last)])
    has_checksum = original.at(39).numbers("B")[0]
    whole = checksum(steps(Cursor(copy, contents.order), range(copy.tell()))) if has_checksum else 0
    copy.write(struct.pack(contents.order + "I", whole))


def _vector(contents: Contents, original: Cursor, vector: Vector, record: range, samples: np.ndarray) -> list[bytes]:
    """The parts of the record with these samples, not compressed, up to its checksum."""
    data = samples.astype(contents.order + samples.dtype.str[1:]).tobytes()
    head = bytearray(original.at(record.start).bytes(vector.data.start - record.start))
    order = contents.order
    struct.pack_into(order + "Q", head, 0, len(record) - len(vector.data) + len(data))
    struct.pack_into(order + "H", head, len(head) - 20, _LITTLE_ENDIAN[contents.version] * (order == "<"))
    struct.pack_into(order + "Q", head, len(head) - 8, len(data))
    return [bytes(head), data, original.at(vector.data.stop).bytes(record.stop - 4 - vector.data.stop)]


def _moved_index(contents: Contents, record: bytes, ends: list[int], growth: list[int]) -> bytes:
    """The table of contents, up to its checksum, with each position moved by the growth before it."""
    cursor = Cursor(io.BytesIO(record), contents.order).at(_RECORD_HEADER)
    moved = bytearray(record)
    for start, count in _positions(cursor, contents):
        positions = np.frombuffer(moved, contents.order + "i8", count, start)
        positions += np.array(growth)[np.searchsorted(ends, positions, "right") - 1]
    if cursor.file.tell() != len(record):
        raise GlitchclustError(f"{contents.path}: its table of contents has parts that are not known here: {REMEDY}")
    return bytes(moved)


def _positions(cursor: Cursor, contents: Contents) -> Iterator[tuple[int, int]]:
    """Where each column of positions begins in a table of contents, and its length."""
    _ = cursor.numbers("h") if contents.version == 8 else cursor.text()
    for table in _TABLES[contents.version]:
        rows = cursor.numbers("I")[0] % 0xFFFFFFFF  # the highest stands for none
        for code in table:
            count = rows * len(contents.frames) if code == "*" else rows
            if code in "Q*":
                yield cursor.file.tell(), count
            cursor.column(code.replace("*", "Q"), count)


def _write_record(copy: BinaryIO, order: str, parts: list[bytes]) -> None:
    has_checksum = parts[0][8]
    copy.writelines([*parts, struct.pack(order + "I", checksum(parts) if has_checksum else 0)])


def _copy_by_lalframe(file: gwf.FrameFile, changed: list[int], samples: Samples, path: Path) -> None:
    """For versions before 8. LALFrame gives no cause for a failed write, and no sign of one that fails at the end."""
    import lal

    chatter = lal.GetDebugLevel()
    lal.ClobberDebugLevel(0)
    try:
        _copy_frames(file, {file.numbers[frame]: frame for frame in changed}, samples, path)
        with reading(path, "GWF"):
            read_contents(path)
    except (RuntimeError, GlitchclustError) as error:
        with path.open("ab") as stream:
            stream.write(bytes(_PROBE))  # if the disk is full, this says so
        raise OSError(f"LALFrame could not write {path.name}: {error}") from error
    finally:
        lal.ClobberDebugLevel(chatter)


def _copy_frames(file: gwf.FrameFile, changed: dict[int, int], samples: Samples, path: Path) -> None:
    """Every channel, a frame at a time. `changed` gives the place among the channel's frames by that in the file."""
    import lalframe

    with gwf.LOCK:
        original = gwf.OpenFile(str(file.path))
        stream = lalframe.FrameUFrFileOpen(str(path), "w")
    for number in range(len(original.frames)):
        new = samples(changed[number], 1.0) if number in changed else None
        with gwf.LOCK:
            header = lalframe.FrameUFrameHRead(original.handle, number)
            frame = lalframe.FrameUFrameHAlloc(
                lalframe.FrameUFrameHQueryName(header),
                *lalframe.FrameUFrameHQueryGTimeModf(header),
                lalframe.FrameUFrameHQueryDt(header),
                lalframe.FrameUFrameHQueryFrame(header),
            )
            lalframe.FrameUFrameHSetRun(frame, lalframe.FrameUFrameHQueryRun(header))
            for name in original.names:
                channel = lalframe.FrameUFrChanRead(original.handle, name, number)
                if new is not None and name == file.key:
                    _refill(channel, new)
                lalframe.FrameUFrameHFrChanAdd(frame, channel)
            lalframe.FrameUFrameHWrite(stream, frame)


def _refill(channel: Any, samples: np.ndarray) -> None:
    import lalframe

    lalframe.FrameUFrChanVectorExpand(channel)
    pointer = lalframe.FrameUFrChanVectorQueryData(channel)
    pointer.disown()  # the memory belongs to the channel
    ctypes.memmove(
        int(pointer), samples.ctypes.data, min(samples.nbytes, lalframe.FrameUFrChanVectorQueryNBytes(channel))
    )
