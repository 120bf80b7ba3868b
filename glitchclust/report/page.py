"""report.html: one file, with everything it shows inside it."""

import base64
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from glitchclust import __version__
from glitchclust.base.gpstime import to_utc
from glitchclust.config.parsing import config_to_yaml
from glitchclust.report import wording
from glitchclust.report.axis import duration_text, utc_text
from glitchclust.report.chart import Chart, Dots, dot_radius
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import HANDFUL, PALETTE, colours, new_families
from glitchclust.report.run_charts import forecast_chart
from glitchclust.report.svg import Frame, svg
from glitchclust.report.timeline import has_timeline, time_span
from glitchclust.runs.run import Run
from glitchclust.timing.recurrence import recurrence

PAGE = "report.html"
MOST_DOTS = 100_000
MOST_ROWS = 1000  # of the table of clusters
MOST_SKIPPED = 200

_SIZES = {"glitchgram": (1180, 400), "features": (580, 400), "rates": (580, 400)}
_FINE = 50  # steps to a pixel in a dot's position, which is kept in 16 bits


@dataclass(frozen=True)
class Charts:
    """All that is drawn of a run."""

    families: list[FamilyCharts]
    overall: dict[str, Chart]  # by the name of the file; what the run cannot show is left out
    traces: list[Chart]


def render_page(run: Run, charts: Charts) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(utc=utc_text, moment=wording.moment, duration=duration_text, counted=wording.counted)
    environment.globals.update(svg=svg, Frame=Frame, wording=wording)
    frames = {name: Frame(chart, *_SIZES[name]) for name, chart in charts.overall.items()}
    clusters, forecast = _clusters(run, charts.families), run.forecast(max(len(run.assignments), 100))
    return environment.get_template(PAGE).render(
        run=run,
        version=__version__,
        timed=has_timeline(run),
        span=time_span(run) if has_timeline(run) or len(run.live) else None,
        live=float(np.diff(run.live).sum()),
        clusters=clusters,
        families=[row for row in clusters if row["charts"]],
        frames=frames,
        traces=charts.traces,
        forecast=forecast,
        forecast_chart=forecast_chart(forecast),
        reasons=run.skipped["reason"].value_counts().head(MOST_SKIPPED).items(),
        skipped=run.skipped.head(MOST_SKIPPED).to_dict("records"),
        settings=config_to_yaml(run.config),
        limits={"dots": MOST_DOTS, "rows": MOST_ROWS, "families": len(PALETTE), "handful": HANDFUL},
        data=_glitch_data(run, frames),
    )


def _clusters(run: Run, families: list[FamilyCharts]) -> list[dict[Any, Any]]:
    """The rows of `run.clusters`, with all else that the page says of each."""
    drawn, colour, new = {family.group.name: family for family in families}, colours(run), set(new_families(run))
    seen = run.assignments.groupby("cluster")["gps_time"].agg(["first", "last"])
    rows = run.clusters.join(seen, on="name").to_dict("records")
    for index, row in enumerate(rows):
        name, family = row["name"], drawn.get(row["name"])
        found = recurrence(run.glitches["gps_time"][family.group.rows], run.live) if family else None
        row.update(index=index, colour=colour[name], new=name in new, charts=family, recurrence=found)
    return rows


def _glitch_data(run: Run, frames: dict[str, Frame]) -> dict[str, Any]:
    """What the script needs to draw, point at and list the glitches. Columns are little-endian arrays in base64."""
    rows = _shown_rows(run)
    table, colour = run.assignments.iloc[rows], colours(run)
    columns = {
        "time": _packed(table["gps_time"] if run.has_times else rows + 1, "<f8"),
        "leap": _packed(_leap_seconds(table["gps_time"].to_numpy()), "u1"),
        "cluster": _packed(pd.Index(run.clusters["name"]).get_indexer(table["cluster"]), "<u4"),
        **{name: _packed(table[name], "<f4") for name in ("snr", "peak_frequency", "duration", "probability")},
    }
    return {
        "timed": run.has_times,
        "names": run.clusters["name"].tolist(),
        "colours": [colour[name] for name in run.clusters["name"]],
        "columns": columns,
        "fine": _FINE,
        "maps": {name: _dots(frames[name], rows, len(run.cluster)) for name in frames if name != "rates"},
    }


def _shown_rows(run: Run) -> np.ndarray:
    """All, or else as many as fit: the largest clusters are thinned at random, and small ones stay whole."""
    shuffled = run.assignments["cluster"].sample(frac=1, random_state=0)
    return np.sort(shuffled.groupby(shuffled).cumcount().nsmallest(MOST_DOTS).index.to_numpy(int))


def _dots(frame: Frame, rows: np.ndarray, count: int) -> dict[str, Any]:
    """Each row's position in the picture; 0 for a glitch that has no dot."""
    position, marks = np.zeros((count, 2)), [mark for mark in frame.chart.marks if isinstance(mark, Dots)]
    for mark in marks:
        position[mark.rows] = np.column_stack([frame.across(mark.x), frame.down(mark.y)])
    return {
        "size": [frame.width, frame.height],
        "radius": dot_radius(frame.chart),
        "layers": [mark.colour for mark in marks],
        "position": _packed(np.rint(_FINE * position[rows]), "<u2"),
    }


def _leap_seconds(gps: np.ndarray) -> np.ndarray:
    return np.rint(gps - (to_utc(gps) - to_utc(0)) / np.timedelta64(1, "s"))


def _packed(values: Any, kind: str) -> str:
    return base64.b64encode(np.asarray(values).astype(kind).tobytes()).decode()
