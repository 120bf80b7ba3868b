"""Constant-Q planes of time-frequency tiles. Each plane is a tight frame: it can rebuild the data exactly."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from glitchclust.base.jit import inner, kernel
from glitchclust.base.memory import workspace
from glitchclust.signal.lane_fft import roots_for, slots, transform
from glitchclust.signal.lanes import LANES, from_lanes, lanes_named, load, louder, lowest_bit, store, to_lanes

# Log-frequency step between the rows of each plane, from pulses to lines.
PLANE_STEPS = np.geomspace(1.3, 0.008, 8)
_FINEST_STEP_BINS = 1.5
_ROW_REACH = 1.5  # Hann windows that span three steps have a constant sum of squares


# The frequency rows lie plane by plane, and upwards in frequency.
ROW = np.dtype(
    [
        ("plane", np.int64),
        ("frequency", np.float64),  # Hz
        ("first_bin", np.int64),
        ("bins", np.int64),
        ("first_tile", np.int64),  # where the row starts in an array of tiles
        ("tiles", np.int64),
        ("norm", np.float32),  # of the row's window
    ],
    align=True,
)
# A row has as many taps as tiles: its window at unit norm, then zeros. `slot` is each one's place in the row's FFT.
_TAP = np.dtype([("weight", np.float32), ("slot", np.int32)], align=True)


class Some(NamedTuple):
    """A few of the tiles of several windows."""

    window: np.ndarray
    tile: np.ndarray
    value: np.ndarray


@dataclass(frozen=True, eq=False)
class Tiling:
    samples: int
    sample_rate: int
    bins: slice  # of a real FFT, that the tiles cover
    rows: np.ndarray  # records of ROW
    row_of_tile: np.ndarray
    taps: np.ndarray
    roots: np.ndarray

    @property
    def tiles(self) -> int:
        return len(self.taps)

    def analyse(self, spectra: np.ndarray, loud: float) -> tuple[np.ndarray, Some]:
        """The tiles (tiles, 2, LANES) of up to LANES orthonormal real FFTs (n, bins), and the energies above `loud`.

        A tile's energy is |tile|^2, which has a mean of 1 in white noise. The tiles last until the next call.
        """
        tiles, room = lanes_named("tiles", self.tiles), LANES * self.tiles + 1
        places, energies = workspace("places", room, np.int32), workspace("values", room, np.float32)
        work = self._row()
        scratch = places, energies, work, np.empty(len(work), np.int64)
        count = _analyse(to_lanes(spectra), self.rows, self.taps, self.roots, tiles, np.float32(loud), *scratch)
        tile, window = np.divmod(places[:count].astype(np.intp), LANES)
        return tiles, Some(window, tile, energies[:count].astype(float))

    def synthesise(self, tiles: np.ndarray, shares: Some, count: int) -> np.ndarray:
        """The spectra (count, bins) that shares of some tiles add up to. A whole plane undoes `analyse`."""
        spectra = np.empty((count, self.samples // 2 + 1), np.complex64)
        total = lanes_named("rows", spectra.shape[1])
        total[:], row = 0, self.row_of_tile[shares.tile]
        order, ends = np.argsort(row, kind="stable"), np.cumsum(np.bincount(row, minlength=len(self.rows)))
        window, tile, share = (part[order] for part in shares)
        _synthesise(total, self.rows, self.taps, self.roots, tiles, window, tile, share, ends, self._row())
        from_lanes(total, spectra)
        return spectra

    def _row(self) -> np.ndarray:
        """Room for the longest row. It stays in the processor's cache, as all the tiles cannot."""
        return lanes_named("row", len(self.roots) // 3)


@cache
def tiling(samples: int, sample_rate: int, band: tuple[float, float]) -> Tiling:
    """The planes for windows of this many samples, within a band in Hz."""
    per_hertz = samples / sample_rate
    bins = np.arange(max(1, int(np.ceil(band[0] * per_hertz))), min(samples // 2, int(band[1] * per_hertz) + 1))
    plane, first_bin, windows = zip(
        *((plane, *row) for plane, step in enumerate(PLANE_STEPS) for row in _plane_rows(bins, step)), strict=True
    )
    widths = np.array([len(window) for window in windows])
    tiles = 2 ** np.ceil(np.log2(widths)).astype(np.int64)
    tiles = np.where(4 * widths <= 3 * tiles, 3 * tiles // 4, tiles)
    first_tile, row_of_tile = np.cumsum(tiles) - tiles, np.repeat(np.arange(len(tiles), dtype=np.uint16), tiles)
    step, weight = np.arange(tiles.sum()) - first_tile[row_of_tile], np.zeros(tiles.sum())
    weight[step < widths[row_of_tile]] = np.concatenate(windows)
    power, moment = np.add.reduceat([weight**2, step * weight**2], first_tile, axis=1)
    frequency, norm = (first_bin + moment / power) / per_hertz, np.sqrt(power)
    rows = np.asarray(np.rec.fromarrays([plane, frequency, first_bin, widths, first_tile, tiles, norm], ROW), ROW)
    taps = np.empty(len(weight), _TAP)
    taps["weight"], taps["slot"] = weight / norm[row_of_tile], np.concatenate([slots(size) for size in tiles.tolist()])
    covered = slice(int(bins[0]), int(bins[-1]) + 1)
    return Tiling(samples, sample_rate, covered, rows, row_of_tile, taps, roots_for(int(tiles.max())))


def _plane_rows(bins: np.ndarray, step: float) -> list[tuple[int, np.ndarray]]:
    """The first bin and the window of each row. Steps are logarithmic, but never finer than the window resolves."""
    position = np.arcsinh(bins * step / _FINEST_STEP_BINS) / step
    position -= position[0]
    centres = np.arange(-1, int(position[-1] + _ROW_REACH) + 1)
    edges = np.searchsorted(position, centres[:, None] + [-_ROW_REACH + 1e-3, _ROW_REACH - 1e-3]).tolist()
    angle, height = np.pi / 2 / _ROW_REACH, (3 / 4 * _ROW_REACH) ** -0.5
    return [
        (int(bins[low]), height * np.cos(angle * (position[low:high] - centre)) ** 2)
        for centre, (low, high) in zip(centres.tolist(), edges, strict=True)
        if high > low
    ]


# Unsigned indices spare numba the check for negative ones.


@kernel
def _analyse(
    spectra: np.ndarray,
    rows: np.ndarray,
    taps: np.ndarray,
    roots: np.ndarray,
    tiles: np.ndarray,
    loud: np.float32,
    places: np.ndarray,
    energies: np.ndarray,
    work: np.ndarray,
    notable: np.ndarray,
) -> int:
    count = 0
    for number in range(len(rows)):
        row = rows[number]
        first, size, first_bin, bins = row.first_tile, row.tiles, row.first_bin, row.bins
        for k in range(size):
            tap = taps[np.uint64(first + k)]
            store(work, tap.slot, load(spectra, first_bin + (k if k < bins else 0)) * tap.weight)
        transform(work, 0, size, size, roots)
        listed = 0  # first with no branch, which noise would make unpredictable
        for k in range(size):
            value = load(work, k)
            store(tiles, first + k, value)
            notable[np.uint64(listed)] = k
            listed += louder(value, loud) != 0
        for entry in range(listed):
            k = notable[entry]
            lanes = louder(load(work, k), loud)
            while lanes:
                lane = lowest_bit(lanes)
                places[count], energies[count] = (first + k) * LANES + lane, energy_of(work, np.uint64(k), lane)
                count, lanes = count + 1, lanes & (lanes - 1)
    return count


@inner
def energy_of(tiles: np.ndarray, tile: int | np.uint64, window: int) -> float:
    real, imaginary = tiles[tile, 0, np.uint64(window)], tiles[tile, 1, np.uint64(window)]
    return real * real + imaginary * imaginary


@kernel
def _synthesise(
    spectra: np.ndarray,
    rows: np.ndarray,
    taps: np.ndarray,
    roots: np.ndarray,
    tiles: np.ndarray,
    windows: np.ndarray,
    chosen: np.ndarray,
    shares: np.ndarray,
    ends: np.ndarray,
    work: np.ndarray,
) -> None:
    for number in range(len(rows)):
        row, start = rows[number], ends[number - 1] if number else 0
        if start == ends[number]:
            continue
        for k in range(row.tiles):
            store(work, k, load(spectra, 0) * 0.0)
        for entry in range(start, ends[number]):
            tile, lane = chosen[entry], windows[entry]
            for part in range(2):
                work[taps[tile].slot, part, lane] = tiles[tile, part, lane] * shares[entry]
        transform(work, 0, row.tiles, row.tiles, roots)
        scale = np.float32(row.norm * row.norm / row.tiles)
        for k in range(row.bins):  # read backwards, the inverse transform is the forward one
            value = load(work, row.tiles - k if k else 0) * (taps[np.uint64(row.first_tile + k)].weight * scale)
            store(spectra, row.first_bin + k, load(spectra, row.first_bin + k) + value)
