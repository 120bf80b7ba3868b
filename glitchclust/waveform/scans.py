"""A small Q-scan of the whitened data around each glitch, kept so that it can be seen without the strain."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.base.rows import rows_by_label
from glitchclust.signal.periodogram import flat_top, power_of
from glitchclust.signal.qscan import row_frequencies
from glitchclust.signal.qtransform import TileBank, hann_bank, reach_of

ROWS, COLUMNS, LEVELS = 48, 40, 16
# A scan as it is stored. Each byte of `levels` holds two neighbours in time, the earlier in its high half.
STORED = np.dtype([("view", "<f2", 4), ("peak", "<f4"), ("levels", "u1", (ROWS, COLUMNS // 2))])
SCAN_BYTES = STORED.itemsize

_SPANS = WINDOW_SECONDS / 2.0 ** np.arange(4, -1, -1)
_MARGIN = 3  # a span is at least so many times the farthest that the glitch's tiles reach from its peak
_QS = (4, 64)
_CENTRAL = 3.29  # standard deviations in a bandwidth, which holds 90% of the energy
_FAR_APART = 2.0
_TILES = 4 * COLUMNS  # of a row
_FULL_SCALE = 25.0  # the least energy of the top level, so that noise alone stays dark
_KNEE = 4.0  # levels are linear in energy below this, and logarithmic above


class View(NamedTuple):
    """What a scan covers: a span in seconds with the glitch's peak in its middle, and a band in Hz."""

    span: float
    q: float
    low: float
    high: float


def record_scans(
    spectra: np.ndarray, sample_rate: int, band: tuple[float, float], measures: dict[str, np.ndarray]
) -> np.ndarray:
    """`scan_windows`, of windows given as orthonormal real FFTs (n, bins)."""
    return scan_windows(fft.irfft(spectra, norm="ortho"), sample_rate, band, measures)


def scan_windows(
    windows: np.ndarray, sample_rate: int, band: tuple[float, float], measures: dict[str, np.ndarray]
) -> np.ndarray:
    """The scans (n, SCAN_BYTES) of whitened windows (n, samples), given what was measured of them."""
    peaks = windows.shape[1] // 2 + np.rint((measures["gps_time"] - measures["window_time"]) * sample_rate).astype(int)
    whole, pulse = _candidate_qs(measures)
    scans = _scanned(windows, peaks, _views(band, measures, whole), sample_rate)
    # Where the two are far apart, the glitch is a chirp or a train, and the louder tile tells which.
    if (unclear := whole > _FAR_APART * pulse).any():
        views = _views(band, {name: values[unclear] for name, values in measures.items()}, pulse[unclear])
        others = _scanned(windows[unclear], peaks[unclear], views, sample_rate)
        scans[unclear] = np.where(others["peak"] > scans["peak"][unclear], others, scans[unclear])
    return scans.view(np.uint8).reshape(-1, SCAN_BYTES)


def scan_views(scans: np.ndarray) -> list[View]:
    return [View(*view) for view in _fields(scans)["view"].tolist()]


def scan_peaks(scans: np.ndarray) -> np.ndarray:
    """The energy (n,) of the top level, where noise has a mean of 1; 0 where no scan was kept."""
    return _fields(scans)["peak"]


def scan_levels(scans: np.ndarray) -> np.ndarray:
    """Levels (n, ROWS, COLUMNS) below LEVELS. The rows part the band evenly in log frequency, the lowest first."""
    return np.stack(np.divmod(_fields(scans)["levels"], LEVELS), axis=-1).reshape(-1, ROWS, COLUMNS)


