"""The page and the plots of a run folder."""

import operator
from collections.abc import Callable
from functools import partial
from pathlib import Path

from glitchclust.base.folders import amended
from glitchclust.base.parallel import parallel_map
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import featured, groups
from glitchclust.report.page import PAGE, Charts, render_page
from glitchclust.report.pictures import FAMILY_FILES, PLOTS, write_chart, write_families, write_panels
from glitchclust.report.run_charts import feature_map, glitchgram, trace_chart, trace_names
from glitchclust.report.timeline import has_timeline, rate_chart
from glitchclust.runs.run import Run

_PICTURES = tuple(
    f"{PLOTS}/{name}" for name in (FAMILY_FILES, "glitchgram.png", "rates.png", "features.png", "traces.png")
)


def write_report(run: Run, folder: str | Path) -> None:
    """Write report.html and plots/ in a folder. Nothing there changes until all is drawn, and other files stay."""
    with amended(Path(folder), _PICTURES) as scratch:
        parallel_map(operator.call, report_jobs(run, scratch), run.config.workers)


def report_jobs(run: Run, folder: Path) -> list[Callable[[], None]]:
    """Jobs that write the report straight into a scratch folder. They can run side by side; the longest are first."""
    # What is made here, the run's news too, is made once, and not again by each job that needs it.
    charts = charts_of(run)
    pictured = [(family.group, family.in_file) for family in charts.families]
    (folder / PLOTS).mkdir()
    return [
        partial(write_page, run, folder, charts),
        partial(write_families, pictured, folder / PLOTS),
        partial(_write_overall, charts, folder / PLOTS),
    ]


def _write_overall(charts: Charts, folder: Path) -> None:
    for stem, chart in charts.overall.items():
        write_chart(chart, folder / f"{stem}.png")
    if charts.traces:
        write_panels(charts.traces, folder / "traces.png")


def write_page(run: Run, folder: Path, charts: Charts | None = None) -> None:
    """report.html alone, straight into a scratch folder."""
    (folder / PAGE).write_text(render_page(run, charts or charts_of(run)), encoding="utf-8")


def charts_of(run: Run) -> Charts:
    coloured = groups(run)
    overall = {"glitchgram": glitchgram(run), "rates": rate_chart(run, coloured)} if has_timeline(run) else {}
    features = feature_map(run)
    if features.marks:
        overall["features"] = features
    shown = featured(run)
    families = [FamilyCharts(run, group) for group in coloured if shown.get(group.name) == group.colour]
    return Charts(families, overall, [trace_chart(run, name) for name in trace_names(run)])
