"""The charts of a whole run."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import NOISE
from glitchclust.base.rows import thin
from glitchclust.forecast import Forecast
from glitchclust.report.axis import Axis, axis_around, axis_from_zero
from glitchclust.report.chart import FAINT, GRID, INK, Band, Chart, Dots, Lines, Mark
from glitchclust.report.overview import groups, legend
from glitchclust.report.timeline import timeline
from glitchclust.runs.run import Run

_TRACE_POINTS = 200
_MOST_CHAINS = 16  # that are drawn
_MOST_FITTED = 10_000  # glitches that set the feature map's axes
_CHAIN_SHADES = ("#1c2127", "#47617a", "#8497a8", "#a8a08c")  # muted, since colours stand for families


def glitchgram(run: Run) -> Chart:
    frequency = np.maximum(run.glitches["peak_frequency"], run.config.signal.low_frequency)
    y = axis_around("Peak frequency (Hz)", frequency, "log")
    time = run.glitches["gps_time"]
    snr = run.glitches["snr"]
    shown = groups(run)
    marks: list[Mark] = [
        Dots(one.rows, time[one.rows], frequency[one.rows], one.colour, snr[one.rows]) for one in shown
    ]
    return Chart("Glitchgram", timeline(run).axis, y, marks, legend(shown))


def feature_map(run: Run) -> Chart:
    """The two principal components of the features, each of which is scaled by its spread within families."""
    real = np.flatnonzero(run.cluster != NOISE)
    points = run.features.to_numpy(float)
    position = np.zeros((len(points), 2))
    if len(real):
        rows = thin(real, _MOST_FITTED)
        sample = pd.DataFrame(points[rows])
        spread = (sample - sample.groupby(run.cluster[rows]).transform("mean")).std(ddof=0).to_numpy()
        scale = np.where(spread > 0, spread, 1)
        centre = points[rows].mean(axis=0)
        scaled = (points[rows] - centre) / scale
        directions = np.linalg.eigh(scaled.T @ scaled).eigenvectors[:, :-3:-1] / scale[:, None]
        position = points @ directions - centre @ directions
    x, y = (axis_around(f"Principal component {n + 1} (within-family σ)", position[real, n]) for n in range(2))
    shown = [group for group in groups(run) if group.name != NOISE]
    marks: list[Mark] = [Dots(one.rows, position[one.rows, 0], position[one.rows, 1], one.colour) for one in shown]
    return Chart("Feature map", x, y, marks, legend(shown))


def trace_names(run: Run) -> list[str]:
    """Empty unless chains were run."""
    return [name for name, trace in run.sampling.traces.items() if trace.size > 1] if run.sampling else []


def trace_chart(run: Run, name: str) -> Chart:
    """One quantity in each chain, with burn-in shaded. The first sweeps may lie off the scale."""
    if run.sampling is None or name not in trace_names(run):
        raise GlitchclustError(f"the run has no trace {name!r}; it has {', '.join(trace_names(run)) or 'none'}")
    trace = np.atleast_2d(run.sampling.traces[name])
    burn_in = min(run.sampling.burn_in, trace.shape[1])
    is_count = np.array_equal(trace, np.rint(trace))
    y = axis_around(name.replace("_", " ").capitalize(), trace[:, burn_in // 8 :], "count" if is_count else "linear")
    marks: list[Mark] = [Band(np.array([0, burn_in]), np.full(2, y.low), np.full(2, y.high), GRID, 0.7)]
    for chain, shade in zip(trace[:_MOST_CHAINS], cycle(_CHAIN_SHADES)):
        sweeps = thin(np.flatnonzero(np.isfinite(chain)), _TRACE_POINTS)
        marks.append(Lines(sweeps, chain[None, sweeps].clip(2 * y.low - y.high, 2 * y.high - y.low), shade, 0.7, 0.8))
    rhat = run.sampling.rhat.get(name, np.nan)
    ess = run.sampling.ess.get(name, np.nan)
    title = f"R-hat {rhat:.2f}, effective size {ess:,.0f}" if np.isfinite(rhat + ess) else y.label
    return Chart(title, Axis("Sweep", 0, trace.shape[1], "count"), y, marks)


def forecast_chart(forecast: Forecast) -> Chart:
    ahead = forecast.curve_glitches
    mean = forecast.curve_mean
    high = forecast.curve_high
    marks: list[Mark] = [Band(ahead, forecast.curve_low, high, FAINT, 0.3), Lines(ahead, mean[None], INK, 1.6)]
    x = Axis("Further glitches", 0, max(forecast.glitches, 1), "count")
    y = axis_from_zero("New families", [mean, high])
    y = replace(y, scale="count") if y.high > 1 else y
    return Chart("Families still to come, with a 90% interval", x, y, marks)
