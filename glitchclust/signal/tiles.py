"""Constant-Q planes of time-frequency tiles. Each plane is a tight frame: it can rebuild the data exactly."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from glitchclust.base.jit import kernel

# Log-frequency step between the rows of each plane, from pulses to lines.
PLANE_STEPS = np.geomspace(1.3, 0.008, 8)
_FINEST_STEP_BINS = 1.5
_ROW_REACH = 1.5  # Hann windows that span three steps have a constant sum of squares


class Rows(NamedTuple):
    """One entry for each frequency row, plane by plane and upwards in frequency."""

    plane: np.ndarray
    frequency: np.ndarray  # Hz
    first_bin: np.ndarray
    bins: np.ndarray
    first_tap: np.ndarray  # where the row's window starts in `taps`
    first_tile: np.ndarray  # where the row starts in an array of tiles
    tiles: np.ndarray
    norm: np.ndarray  # of the row's window
    taps: np.ndarray  # all the windows, end to end
    of_tile: np.ndarray  # the row of each tile


@dataclass(frozen=True, eq=False)
class Tiling:
    samples: int
    sample_rate: int
    bins: slice  # of a real FFT, that the tiles cover
    rows: Rows

    @property
    def tiles(self) -> int:
        return len(self.rows.of_tile)

    @cached_property
    def _by_length(self) -> dict[int, slice]:
        return _runs(self.rows.tiles)

    @cached_property
    def _taps(self) -> np.ndarray:
        """Each tap twice, for the real and the imaginary part."""
        return np.repeat(self.rows.taps, 2)

    def analyse(self, spectra: np.ndarray) -> np.ndarray:
        """Tiles (n, tiles) of orthonormal real FFTs (n, bins). White noise has a mean |tile|^2 of 1."""
        tiles = np.empty((len(spectra), self.tiles), np.complex64)
        _window_rows(_floats(spectra), self.rows, self._taps, _floats(tiles))
        for size, place in self._by_length.items():
            block = tiles[:, place].reshape(len(spectra), -1, size)
            _keep(block, fft.ifft(block, norm="forward", overwrite_x=True))
        return tiles

    def synthesise(self, tiles: np.ndarray, used: np.ndarray) -> np.ndarray:
        """The spectra (n, bins) that the rows marked in `used` (n, rows) add up to. A plane undoes `analyse`."""
        spectra = np.zeros((len(tiles), self.samples // 2 + 1), np.complex64)
        item, row = np.nonzero(used)
        by_length = np.argsort(self.rows.tiles[row], kind="stable")
        item, row = item[by_length], row[by_length]
        chosen = np.empty(self.rows.tiles[row].sum(), np.complex64)
        _gather_rows(tiles, item, row, self.rows, chosen)
        for size, place in _runs(self.rows.tiles[row]).items():
            block = chosen[place].reshape(-1, size)
            _keep(block, fft.fft(block, norm="forward", overwrite_x=True))
        _add_rows(_floats(chosen), item, row, self.rows, self._taps, _floats(spectra))
        return spectra


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.complex64).view(np.float32)


def _runs(lengths: np.ndarray) -> dict[int, slice]:
    """Where the rows of each length lie, when all are laid end to end from the shortest up."""
    sizes, counts = np.unique(lengths, return_counts=True)
    edges = [0, *np.cumsum(sizes * counts).tolist()]
    return dict(zip(sizes.tolist(), map(slice, edges, edges[1:]), strict=True))


def _keep(block: np.ndarray, transformed: np.ndarray) -> None:
    if not np.may_share_memory(block, transformed):
        block[:] = transformed


@cache
def tiling(samples: int, sample_rate: int, band: tuple[float, float]) -> Tiling:
    """The planes for windows of this many samples, within a band in Hz."""
    per_hertz = samples / sample_rate
    bins = np.arange(max(1, int(np.ceil(band[0] * per_hertz))), min(samples // 2, int(band[1] * per_hertz) + 1))
    plane, first_bin, windows = zip(
        *((plane, *row) for plane, step in enumerate(PLANE_STEPS) for row in _plane_rows(bins, step)), strict=True
    )
    widths = np.array([len(window) for window in windows])
    centres = np.array([np.average(np.arange(len(window)), weights=window**2) for window in windows]) + first_bin
    tiles = 2 ** np.ceil(np.log2(widths)).astype(np.int64)
    tiles = np.where(4 * widths <= 3 * tiles, 3 * tiles // 4, tiles)
    # Rows of one length lie together, so that one FFT call serves them all.
    by_length = np.argsort(tiles, kind="stable")
    first_tile = np.empty_like(tiles)
    first_tile[by_length] = np.cumsum(tiles[by_length]) - tiles[by_length]
    rows = Rows(
        plane=np.array(plane),
        frequency=centres / per_hertz,
        first_bin=np.array(first_bin),
        bins=widths,
        first_tap=np.cumsum(widths) - widths,
        first_tile=first_tile,
        tiles=tiles,
        norm=np.array([np.linalg.norm(window) for window in windows], np.float32),
        taps=np.concatenate(windows).astype(np.float32),
        of_tile=np.repeat(by_length, tiles[by_length]).astype(np.uint16),
    )
    return Tiling(samples, sample_rate, slice(int(bins[0]), int(bins[-1]) + 1), rows)


def _plane_rows(bins: np.ndarray, step: float) -> list[tuple[int, np.ndarray]]:
    """The first bin and the window of each row. Steps are logarithmic, but never finer than the window resolves."""
    position = np.arcsinh(bins * step / _FINEST_STEP_BINS) / step
    position -= position[0]
    rows = []
    for centre in range(-1, int(position[-1] + _ROW_REACH) + 1):
        low, high = np.searchsorted(position, [centre - _ROW_REACH + 1e-3, centre + _ROW_REACH - 1e-3])
        if high > low:
            window = np.cos(np.pi / 2 * (position[low:high] - centre) / _ROW_REACH) ** 2
            rows.append((int(bins[low]), window / np.sqrt(3 / 4 * _ROW_REACH)))
    return rows


# Complex numbers pass as pairs of floats, and indices are unsigned: both compile sooner, and to vector code.


@kernel
def _window_rows(spectra: np.ndarray, rows: Rows, taps: np.ndarray, tiles: np.ndarray) -> None:
    for item in range(len(spectra)):
        for row in range(len(rows.bins)):
            source, tap = np.uint64(2 * rows.first_bin[row]), np.uint64(2 * rows.first_tap[row])
            target, filled = np.uint64(2 * rows.first_tile[row]), np.uint64(2 * rows.bins[row])
            scale = np.float32(1) / rows.norm[row]
            for k in range(filled):
                tiles[item, target + k] = spectra[item, source + k] * (taps[tap + k] * scale)
            for k in range(filled, np.uint64(2 * rows.tiles[row])):
                tiles[item, target + k] = 0


@kernel
def _gather_rows(tiles: np.ndarray, items: np.ndarray, which: np.ndarray, rows: Rows, chosen: np.ndarray) -> None:
    target = np.uint64(0)
    for entry in range(len(which)):
        item, source, count = (
            items[entry],
            np.uint64(rows.first_tile[which[entry]]),
            np.uint64(rows.tiles[which[entry]]),
        )
        for k in range(count):
            chosen[target + k] = tiles[item, source + k]
        target += count


@kernel
def _add_rows(
    chosen: np.ndarray, items: np.ndarray, which: np.ndarray, rows: Rows, taps: np.ndarray, spectra: np.ndarray
) -> None:
    source = np.uint64(0)
    for entry in range(len(which)):
        item, row = items[entry], which[entry]
        target, tap, scale = np.uint64(2 * rows.first_bin[row]), np.uint64(2 * rows.first_tap[row]), rows.norm[row]
        for k in range(np.uint64(2 * rows.bins[row])):
            spectra[item, target + k] += chosen[source + k] * (taps[tap + k] * scale)
        source += np.uint64(2 * rows.tiles[row])
