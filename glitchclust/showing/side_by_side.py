"""The picture of one time in several detectors, with a candidate's track."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glitchclust.report.axis import Axis
from glitchclust.report.chart import Chart, Image, Lines, Mark
from glitchclust.report.glitch_charts import Recording
from glitchclust.report.raster import Canvas
from glitchclust.report.recorded import FULL_SCALE, qscan, qscan_chart
from glitchclust.showing.candidate import Candidate

_DURATIONS = 1.0, 4.0  # seconds
_PANEL = 560, 300
_NARROWEST = 1000
_HEADING = 34
_TRACK = "#ffffff"
_BOX = "#ff5c33"
_SHORTEST = 0.3  # seconds of the track's scan
_ROOM = 0.15  # share of the track's length that is drawn beyond each end
_OCTAVE_ROOM = 1.6
_Q = 16  # for a track of one second; it goes as the root of the length
_Q_RANGE = 8, 100


@dataclass(frozen=True)
class Column:
    detector: str
    recording: Recording
    candidate: Candidate | None
    boxes: np.ndarray  # (glitches, 4) the first and last GPS time, and the lowest and highest frequency


def side_by_side(columns: Sequence[Column], time: float) -> bytes:
    """A PNG file. The tracks come first, all over the same times."""
    width = max(_PANEL[0], _NARROWEST // len(columns))
    spans = [column.candidate.span for column in columns if column.candidate]
    rows = len(_DURATIONS) + bool(spans)
    canvas = Canvas(width * len(columns), _HEADING + _PANEL[1] * rows)
    legend = ": the signal's track is white, and glitches are boxed" * bool(spans)
    canvas.write(f"Seconds from GPS {time:.3f}{legend}", 8, 8, 17, bold=True)
    for place, column in enumerate(columns):
        series = column.recording.series
        titles = (f"{column.detector} {seconds:g} s".strip() for seconds in _DURATIONS)
        charts = [
            qscan_chart(series, time, seconds, column.recording.band, title)
            for seconds, title in zip(_DURATIONS, titles, strict=True)
        ]
        if column.candidate:
            charts.insert(0, track_chart(column, column.candidate, time, np.min(spans), np.max(spans)))
        for row, chart in enumerate(charts, rows - len(charts)):
            canvas.chart(chart, (width * place, _HEADING + _PANEL[1] * row), (width, _PANEL[1]))
    return canvas.png()


def track_chart(column: Column, candidate: Candidate, time: float, start: float, end: float) -> Chart:
    """A Q-scan over as many seconds as the track needs."""
    duration = max((end - start) * (1 + 2 * _ROOM), _SHORTEST)
    middle = (start + end) / 2
    times, frequencies = candidate.track
    low, high = np.clip(
        [frequencies.min() / _OCTAVE_ROOM, frequencies.max() * _OCTAVE_ROOM], *candidate.window.band
    ).tolist()
    q = float(np.clip(_Q * np.sqrt(duration), *_Q_RANGE))
    energy = qscan(candidate.data, middle, duration, (low, high), q)
    marks: list[Mark] = [
        Image(np.minimum(energy / FULL_SCALE, 1)),
        Lines(times - time, frequencies[None], _TRACK, 1, 0.7),
        *(Lines(box[[0, 1, 1, 0, 0]] - time, box[None, [2, 2, 3, 3, 2]].clip(low, high), _BOX) for box in column.boxes),
    ]
    x = Axis("Time (s)", middle - time - duration / 2, middle - time + duration / 2)
    title = f"{column.detector} signal, SNR {candidate.snr:.1f}: Q = {q:.0f}, energy 0–{FULL_SCALE:.0f}".strip()
    return Chart(title, x, Axis("Frequency (Hz)", low, high, "log"), marks)
