"""history.html: each family's rate along a chain of runs, in one file."""

from typing import Any

import numpy as np
import pandas as pd

from glitchclust import __version__
from glitchclust.report.axis import Axis, axis_from_zero, utc_text
from glitchclust.report.chart import INK, Band, Chart, Lines, Mark
from glitchclust.report.overview import PALETTE
from glitchclust.report.page import templates
from glitchclust.report.wording import counted
from glitchclust.runs.history import History
from glitchclust.runs.news import change_text, rate_text

PAGE = "history.html"
MOST_CHARTS = 40
MOST_ROWS = 1000


def render_history(history: History) -> str:
    families = history.families.assign(changed=history.families["family"].isin(history.changes["family"]))
    drawn = families[families["count"] > 0].sort_values("changed", ascending=False, kind="stable").head(MOST_CHARTS)
    charts = {row["family"]: _chart(history, row) for row in drawn.to_dict("records")}
    changes = history.changes[::-1].head(MOST_ROWS).to_dict("records")
    return (
        templates()
        .get_template(PAGE)
        .render(
            headline=headline(history),
            history=history,
            timed=history.runs.dropna(),
            changes=[(change["family"], change_sentence(change)) for change in changes],
            charts=charts,
            families=families.head(MOST_ROWS).to_dict("records"),
            version=__version__,
        )
    )


def headline(history: History) -> str:
    changes = counted(len(history.changes), "change", "changes") if len(history.changes) else "No change"
    runs, families = counted(len(history.runs), "run", "runs"), counted(len(history.families), "family", "families")
    if history.runs["live_time"].isna().all():
        return f"{families} in {runs} without times, so with no rates"
    return f"{changes} of rate among {families} in {runs}"


def change_sentence(change: dict[Any, Any]) -> str:
    """What follows the family's name."""
    before, after = change["rate_before"], change["rate_after"]
    what = {"onset": "began", "end": "stopped"}.get(change["kind"]) or change_text(before, after)
    when = f"{utc_text(change['gps_time'])} UTC (run {change['run']})"
    return f"{what} at {when}: from {rate_text(before)} to {rate_text(after)} an hour, p = {change['p_value']:.1g}."


def _chart(history: History, family: dict[Any, Any]) -> Chart:
    name, colour = family["family"], PALETTE[family["number"] % len(PALETTE)]
    rows, runs = history.rates[history.rates["family"] == name], history.runs
    if runs["live_time"].isna().all():
        place, counts = pd.Index(runs["run"]).get_indexer(rows["run"]) + 1, rows["count"].to_numpy()
        x, y = Axis("Run", 0.5, len(runs) + 0.5, "count"), axis_from_zero("Glitches", counts, "count")
        return Chart(name, x, y, [_blocks(place - 0.4, place + 0.4, 0 * counts, counts, colour, 1.0)])
    rows, levels = rows.dropna(), history.levels[history.levels["family"] == name]
    start, end, rate, low, high = rows[["start", "end", "rate", "rate_low", "rate_high"]].to_numpy(float).T
    y = axis_from_zero("Glitches per live hour", np.r_[np.minimum(high, 3 * rate.max(initial=0)), levels["rate"]])
    half = y.high / 150
    marks: list[Mark] = [
        _blocks(start, end, low, np.minimum(high, y.high), colour, 0.25),
        _blocks(start, end, rate - half, rate + half, colour, 1.0),
    ]
    for _, epoch in levels.groupby((levels["start"] != levels["end"].shift()).cumsum()):
        marks.append(Lines(epoch[["start", "end"]].to_numpy().ravel(), epoch["rate"].to_numpy().repeat(2)[None], INK))
    return Chart(name, Axis("UTC and GPS time", runs["start"].min(), runs["end"].max(), "time"), y, marks)


def _blocks(start: np.ndarray, end: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str, opacity: float) -> Band:
    """Rectangles that need not adjoin: between them the band has no height."""
    x, top = np.column_stack([start, start, end, end]).ravel(), np.column_stack([low, high, high, low]).ravel()
    return Band(x, low.repeat(4), top, colour, opacity)
