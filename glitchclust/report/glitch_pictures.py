"""The two pictures of `show`, as PNG files in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from glitchclust.config.sections import SignalConfig
from glitchclust.report.chart import Chart
from glitchclust.report.glitch_charts import Recording, fit_alone, fit_charts, scans, stored_fit
from glitchclust.report.raster import Canvas
from glitchclust.report.scan_charts import scan_charts, scans_of
from glitchclust.runs.run import Run
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.scans import scan_peaks

MOST_LIKES = 23  # that are drawn

_COLUMNS = 4
_WIDTH = 400
_HEIGHT = 310
_HEADING = 34
_LONGEST_NAME = 14


def glitch_picture(glitch: Glitches, recording: Recording | None, config: SignalConfig, heading: str) -> bytes:
    """Four Q-scans over the fit and the residual. Without a recording, all but the run's own scan show the fit."""
    time = float(glitch["gps_time"][0])
    if recording:
        return _picture([*scans(recording, time, "Data"), *fit_charts(glitch, recording)], heading, wide=_COLUMNS)
    fit = Recording(stored_fit(glitch), (config.low_frequency, glitch.sample_rate / 2))
    charts = [*scans(fit, time, "Stored fit"), fit_alone(glitch)]
    if scan_peaks(glitch.scans)[0]:
        charts.append(replace(scan_charts(glitch.scans)[0], title="The Q-scan of the data that the run kept"))
    return _picture(charts, f"{heading}. The data are not at hand: this is the stored fit.", wide=_COLUMNS)


def likes_picture(own: Chart, likes: pd.DataFrame, runs: Mapping[str, Run], heading: str) -> bytes:
    """The glitch's own `kept_scan`, then those of its likes."""
    charts = [own]
    for like in likes.head(MOST_LIKES).to_dict("records"):
        name = like["cluster"]
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        title = f"{like['gps_time']:.3f}  {like['similarity']:.2f}  {name}"
        charts.append(kept_scan(runs[like["run"]], like["row"], title))
    return _picture(charts, f"{heading}, and its likes: GPS time, similarity and family")


def kept_scan(run: Run, row: int, title: str) -> Chart:
    """Where the run kept none, a scan of the fit stands in, and says so."""
    is_fit = not scan_peaks(run.glitches.scans[[row]])[0]
    return replace(scan_charts(scans_of(run, np.array([row])))[0], title=title + "  (fit)" * is_fit)


def _picture(charts: Sequence[Chart], heading: str, wide: int | None = None) -> bytes:
    """In rows. The chart at the place `wide` takes two columns."""
    widths = [1 + (place == wide) for place in range(len(charts))]
    canvas = Canvas(_COLUMNS * _WIDTH, _HEADING + _HEIGHT * -(-sum(widths) // _COLUMNS))
    canvas.write(heading, 8, 8, 17, bold=True)
    for place, chart in enumerate(charts):
        row, column = divmod(sum(widths[:place]), _COLUMNS)
        canvas.chart(chart, (_WIDTH * column, _HEADING + _HEIGHT * row), (_WIDTH * widths[place], _HEIGHT))
    return canvas.png()
