"""Plots and the report page, drawn from a run."""

from glitchclust.report.confusion import plot_confusion
from glitchclust.report.plots import (
    plot_family,
    plot_features,
    plot_forecast,
    plot_glitchgram,
    plot_rates,
    plot_trace,
)
from glitchclust.report.writing import write_report

__all__ = [
    "plot_confusion",
    "plot_family",
    "plot_features",
    "plot_forecast",
    "plot_glitchgram",
    "plot_rates",
    "plot_trace",
    "write_report",
]
