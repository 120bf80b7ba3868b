"""Q-scans of whitened strain, as Gravity Spy draws them: normalised energy over time and log frequency."""

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import Series
from glitchclust.report.axis import Axis
from glitchclust.report.chart import Chart, Image
from glitchclust.signal.qscan import best_q, q_scan, rows_for

FULL_SCALE = 25.0  # normalised energy of the brightest colour; that of noise has a mean of 1

_QS = (4 * 2 ** np.arange(0.5, 4)).tolist()
_FEWEST_ROWS = 48
_COLUMNS = 320
_MARGIN = 1.0  # seconds on each side that long tiles reach into


def qscan_chart(
    whitened: Series, time: float, duration: float, band: tuple[float, float], title: str = "Q-scan"
) -> Chart:
    """Of `duration` seconds around a GPS time, within a band in Hz, at the Q that has the loudest tile."""
    stretch, edges = _around(whitened, time, duration)
    q = best_q(stretch, whitened.sample_rate, band, _QS, edges[[0, -1]])
    energy = qscan(whitened, time, duration, band, q)
    axes = Axis("Time (s)", -duration / 2, duration / 2), Axis("Frequency (Hz)", *band, "log")
    return Chart(f"{title}: Q = {q:.0f}, energy 0–{FULL_SCALE:.0f}", *axes, [Image(np.minimum(energy / FULL_SCALE, 1))])


def qscan(whitened: Series, time: float, duration: float, band: tuple[float, float], q: float) -> np.ndarray:
    """Energy (frequencies, times) of data whose noise has unit variance. A column shows the loudest of its tiles."""
    stretch, edges = _around(whitened, time, duration)
    return q_scan(stretch, whitened.sample_rate, band, q, max(_FEWEST_ROWS, rows_for(band, q)), edges)


def _around(whitened: Series, time: float, duration: float) -> tuple[np.ndarray, np.ndarray]:
    """The samples that a scan needs, and the edges of its columns in seconds from the first."""
    length = fft.next_fast_len(round((duration + 2 * _MARGIN) * whitened.sample_rate), real=True)
    start = time - whitened.start - duration / 2
    first = round((start - _MARGIN) * whitened.sample_rate)
    stretch = np.pad(whitened.samples, length)[first + length :][:length]
    return stretch, start - first / whitened.sample_rate + np.linspace(0, duration, _COLUMNS + 1)
