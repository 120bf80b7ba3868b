"""Compressed HDF5 datasets, inflated here: h5py would hold its lock meanwhile, and so let only one thread read."""

from collections.abc import Hashable
from functools import partial

import h5py
import numpy as np
from h5py.h5z import FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_SHUFFLE
from zlib_ng import zlib_ng

from glitchclust.inputs.strain.recent import recent

_BLOCK_SAMPLES = 2**17
_UNDERSTOOD = ([FILTER_DEFLATE], [FILTER_SHUFFLE, FILTER_DEFLATE])


def read_slice(dataset: h5py.Dataset, identity: Hashable, first: int, stop: int) -> np.ndarray:
    """dataset[first:stop], through blocks of whole chunks that are remembered under `identity`.

    Any other filters, order of filters or type of number than the usual ones is left to h5py.
    """
    storage = dataset.id.get_create_plist()
    filters = [storage.get_filter(number)[0] for number in range(storage.get_nfilters())]
    if filters[-1:] == [FILTER_FLETCHER32]:  # it follows deflate's own checksum, and adds nothing to it
        filters.pop()
    if first == stop or filters not in _UNDERSTOOD or dataset.id.get_type() != h5py.h5t.py_create(dataset.dtype):
        return dataset[first:stop]
    size = dataset.chunks[0] * max(_BLOCK_SAMPLES // dataset.chunks[0], 1)
    parts = []
    for start in range(first - first % size, stop, size):
        inflate = partial(_block, dataset, start, min(start + size, len(dataset)), FILTER_SHUFFLE in filters)
        block = recent((identity, start), size * dataset.dtype.itemsize, inflate)
        parts.append(block[max(first - start, 0) : stop - start])
    return np.concatenate(parts)


def _block(dataset: h5py.Dataset, first: int, stop: int, shuffled: bool) -> np.ndarray:
    (length,) = dataset.chunks
    samples = np.empty(stop - first, dataset.dtype)
    for start in range(first, stop, length):
        part = samples[start - first : start - first + length]
        data = _inflated(dataset, start, length * samples.itemsize)
        if data is None:
            part[:] = dataset[start : start + len(part)]
        elif shuffled:
            part.view(np.uint8).reshape(len(part), -1)[:] = data.reshape(samples.itemsize, -1).T[: len(part)]
        else:
            part[:] = data.view(samples.dtype)[: len(part)]
    return samples


def _inflated(dataset: h5py.Dataset, start: int, size: int) -> np.ndarray | None:
    """A chunk's bytes. None if it was never written, skipped a filter or is damaged: h5py knows which."""
    inflater = zlib_ng.decompressobj()
    try:
        skipped_filters, packed = dataset.id.read_direct_chunk((start,))
        data = b"" if skipped_filters else inflater.decompress(packed, size + 1)
    except (RuntimeError, zlib_ng.error):  # type: ignore[misc]  # its stubs do not call this a class
        return None
    return np.frombuffer(data, np.uint8) if inflater.eof and len(data) == size else None
