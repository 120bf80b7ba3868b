"""Q-scans of whitened strain, as Gravity Spy draws them: normalised energy over time and log frequency."""

import numpy as np
from scipy import fft

from glitchclust.base.records import Series
from glitchclust.report.axis import Axis
from glitchclust.report.chart import Chart, Image

FULL_SCALE = 25.0  # normalised energy of the brightest colour; that of noise has a mean of 1

_QS = 4 * 2 ** np.arange(0.5, 4)
_FEWEST_ROWS, _COLUMNS = 48, 320
_MARGIN = 1.0  # seconds on each side that long tiles reach into


def qscan_chart(
    whitened: Series, time: float, duration: float, band: tuple[float, float], title: str = "Q-scan"
) -> Chart:
    """Of `duration` seconds around a GPS time, within a band in Hz, at the Q that has the loudest tile."""
    planes = {q: qscan(whitened, time, duration, band, q) for q in _QS}
    q = max(planes, key=lambda q: planes[q].max())
    axes = Axis("Time (s)", -duration / 2, duration / 2), Axis("Frequency (Hz)", *band, "log")
    return Chart(
        f"{title}: Q = {q:.0f}, energy 0–{FULL_SCALE:.0f}", *axes, [Image(np.minimum(planes[q] / FULL_SCALE, 1))]
    )


def qscan(whitened: Series, time: float, duration: float, band: tuple[float, float], q: float) -> np.ndarray:
    """Energy (frequencies, times) of data whose noise has unit variance. A column shows the loudest of its tiles."""
    rate, margin = whitened.sample_rate, int(np.ceil(_MARGIN / duration * _COLUMNS))
    columns = fft.next_fast_len(_COLUMNS + 2 * margin)
    length = round(columns * duration / _COLUMNS * rate)
    first = round((time - whitened.start - duration * (0.5 + margin / _COLUMNS)) * rate)
    stretch = np.pad(whitened.samples.astype(np.float32), length)[first + length :][:length]
    spectrum = fft.rfft(stretch, norm="ortho")
    rows = max(_FEWEST_ROWS, round(0.7 * q * np.log(band[1] / band[0])))  # so that no line falls between two
    energy = np.empty((rows, _COLUMNS), np.float32)
    for row, centre in enumerate(np.geomspace(*band, 2 * rows + 1)[1::2] * length / rate):
        reach = max(np.sqrt(11) * centre / q, 2)  # of a bisquare window with this Q, in bins
        bins = np.arange(max(int(centre - reach) + 1, 1), min(int(centre + reach) + 1, len(spectrum)))
        window = ((1 - ((bins - centre) / reach) ** 2) ** 2).astype(np.float32)
        per_column = len(bins) // columns + 1
        tiles = fft.ifft(spectrum[bins] * window / np.linalg.norm(window), per_column * columns, norm="forward")
        energy[row] = np.abs(tiles).reshape(columns, per_column)[margin : margin + _COLUMNS].max(axis=1) ** 2
    return energy
