"""Each chart for a notebook: drawn on the given axes, or on new ones, which are returned."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, get_args

from glitchclust.base.errors import GlitchclustError
from glitchclust.forecast import Forecast
from glitchclust.report.chart import Chart
from glitchclust.report.family_charts import family_charts
from glitchclust.report.overview import groups
from glitchclust.report.run_charts import feature_map, forecast_chart, glitchgram, trace_chart
from glitchclust.report.timeline import rate_chart
from glitchclust.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FamilyView = Literal["members", "prototype", "qscan", "spectrum", "snr", "typical", "oddest", "signs", "rate"]


def plot_family(run: Run, name: str, view: FamilyView = "members", ax: Axes | None = None) -> Axes:
    """One view of one family."""
    if view not in get_args(FamilyView):
        raise GlitchclustError(f"there is no view {view!r}; choose from {', '.join(get_args(FamilyView))}")
    chart = getattr(family_charts(run, name), view)
    return _plot(replace(chart, title=f"{name}: {chart.title}", legend={}), ax)


def plot_glitchgram(run: Run, ax: Axes | None = None) -> Axes:
    """Each glitch's peak frequency against its time, with a dot that grows with its SNR."""
    return _plot(glitchgram(run), ax)


def plot_features(run: Run, ax: Axes | None = None) -> Axes:
    """The glitches' shapes, projected onto two dimensions."""
    return _plot(feature_map(run), ax)


def plot_rates(run: Run, ax: Axes | None = None) -> Axes:
    """The families' rates over time, stacked, and corrected for live time where that is known."""
    return _plot(rate_chart(run, groups(run)), ax)


def plot_trace(run: Run, name: str = "log_posterior", ax: Axes | None = None) -> Axes:
    """One of `run.sampling.traces`, in each chain."""
    return _plot(trace_chart(run, name), ax)


def plot_forecast(forecast: Forecast, ax: Axes | None = None) -> Axes:
    """New families against further glitches, from `run.forecast(glitches)`."""
    return _plot(forecast_chart(forecast), ax)


def _plot(chart: Chart, ax: Axes | None) -> Axes:
    from glitchclust.report.drawing import draw, new_axes  # a run writes its report without matplotlib

    return draw(chart, ax or new_axes(7, 4))
