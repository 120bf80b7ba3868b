"""Denoised waveforms, each cut down to the times and frequencies that it fills, so that a run's fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base import fft
from glitchclust.base.rows import rows_by_label
from glitchclust.waveform.extent import filled_ranges

_SHORTEST = 64
_PER_ROW = ("first_sample", "length", "first_bin", "bins", "offset", "scale")


@dataclass(frozen=True)
class PackedWaveforms:
    """For each waveform, a band of the cosine transform of a stretch of its window."""

    samples: int  # of a window
    first_sample: np.ndarray  # (n,) of the stretch
    length: np.ndarray  # (n,) of the stretch, a power of two
    first_bin: np.ndarray  # (n,) of the band
    bins: np.ndarray  # (n,) of the band
    offset: np.ndarray  # (n,) of the band in `values`
    scale: np.ndarray  # (n,)
    values: np.ndarray  # float16, all bands end to end

    def __len__(self) -> int:
        return len(self.length)

    def take(self, rows: np.ndarray) -> "PackedWaveforms":
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})

    def unpack(self, rows: np.ndarray, delay: np.ndarray | float = 0, samples: int = 0) -> np.ndarray:
        """Waveforms (rows, samples), each later by a whole number of samples; what leaves the window is lost.

        They are the middle `samples` of the window, by default all of it.
        """
        samples = samples or self.samples
        waveforms = np.zeros((len(rows), samples), np.float32)
        starts = self.first_sample[rows] + np.round(delay).astype(int) - (self.samples - samples) // 2
        for length in np.unique(self.length[rows]):
            places = np.flatnonzero(self.length[rows] == length)
            block = np.zeros((len(places), length), np.float32)
            bands = (column[rows[places]].tolist() for column in (self.offset, self.first_bin, self.bins))
            for line, offset, first, bins in zip(block, *bands, strict=True):
                line[first : first + bins] = self.values[offset : offset + bins]
            block = fft.idct(block, norm="ortho") * self.scale[rows[places], None]
            for line, place, start in zip(block, places.tolist(), starts[places].tolist(), strict=True):
                low, high = max(start, 0), min(start + length, samples)
                waveforms[place, low : max(low, high)] = line[low - start : max(low, high) - start]
        return waveforms


def pack(waveforms: np.ndarray) -> PackedWaveforms:
    """Pack waveforms (n, samples) in units of the whitened noise."""
    count, samples = waveforms.shape
    start, stop = filled_ranges(waveforms).T
    lengths = np.maximum(_SHORTEST, 2 ** np.ceil(np.log2(np.maximum(stop - start, 1))).astype(np.int64))
    first_sample = np.minimum(np.maximum((start + stop - lengths) // 2, 0), samples - lengths)
    edges, scale, bands = np.zeros((count, 2), np.int64), np.zeros(count, np.float32), [np.zeros(0, np.float16)] * count
    for length, rows in rows_by_label(lengths).items():
        spectra = fft.dct(sliding_window_view(waveforms, length, axis=1)[rows, first_sample[rows]], norm="ortho")
        edges[rows], scale[rows] = filled_ranges(spectra), np.abs(spectra).max(axis=1)
        for spectrum, row, (low, high) in zip(spectra, rows.tolist(), edges[rows].tolist(), strict=True):
            bands[row] = (spectrum[low:high] / scale[row]).astype(np.float16)
    bins, values = edges[:, 1] - edges[:, 0], np.concatenate([np.zeros(0, np.float16), *bands])
    return PackedWaveforms(samples, first_sample, lengths, edges[:, 0], bins, np.cumsum(bins) - bins, scale, values)


def concatenate_packed(parts: Sequence[PackedWaveforms]) -> PackedWaveforms:
    """The rows of one or more sets, in turn, without the values of rows that `take` left out."""
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_ROW}
    joined["offset"] = np.cumsum(joined["bins"]) - joined["bins"]
    bands = [band for part in parts for band in _runs_of_bands(part)]
    return PackedWaveforms(parts[0].samples, values=np.concatenate([np.zeros(0, np.float16), *bands]), **joined)


def _runs_of_bands(packed: PackedWaveforms) -> list[np.ndarray]:
    """The values of the rows in turn. Those that lie end to end come as one array."""
    starts, ends = packed.offset, packed.offset + packed.bins
    firsts, lasts = starts != np.r_[-1, ends][:-1], ends != np.r_[starts, -1][1:]
    return [packed.values[start:end] for start, end in zip(starts[firsts], ends[lasts], strict=True)]
