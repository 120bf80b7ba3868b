"""The Q-transform: banks of time-frequency tiles. The denoiser, the search, every Q-scan and every map use it.

A row of tiles is the inverse FFT of a band of the spectrum under a Hann window of unit norm. So a tile's energy,
|tile|^2, has a mean of 1 in white noise, and is half the squared SNR of a signal that has the tile's shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.base.jit import kernel

ROW = np.dtype(
    [
        ("plane", np.int64),
        ("centre", np.float64),  # in bins
        ("first_bin", np.int64),
        ("bins", np.int64),
        ("first_tile", np.int64),  # where the row starts in an array of tiles, and its window in `weights`
        ("tiles", np.int64),
        ("norm", np.float32),  # of the window, before it was scaled to 1
    ],
    align=True,
)
_REACH_AT_Q_1 = 3.535  # of the centre frequency; this Q is that of gwpy and Omicron
_FINEST_STEP = 1.5  # bins between the rows of a frame
_FRAME_REACH = 1.5  # Hann windows that span three steps have a constant sum of squares


class SomeTiles(NamedTuple):
    """A value for each of a few tiles of several spectra."""

    spectrum: np.ndarray
    tile: np.ndarray
    value: np.ndarray


@dataclass(frozen=True, eq=False)
class TileBank:
    """Rows of one length lie side by side among the tiles, so that each length is one batched FFT."""

    bins: int  # of the spectra that it takes
    rows: np.ndarray  # records of ROW, in the order given
    weights: np.ndarray  # (tiles,) each row's window, then zeros

    @property
    def tiles(self) -> int:
        return len(self.weights)

    @cached_property
    def row_of_tile(self) -> np.ndarray:
        order = np.argsort(self.rows["first_tile"]).astype(np.int32)
        return np.repeat(order, self.rows["tiles"][order])

    @cached_property
    def groups(self) -> list[tuple[slice, int]]:
        """The tiles of all the rows of each length, and that length."""
        return _groups_of(self.rows["tiles"])

    def analyse(self, spectra: np.ndarray) -> np.ndarray:
        """The complex tiles (n, tiles) of orthonormal real FFTs (n, bins). A row's tiles span the time evenly."""
        tiles = np.empty((len(spectra), self.tiles), np.complex64)
        pairs = np.ascontiguousarray(spectra, np.complex64).view(np.float32)
        _cut_bands(pairs, self.rows, self.weights, tiles.view(np.float32))
        for group, length in self.groups:
            bands = tiles[:, group].reshape(len(tiles), (group.stop - group.start) // length, length)
            fft.ifft(bands, norm="forward", overwrite_x=True)
        return tiles

    def synthesise(self, chosen: SomeTiles, count: int) -> np.ndarray:
        """The spectra (count, bins) that some tiles add up to. A whole plane of a `tight_frame` undoes `analyse`."""
        spectra = np.zeros((count, self.bins), np.complex64)
        row = self.row_of_tile[chosen.tile]
        # Only the rows in use are laid out, end to end and in order of length.
        line = chosen.spectrum * len(self.rows) + row
        used = np.flatnonzero(np.bincount(line))
        used = used[np.argsort(self.rows["tiles"][used % len(self.rows)], kind="stable")]
        rows = self.rows[used % len(self.rows)]
        lengths = rows["tiles"]
        shift = np.empty(count * len(self.rows), np.int64)
        shift[used] = np.cumsum(lengths) - lengths - rows["first_tile"]
        tiles = np.zeros(lengths.sum(), np.complex64)
        tiles[shift[line] + chosen.tile] = chosen.value
        for group, length in _groups_of(lengths):
            bands = fft.fft(tiles[group].reshape(-1, length), norm="forward", overwrite_x=True).view(np.float32)
            _add_bands(bands, used[lengths == length], self.rows, self.weights, spectra.view(np.float32))
        return spectra


def _groups_of(row_lengths: np.ndarray) -> list[tuple[slice, int]]:
    lengths, counts = np.unique(row_lengths, return_counts=True)
    edges = np.r_[0, np.cumsum(lengths * counts)].tolist()
    return [(slice(*edges[number : number + 2]), length) for number, length in enumerate(lengths.tolist())]


def reach_of(centres: np.ndarray, q: np.ndarray | float) -> np.ndarray:
    """How far a row of this Q reaches on each side of its centre."""
    return _REACH_AT_Q_1 * centres / q


def hann_bank(bins: int, centres: np.ndarray, reach: np.ndarray | float, tiles: np.ndarray | int = 0) -> TileBank:
    """Rows at `centres` that `reach` so far on each side, in bins. What lies beyond the spectrum counts as zero.

    A row has so many `tiles`, which must be at least twice its reach; or by default, a quick length that is.
    """
    reach = np.broadcast_to(reach, centres.shape)
    first = np.floor(centres - reach).astype(int) + 1
    widths = np.ceil(centres + reach).astype(int) - first
    offsets = (_ranges(first, widths) - centres.repeat(widths)) / reach.repeat(widths)
    lengths = np.where(tiles, tiles, _quick_length(widths))
    return _bank(bins, np.zeros(len(first), int), first, widths, lengths, offsets)


def tight_frame(bins: int, band: slice, steps: Sequence[float] | np.ndarray) -> TileBank:
    """A plane for each step in log frequency. Each can rebuild the `band` of bins exactly; its rows rise in turn."""
    planes = [_frame_plane(np.arange(band.start, band.stop), step) for step in steps]
    first, widths, offsets = map(np.concatenate, zip(*planes, strict=True))
    plane = np.repeat(np.arange(len(planes)), [len(rows) for rows, _, _ in planes])
    return _bank(bins, plane, first, widths, _quick_length(widths), offsets)


def _frame_plane(band: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first bins, widths and offsets of its rows. Steps are logarithmic, but never finer than the bins resolve."""
    position = np.arcsinh(band * step / _FINEST_STEP) / step
    position -= position[0]
    centres = np.arange(-1, int(position[-1] + _FRAME_REACH) + 1)
    low = np.searchsorted(position, centres - _FRAME_REACH + 1e-3)
    widths = np.searchsorted(position, centres + _FRAME_REACH - 1e-3) - low
    offsets = (position[_ranges(low, widths)] - centres.repeat(widths)) / _FRAME_REACH
    return band[low[widths > 0]], widths[widths > 0], offsets


def _bank(
    bins: int, plane: np.ndarray, first: np.ndarray, widths: np.ndarray, lengths: np.ndarray, offsets: np.ndarray
) -> TileBank:
    """`offsets` run from -1 to 1 across the bins of each row in turn."""
    bin_number = _ranges(first, widths)
    starts = np.cumsum(widths) - widths
    window = np.cos(np.pi / 2 * offsets, dtype=np.float32) ** 2
    squares = np.square(window, dtype=float)
    power = np.add.reduceat(squares, starts)
    order = np.argsort(lengths, kind="stable")
    rows = np.zeros(len(first), ROW)
    rows["plane"] = plane
    rows["centre"] = np.add.reduceat(bin_number * squares, starts) / power
    rows["first_bin"] = first.clip(0, bins)
    rows["bins"] = (first + widths).clip(0, bins) - rows["first_bin"]
    rows["first_tile"][order] = np.cumsum(lengths[order]) - lengths[order]
    rows["tiles"] = lengths
    rows["norm"] = np.sqrt(power * 8 / 9)  # so that the squares of a frame's windows add up to 1
    weights = np.zeros(lengths.sum(), np.float32)
    inside = (bin_number >= 0) & (bin_number < bins)
    places = bin_number + (rows["first_tile"] - rows["first_bin"]).repeat(widths)
    weights[places[inside]] = (window / np.sqrt(power, dtype=np.float32).repeat(widths))[inside]
    return TileBank(bins, rows, weights)


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ranges of whole numbers, end to end."""
    return np.arange(counts.sum()) + (starts - np.cumsum(counts) + counts).repeat(counts)


def _quick_length(widths: np.ndarray) -> np.ndarray:
    """The next power of two, or three quarters of it: few lengths, so few calls."""
    lengths = 2 ** np.ceil(np.log2(widths)).astype(np.int64)
    return np.where(4 * widths <= 3 * lengths, 3 * lengths // 4, lengths)


# Complex numbers come as pairs of floats, and indices are unsigned: both let the loops be vectorised.


@kernel
def _cut_bands(spectra: np.ndarray, rows: np.ndarray, weights: np.ndarray, bands: np.ndarray) -> None:
    for item in range(len(spectra)):
        for number in range(len(rows)):
            row = rows[number]
            source = spectra[item, 2 * row.first_bin :]
            target = bands[item, 2 * row.first_tile :]
            window = weights[row.first_tile :]
            for k in range(row.bins):
                target[2 * k] = source[2 * k] * window[k]
                target[2 * k + 1] = source[2 * k + 1] * window[k]
            padding = target[2 * row.bins :]
            for k in range(2 * (row.tiles - row.bins)):
                padding[k] = 0


@kernel
def _add_bands(bands: np.ndarray, used: np.ndarray, rows: np.ndarray, weights: np.ndarray, spectra: np.ndarray) -> None:
    """`used` numbers each band by its spectrum and row."""
    for line in range(len(bands)):
        row = rows[used[line] % len(rows)]
        source = bands[line]
        target = spectra[used[line] // len(rows), 2 * row.first_bin :]
        window = weights[row.first_tile :]
        scale = row.norm * row.norm
        for k in range(row.bins):
            target[2 * k] += source[2 * k] * window[k] * scale
            target[2 * k + 1] += source[2 * k + 1] * window[k] * scale
