"""Q-scans to be drawn: the energy of tiles over time and log frequency."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from glitchclust.base import fft
from glitchclust.base.rows import rows_by_label
from glitchclust.signal.periodogram import power_of
from glitchclust.signal.qtransform import TileBank, hann_bank, reach_of

_LEAST_REACH = 2.0  # bins


def row_frequencies(band: tuple[float, float], rows: int) -> np.ndarray:
    """The middles of so many rows that part a band evenly in log frequency."""
    return np.geomspace(*band, 2 * rows + 1)[1::2]


def best_q(samples: np.ndarray, rate: float, band: tuple[float, float], qs: Sequence[float], span: np.ndarray) -> float:
    """The Q that has the loudest tile within a `span` of seconds from the first sample."""
    return max(qs, key=lambda q: q_scan(samples, rate, band, q, rows_for(band, q), span, 1).max())


def rows_for(band: tuple[float, float], q: float) -> int:
    """Enough that no line falls between two."""
    return int(np.ceil(0.7 * q * np.log(band[1] / band[0])))


def q_scan(
    samples: np.ndarray, rate: float, band: tuple[float, float], q: float, rows: int, edges: np.ndarray, detail: int = 4
) -> np.ndarray:
    """The energy (rows, columns) of the loudest tile in each column, whose `edges` are seconds from the first sample.

    Rows are sampled `detail` times as finely as they need to be, so that they look smooth.
    """
    bank = _bank(len(samples), rate, band, q, rows, detail)
    energy = power_of(bank.analyse(fft.rfft(samples.astype(np.float32), norm="ortho")[None]))[0]
    scan = np.empty((rows, len(edges) - 1), np.float32)
    for length, own in rows_by_label(bank.rows["tiles"]).items():
        first = bank.rows["first_tile"][own[0]]
        lines = energy[first : first + len(own) * length].reshape(-1, length)
        scan[own] = _in_columns(lines, edges * rate / len(samples) * length)
    return scan


@lru_cache(16)
def _bank(samples: int, rate: float, band: tuple[float, float], q: float, rows: int, detail: int) -> TileBank:
    centres = row_frequencies(band, rows) * samples / rate
    reach = np.maximum(reach_of(centres, q), _LEAST_REACH)
    return hann_bank(samples // 2 + 1, centres, reach, 2 ** np.ceil(np.log2(2 * reach * detail)).astype(int))


def _in_columns(lines: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The highest value of each line (n, length) between each two `edges`, which count its steps."""
    length = lines.shape[1]
    before, fraction = np.divmod((edges[:-1] + edges[1:]) / 2, 1)
    before = before.astype(int)
    middles = lines[:, before % length] * (1 - fraction) + lines[:, (before + 1) % length] * fraction
    firsts = np.ceil(edges).astype(int)
    steps = np.arange(firsts[0], firsts[-1] + 1)
    within = np.maximum.reduceat(lines[:, steps % length], firsts - firsts[0], axis=1)[:, :-1]
    return np.maximum(middles, within * (np.diff(firsts) > 0))
