"""report.html: one file, with everything it shows inside it."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np

from glitchclust import __version__
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.config.parsing import config_to_yaml
from glitchclust.families.lesson import summary
from glitchclust.families.parts import is_named
from glitchclust.report import wording
from glitchclust.report.axis import duration_text, utc_text
from glitchclust.report.chart import Chart, size_key
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import HANDFUL, MOST_FEATURED, OTHERS, colours, new_families
from glitchclust.report.page_data import page_data
from glitchclust.report.picks import Picks
from glitchclust.report.run_charts import forecast_chart
from glitchclust.report.scan_charts import has_scan, scan_charts, scans_of
from glitchclust.report.svg import svg
from glitchclust.report.timeline import has_timeline, hours_observed, time_span
from glitchclust.report.witnesses import witness_context
from glitchclust.runs.news import rate_news
from glitchclust.runs.run import Run
from glitchclust.timing.recurrence import recurrence

PAGE = "report.html"
MOST_BYTES = 10_000_000
MOST_ROWS = 1000  # of the table of clusters
MOST_SKIPPED = 200

_DATA = "<!--data-->"  # no name can hold this, once escaped


@dataclass(frozen=True)
class Charts:
    """All that is drawn of a run."""

    families: list[FamilyCharts]
    overall: dict[str, Chart]  # by the name of the file; what the run cannot show is left out
    traces: list[Chart]


@cache
def templates() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(utc=utc_text, moment=wording.moment, duration=duration_text, counted=wording.counted)
    made.filters.update(anchor=lambda name: f"family-{quote(name, safe='')}", figures=wording.figures)
    made.globals.update(svg=svg, size_key=size_key, wording=wording)
    return made


def render_page(run: Run, charts: Charts) -> str:
    picks, forecast = Picks(run), run.forecast(max(len(run.assignments), 100))
    clusters = _clusters(run, charts.families, picks)
    page = (
        templates()
        .get_template(PAGE)
        .render(
            run=run,
            version=__version__,
            timed=has_timeline(run),
            span=time_span(run) if has_timeline(run) or len(run.live) else None,
            live=float(np.diff(run.live).sum()),
            clusters=clusters,
            listed=[row for row in clusters if row["index"] < MOST_ROWS or row["gallery"]],
            families=[row for row in clusters if row["charts"]],
            overall=charts.overall,
            others=OTHERS,
            recorded=has_scan(run).all(),
            traces=charts.traces,
            changes=rate_news(run),
            taught=summary(run.examples) if run.lesson else "",
            witnesses=witness_context(run.witnesses, [row["name"] for row in clusters if row["size"]]),
            forecast=forecast,
            forecast_chart=forecast_chart(forecast),
            reasons=run.skipped["reason"].value_counts().head(MOST_SKIPPED).items(),
            skipped=run.skipped.head(MOST_SKIPPED).to_dict("records"),
            settings=config_to_yaml(run.config),
            limits={"families": MOST_FEATURED, "handful": HANDFUL},
        )
    )
    maps = {name: chart for name, chart in charts.overall.items() if name != "rates"}
    in_galleries = [glitch["row"] for row in clusters for glitch in row["gallery"]]
    data = page_data(run, maps, picks, in_galleries, MOST_BYTES - len(page.encode()))
    return page.replace(_DATA, json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"))


def _clusters(run: Run, families: list[FamilyCharts], picks: Picks) -> list[dict[Any, Any]]:
    """The rows of `run.clusters`, with all else that the page says of each."""
    drawn, colour, new = {family.group.name: family for family in families}, colours(run), set(new_families(run))
    seen = run.assignments.groupby("cluster").agg(
        first=("gps_time", "first"), last=("gps_time", "last"), episodes=("episode", "nunique")
    )
    rows, hours = (
        run.clusters.join(seen, on="name")
        .join(run.past[["total", "first_seen", "last_seen"]], on="name")
        .fillna({"episodes": 0})
        .to_dict("records"),
        hours_observed(run),
    )
    for index, row in enumerate(rows):
        name, family = row["name"], drawn.get(row["name"])
        members = family.group.rows if family else run.members(name) if name in (NOISE, UNKNOWN) else None
        row.update(index=index, colour=colour[name], new=name in new, named=is_named(name), charts=family)
        row.update(
            share=row["size"] / max(len(run.cluster), 1), rate=row["size"] / hours, episode_rate=row["episodes"] / hours
        )
        row["recurrence"] = recurrence(run.glitches["gps_time"][members], run.live) if family else None
        row["gallery"] = [] if members is None else _gallery(run, picks.gallery(members))
        row["halves"] = _halves(run, family.group.rows) if family and "several" in row.get("standing", "") else []
    return rows


def _halves(run: Run, members: np.ndarray) -> list[dict[Any, Any]]:
    """The size and medians of each subfamily."""
    halves = run.assignments.iloc[members].groupby("subfamily")
    table = halves[["snr", "peak_frequency", "duration"]].median().assign(size=halves.size())
    return table.reset_index().to_dict("records")


def _gallery(run: Run, reasons: dict[int, str]) -> list[dict[str, Any]]:
    rows = np.array(list(reasons), int)
    columns = (run.assignments[name].to_numpy()[rows].tolist() for name in ("gps_time", "snr", "probability"))
    return [
        {"row": row, "why": why, "chart": chart, "time": time, "snr": snr, "probability": probability}
        for (row, why), chart, time, snr, probability in zip(
            reasons.items(), scan_charts(scans_of(run, rows)), *columns, strict=True
        )
    ]
