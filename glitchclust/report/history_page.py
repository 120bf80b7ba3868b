"""history.html: the news of a series of runs, and each family's rate and medians along it, in one file."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from glitchclust import __version__
from glitchclust.report import page
from glitchclust.report.axis import Axis, axis_around, axis_from_zero
from glitchclust.report.chart import INK, Band, Chart, Lines, Mark
from glitchclust.report.overview import PALETTE
from glitchclust.report.wording import counted
from glitchclust.runs.history import History

PAGE = "history.html"
MOST_CHARTS = 40
MOST_ROWS = 1000

_MEDIANS = {"peak_frequency": "Peak frequency (Hz)", "duration": "Duration (s)", "snr": "SNR"}
_LEAST_RANGE = 1.3  # of a median's axis, so that a steady one looks steady
_FEW = 6  # glitches; the median of fewer is drawn pale
_STORM = "#d1001f"


def render_history(history: History, folder: Path) -> str:
    """For a page in this folder, from which its links to the reports lead."""
    families = history.families.assign(told=history.families["family"].isin(history.news["family"]))
    drawn = families[families["count"] > 0].sort_values("told", ascending=False, kind="stable").head(MOST_CHARTS)
    latest_first = pd.Index(history.runs["run"][::-1]).get_indexer(history.news["run"]).argsort(kind="stable")
    reports = {
        run: quote(os.path.relpath(report, folder.resolve()))
        for run, source in zip(history.runs["run"], history.runs["folder"], strict=True)
        if source and (report := Path(source) / page.PAGE).is_file()
    }
    return (
        page.templates()
        .get_template(PAGE)
        .render(
            headline=headline(history),
            history=history,
            timed=history.runs.dropna(),
            news=history.news.iloc[latest_first].head(MOST_ROWS).to_dict("records"),
            reports=reports,
            charts={row["family"]: _charts(history, row) for row in drawn.to_dict("records")},
            formerly=dict(zip(drawn["family"], drawn["formerly"], strict=True)),
            families=families.head(MOST_ROWS).to_dict("records"),
            version=__version__,
        )
    )


def headline(history: History) -> str:
    runs = counted(len(history.runs), "run", "runs")
    families = counted(len(history.families), "family", "families")
    if history.runs["live_time"].isna().all():
        return f"{families} in {runs} without times, so with no rates"
    news = counted(len(history.news), "item of news", "items of news") if len(history.news) else "No news"
    return f"{news} among {families} in {runs}"


def _charts(history: History, family: dict[Any, Any]) -> list[Chart]:
    """Its rate, or its counts if no run has times; then its medians."""
    name = family["family"]
    colour = PALETTE[family["number"] % len(PALETTE)]
    rows = history.rates[history.rates["family"] == name]
    runs = history.runs
    if runs["live_time"].isna().all():
        place = pd.Index(runs["run"]).get_indexer(rows["run"]) + 1
        rows = rows.assign(start=place - 0.4, end=place + 0.4)
        x = Axis("Run", 0.5, len(runs) + 0.5, "count")
        counts = rows["count"].to_numpy()
        first = Chart(name, x, axis_from_zero("Glitches", counts, "count"), [_blocks(rows, 0 * counts, counts, colour)])
    else:
        x = Axis("UTC and GPS time", runs["start"].min(), runs["end"].max(), "time")
        rows = _widened(rows.dropna(subset="start"), x)
        first = _rate_chart(history, name, rows, x, colour)
    return [first, *(_median_chart(name, rows[rows[measure] > 0], measure, x, colour) for measure in _MEDIANS)]


def _rate_chart(history: History, name: str, rows: pd.DataFrame, x: Axis, colour: str) -> Chart:
    levels = history.levels[history.levels["family"] == name]
    rate, low, high = rows[["rate", "rate_low", "rate_high"]].to_numpy(float).T
    y = axis_from_zero("Glitches per live hour", np.r_[np.minimum(high, 1.5 * rate.max(initial=0)), levels["rate"]])
    half = y.high / 100
    marks: list[Mark] = [
        _blocks(rows, low, np.minimum(high, y.high), colour, 0.25),
        _blocks(rows, rate - half, rate + half, colour),
    ]
    for _, epoch in levels.groupby((levels["start"] != levels["end"].shift()).cumsum()):
        marks.append(Lines(epoch[["start", "end"]].to_numpy().ravel(), epoch["rate"].to_numpy().repeat(2)[None], INK))
    storms = history.news[(history.news["family"] == name) & (history.news["kind"] == "storm")]
    for middle in (storms["start"] + storms["end"]) / 2:
        corners = middle + (x.high - x.low) * np.array([-0.02, 0, 0.02])
        marks.append(Band(corners, y.high * np.array([1, 0.9, 1]), np.full(3, y.high), _STORM))
    return Chart(f"{name}: rate" + ", with storms marked" * bool(len(storms)), x, y, marks)


def _median_chart(name: str, rows: pd.DataFrame, measure: str, x: Axis, colour: str) -> Chart:
    values = rows[measure].to_numpy(float)
    middle = np.median(values) if len(values) else 1
    y = axis_around(_MEDIANS[measure], np.r_[values, middle * _LEAST_RANGE, middle / _LEAST_RANGE], "log")
    half = (y.high / y.low) ** (1 / 100)
    few = (rows["count"] < _FEW).to_numpy()
    marks: list[Mark] = [
        _blocks(rows[chosen], values[chosen] / half, values[chosen] * half, colour, opacity)
        for chosen, opacity in ((few, 0.3), (~few, 1.0))
        if chosen.any()
    ]
    return Chart(f"{name}: median {_MEDIANS[measure]}", x, y, marks)


def _widened(rows: pd.DataFrame, x: Axis) -> pd.DataFrame:
    """So that an hour's run can be seen among weeks."""
    least = (x.high - x.low) / max(2 * len(rows), 30)
    start = np.clip((rows["start"] + rows["end"] - least) / 2, x.low, x.high - least)
    return rows.assign(start=np.minimum(rows["start"], start), end=np.maximum(rows["end"], start + least))


def _blocks(rows: pd.DataFrame, low: np.ndarray, high: np.ndarray, colour: str, opacity: float = 1.0) -> Band:
    """A rectangle for each run. They need not adjoin: between them the band has no height."""
    x = rows[["start", "start", "end", "end"]].to_numpy(float).ravel()
    return Band(x, low.repeat(4), np.column_stack([low, high, high, low]).ravel(), colour, opacity)
