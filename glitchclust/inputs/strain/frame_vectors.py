"""The numbers in a frame's vectors."""

from collections.abc import Iterable, Iterator

import numpy as np
from zlib_ng import zlib_ng

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.strain.frame_format import DAMAGED, REMEDY, Contents, Cursor, Entry, Vector

_STEP = 2**18  # bytes read at a time; few enough to stay in the processor's cache
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def read_vector(contents: Contents, vector: Vector) -> np.ndarray:
    with contents.path.open("rb") as file:
        cursor = Cursor(file, contents.order)
        if vector.packing == "raw":
            _check_record(cursor, vector)
            return _filled(vector, steps(cursor, vector.data))
        if vector.packing == "gzip":
            return _filled(vector, _inflated(cursor, vector))
        if vector.packing == "diff-gzip" and vector.dtype.kind != "f":
            return np.cumsum(_filled(vector, _inflated(cursor, vector)), dtype=vector.dtype.newbyteorder("="))
        if vector.packing == "zero-suppress" and vector.dtype == vector.dtype.newbyteorder("<"):
            _check_record(cursor, vector)
            return _unsuppressed(b"".join(steps(cursor, vector.data)), vector)
    raise GlitchclustError(f"{vector.name} is compressed in a way that is not known here: {REMEDY}")


def invalid_blocks(contents: Contents, entry: Entry) -> np.ndarray:
    """Whether each is marked as invalid, of some equal blocks that make up the samples."""
    if not entry.is_valid or not entry.masks:
        return np.array([not entry.is_valid])
    marks = [(read_vector(contents, mask.vector) != 0) != mask.nonzero_is_good for mask in entry.masks]
    count = np.lcm.reduce([len(marked) for marked in marks])
    return np.any([marked.repeat(count // len(marked)) for marked in marks], axis=0)


def _filled(vector: Vector, parts: Iterator[bytes]) -> np.ndarray:
    """A step at a time, so that the samples are held only once."""
    samples = np.empty(vector.count, vector.dtype)
    room = samples.view(np.uint8)
    filled = 0
    for part in parts:
        filled += len(part)
        if filled > len(room):
            break
        room[filled - len(part) : filled] = np.frombuffer(part, np.uint8)
    if filled != len(room):
        raise GlitchclustError(f"{DAMAGED}: a frame has the wrong number of samples")
    return samples


def steps(cursor: Cursor, span: range) -> Iterator[bytes]:
    for position in span[::_STEP]:
        yield cursor.at(position).bytes(min(_STEP, span.stop - position))


def _inflated(cursor: Cursor, vector: Vector) -> Iterator[bytes]:
    inflater = zlib_ng.decompressobj()
    for packed in steps(cursor, vector.data):
        while not inflater.eof and (part := inflater.decompress(packed, 2 * _STEP)):
            yield part
            packed = inflater.unconsumed_tail
    if not inflater.eof:  # only then has gzip's checksum been compared
        raise GlitchclustError(f"{DAMAGED}: a frame's samples are cut short")


def checksum(parts: Iterable[bytes]) -> int:
    """POSIX's, which is zlib's with its bits mirrored."""
    crc = 0xFFFFFFFF
    length = 0
    for part in parts:
        crc = zlib_ng.crc32(part.translate(_MIRRORED), crc)
        length += len(part)
    crc = zlib_ng.crc32(length.to_bytes(8, "little").rstrip(b"\0").translate(_MIRRORED), crc)
    return int(f"{crc:032b}"[::-1], 2)


def _check_record(cursor: Cursor, vector: Vector) -> None:
    """Compare the checksum that a record states."""
    length, has_checksum = cursor.at(vector.record).numbers("QB")
    if not has_checksum:
        return
    covered = range(vector.record, vector.record + length - 4)
    if (checksum(steps(cursor, covered)),) != cursor.at(covered.stop).numbers("I"):
        raise GlitchclustError(f"{DAMAGED}: a frame's checksum is wrong")


def _unsuppressed(packed: bytes, vector: Vector) -> np.ndarray:
    """Differences, in blocks that each state how many bits they take. Slow, so only for what LALFrame cannot reach."""
    word = np.dtype(f"<u{vector.dtype.itemsize}")
    if not any(packed[2:]):  # as most masks are
        return np.zeros(vector.count, vector.dtype)
    block = int.from_bytes(packed[:2], "little")
    bits = np.unpackbits(np.frombuffer(packed, np.uint8, offset=2), bitorder="little")
    powers = 2 ** np.arange(8 * word.itemsize, dtype=word)
    width_bits = (8 * word.itemsize - 1).bit_length()
    differences = np.zeros(vector.count, word)
    position = 0
    for first in range(0, vector.count, block):
        width = 1 + int(bits[position : position + width_bits] @ powers[:width_bits])
        position += width_bits
        if width > 1:  # a block of zeros takes no bits
            own = differences[first : first + block]
            digits = bits[position : position + len(own) * width].reshape(len(own), width)
            own[:] = digits @ powers[:width] - (powers[width - 1] - 1)
            position += digits.size
    return np.cumsum(differences, dtype=word).view(vector.dtype)
