"""A run's span of time, and rates within it."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.report.axis import Axis, axis_from_zero, duration_text, round_seconds, round_times, utc_text
from glitchclust.report.chart import GRID, INK, Chart, Lines, Mark, bars
from glitchclust.report.overview import Group, legend
from glitchclust.runs.run import Run
from glitchclust.timing.rates import live_seconds

_MOST_BINS = 48
_SLIVER = 0.1  # of the usual bin's live time; less gives a rate that is mostly chance


@dataclass(frozen=True)
class Timeline:
    axis: Axis
    step: float
    edges: np.ndarray  # (bins + 1,)
    hours: np.ndarray  # (bins,) of `Run.coverage`; NaN where there is next to none


def has_timeline(run: Run) -> bool:
    return run.has_times and len(run.assignments) > 0


def time_span(run: Run) -> tuple[float, float]:
    times = np.r_[run.live.ravel(), run.assignments["gps_time"]]
    return times.min(), times.max()


def timeline(run: Run) -> Timeline:
    if not has_timeline(run):
        raise GlitchclustError("the run has no glitches with times, so nothing can be drawn against time")
    start, end = time_span(run)
    step = round_seconds((end - start) / _MOST_BINS)
    edges = round_times(start, end, step)
    hours = (live_seconds(run.coverage, edges) if len(run.coverage) else np.diff(edges)) / 3600
    hours[hours < _SLIVER * np.median(hours[hours > 0])] = np.nan
    axis = Axis(f"UTC and GPS time, from {utc_text(edges[0])[:10]}", edges[0], edges[-1], "time")
    return Timeline(axis, step, edges, hours)


def rate_chart(run: Run, stacked: list[Group]) -> Chart:
    """The groups' rates, one upon another, and a line for their episodes. Bins with no live time are shaded."""
    line = timeline(run)
    times = run.assignments["gps_time"].to_numpy()
    rates = [np.nan_to_num(np.histogram(times[group.rows], line.edges)[0] / line.hours) for group in stacked]
    levels = np.cumsum([np.zeros(len(line.hours)), *rates], axis=0)
    y = axis_from_zero("Glitches per live hour" if len(run.live) else "Glitches per hour", levels)
    marks: list[Mark] = [bars(line.edges, levels[0], np.isnan(line.hours) * y.high, GRID)]
    marks += [bars(line.edges, levels[at], levels[at + 1], group.colour) for at, group in enumerate(stacked)]
    remark = "" if len(run.live) else ", live time unknown"
    if np.isnan(line.hours).any():
        remark += ", gaps shaded"
    starts = [episode_starts(run, group.rows) for group in stacked]
    if sum(map(len, starts)) < sum(len(group.rows) for group in stacked):
        rate = np.nan_to_num(np.histogram(times[np.concatenate(starts)], line.edges)[0] / line.hours)
        marks.append(Lines(line.edges.repeat(2)[1:-1], rate.repeat(2)[None], INK, 1))
        remark += "; the line is episodes"
    return Chart(f"Rate in bins of {duration_text(line.step)}{remark}", line.axis, y, marks, legend(stacked))


def episode_starts(run: Run, rows: np.ndarray) -> np.ndarray:
    """The first of these rows in each episode."""
    return rows[np.unique(run.assignments["episode"].to_numpy()[rows], return_index=True)[1]]


def hours_observed(run: Run) -> float:
    """Live hours, or else those on the clock; NaN if there are none."""
    return float(np.diff(run.coverage).sum()) / 3600 or np.nan
