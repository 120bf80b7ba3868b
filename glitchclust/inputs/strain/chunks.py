"""Compressed HDF5 datasets, inflated here: h5py would hold its lock meanwhile, and so let only one thread read."""

from collections.abc import Hashable
from functools import partial

import h5py
import numpy as np
from h5py.h5z import FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_SHUFFLE
from zlib_ng import zlib_ng

from glitchclust.inputs.strain.recent import recent

_BLOCK_SAMPLES = 2**17
_CHECKSUM_BYTES = 4


def read_slice(dataset: h5py.Dataset, identity: Hashable, first: int, stop: int) -> np.ndarray:
    """dataset[first:stop], through blocks of whole chunks that are remembered under `identity`."""
    storage = dataset.id.get_create_plist()
    filters = [storage.get_filter(number)[0] for number in range(storage.get_nfilters())]
    # Fletcher's checksum adds nothing to deflate's own.
    steps = [step for step in filters if step != FILTER_FLETCHER32]
    if first == stop or steps not in ([FILTER_DEFLATE], [FILTER_SHUFFLE, FILTER_DEFLATE]):
        return dataset[first:stop]
    size = dataset.chunks[0] * max(_BLOCK_SAMPLES // dataset.chunks[0], 1)
    parts = []
    for start in range(first - first % size, stop, size):
        inflate = partial(_block, dataset, start, min(start + size, len(dataset)), FILTER_SHUFFLE in steps)
        block = recent((identity, start), size * dataset.dtype.itemsize, inflate)
        parts.append(block[max(first - start, 0) : stop - start])
    return np.concatenate(parts)


def _block(dataset: h5py.Dataset, first: int, stop: int, shuffled: bool) -> np.ndarray:
    dtype, (length,), read_raw = dataset.dtype, dataset.chunks, dataset.id.read_direct_chunk
    samples = np.empty(stop - first, dtype)
    for start in range(first, stop, length):
        part = samples[start - first : start - first + length]
        try:
            skipped_filters, raw = read_raw((start,))
        except RuntimeError:  # never written, so it holds the dataset's fill value
            skipped_filters = 1
        if skipped_filters:
            part[:] = dataset[start : start + len(part)]
            continue
        inflater = zlib_ng.decompressobj()
        data = inflater.decompress(raw, length * dtype.itemsize + _CHECKSUM_BYTES + 1)
        if not inflater.eof:
            raise OSError("a chunk is cut short or too long")
        if shuffled:
            whole = len(data) - len(data) % dtype.itemsize
            data = np.frombuffer(data, np.uint8, whole).reshape(dtype.itemsize, -1).T.tobytes()
        part[:] = np.frombuffer(data, dtype, len(part))
    return samples