def _fields(scans: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(scans).view(STORED)[:, 0]


def _candidate_qs(measures: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Of the tile that has the glitch's ratio of duration to bandwidth, and of the one that has its bandwidth."""
    bandwidth = np.maximum(measures["bandwidth"], 1 / WINDOW_SECONDS)
    sharpness = measures["peak_frequency"] / bandwidth
    whole = sharpness * np.sqrt(4 * np.pi * measures["duration"] * bandwidth)
    # Beyond ROWS / 2 times its sharpness, the glitch would not fit in the band of its view.
    return np.clip(np.minimum(whole, ROWS / 2 * sharpness), *_QS), np.clip(_CENTRAL * sharpness, *_QS)


def _views(band: tuple[float, float], measures: dict[str, np.ndarray], q: np.ndarray) -> list[View]:
    """Each choice is rounded, so that the members of a family mostly share their axes."""
    time, frequency = measures["gps_time"], np.clip(measures["peak_frequency"], *band)
    q = 2 ** np.rint(np.log2(q))
    reach = np.maximum(time - measures["train_start"], measures["train_end"] - time)
    span = _SPANS[np.searchsorted(_SPANS[:-1], _MARGIN * np.hypot(reach, q / (np.pi * frequency)))]
    # Rows more than 2 / Q apart would miss what lies between them, so a high Q gets only the band near the glitch.
    ratio = np.minimum(np.exp(2 * ROWS / q), band[1] / band[0])
    low = np.clip(2 ** np.rint(np.log2(frequency)) / np.sqrt(ratio), band[0], band[1] / ratio)
    return [View(*view) for view in np.column_stack([span, q, low, low * ratio]).astype(np.float16).tolist()]


def _scanned(windows: np.ndarray, peaks: np.ndarray, views: list[View], sample_rate: int) -> np.ndarray:
    """Scans (n,) of type STORED, each about the sample `peaks` (n,) of its window."""
    energy = np.empty((len(windows), ROWS, _TILES), np.float32)
    lengths = np.array([round(_seconds(view) * sample_rate) for view in views], int)
    for length, rows in rows_by_label(lengths).items():
        # The tiles lie at the start of their steps, so the stretches begin half a step later.
        stretches = _stretches(windows, rows, peaks[rows] - length // 2 + length // (2 * _TILES), length)
        spectra = fft.rfft(stretches * flat_top(length, length // 10), norm="ortho")
        for view in {views[row] for row in rows}:
            own = np.flatnonzero([views[row] == view for row in rows])
            energy[rows[own]] = power_of(_bank(view, sample_rate).analyse(spectra[own])).reshape(-1, ROWS, _TILES)
    # A column shows the loudest of its tiles. A stretch is twice the span, unless that is the whole window.
    halves = np.maximum(energy[..., ::2], energy[..., 1::2])
    whole = np.array([view.span == WINDOW_SECONDS for view in views], bool)[:, None, None]
    middle = halves[..., COLUMNS // 2 : -COLUMNS // 2]
    return _stored(views, np.where(whole, np.maximum(halves[..., ::2], halves[..., 1::2]), middle))


def _seconds(view: View) -> float:
    """Of the stretch that is transformed."""
    return min(2 * view.span, WINDOW_SECONDS)


def _stretches(windows: np.ndarray, rows: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """(rows, length), with zeros beyond the windows."""
    stretches = np.zeros((len(rows), length), np.float32)
    for stretch, row, start in zip(stretches, rows.tolist(), starts.tolist(), strict=True):
        stretch[max(-start, 0) : windows.shape[1] - start] = windows[row, max(start, 0) : start + length]
    return stretches


@lru_cache(256)
def _bank(view: View, sample_rate: int) -> TileBank:
    centres = _seconds(view) * row_frequencies((view.low, view.high), ROWS)
    # The limits keep a tile longer than half a column, and within the stretch.
    reach = np.clip(reach_of(centres, view.q), 2.5, _TILES // 2)
    return hann_bank(round(_seconds(view) * sample_rate) // 2 + 1, centres, reach, _TILES)


def _stored(views: list[View], energy: np.ndarray) -> np.ndarray:
    scans = np.zeros(len(views), STORED)
    scans["view"], scans["peak"] = np.reshape(views, (-1, 4)), np.maximum(energy.max(axis=(1, 2)), _FULL_SCALE)
    gain = (LEVELS - 1) / np.log(1 + scans["peak"] / _KNEE)
    levels = np.rint(np.log(1 + energy / _KNEE) * gain[:, None, None]).astype(np.uint8)
    scans["levels"] = LEVELS * levels[..., ::2] + levels[..., 1::2]
    return scans
